// The control flow that the two allocation checkers share: an abstract interpretation of a thread.
//
// The state says which symbol each storage location is known to hold, on every path. A checker
// chooses what locations and symbols mean. There is one state for the running lanes, and one for
// each group of lanes that waits at an `else`, an `endif` or a loop's exit. If the construct is
// divergent, the thread goes on writing while that group waits, so the writes reach its state too.
//
// Where paths join, a location keeps its symbol only if they agree. The program is run until no
// loop's state changes. Knowledge only shrinks, so a fault found in any pass is real.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "codegen/machine/program.h"

namespace genvk::codegen {

class SymbolicRun {
 public:
  /// The symbol in each location. The state is empty where no lane can be.
  using State = std::vector<uint32_t>;
  static constexpr uint32_t kGarbage = 0;

  /// Calls `execute` with each instruction that some lane can reach, markers included.
  template <typename Execute>
  void run(const Program& program, const State& initial, Execute execute) {
    do {
      changed_ = false;
      running_ = initial;
      for (position_ = 0; position_ < program.instructions.size(); ++position_) {
        const Instruction& inst = program.instructions[position_];
        if (!running_.empty()) execute(inst);
        if (inst.is_marker()) follow(inst);
      }
    } while (changed_);
  }

  /// The index of the instruction that is being executed.
  size_t position() const { return position_; }
  State& running() { return running_; }

  /// Calls `visit` with the state of each group that waits while the running lanes execute.
  template <typename Visit>
  void for_each_waiting(Visit visit) {
    for (Construct& construct : open_) {
      if (construct.divergent && !construct.waiting.empty()) visit(construct.waiting);
    }
  }

  /// Writes for the running lanes. Waiting lanes lose whatever else they had in the location.
  void write(size_t location, uint32_t symbol) {
    running_[location] = symbol;
    for_each_waiting([&](State& state) {
      if (state[location] != symbol) state[location] = kGarbage;
    });
  }

 private:
  /// What earlier passes have found at a loop's header and exit.
  struct Loop {
    State header;
    State exit;
  };
  /// An `if` or a loop around the current instruction.
  struct Construct {
    /// The state of the lanes that are in the other arm, or that have left the loop.
    State waiting;
    bool divergent = false;
    Loop* loop = nullptr;
  };

  /// Keeps in `into` only what `other` agrees with. Returns whether `into` changed.
  static bool meet(State& into, const State& other) {
    if (other.empty() || into == other) return false;
    bool changed = into.empty();
    if (into.empty()) into = other;
    for (size_t i = 0; i < into.size(); ++i) {
      if (into[i] != other[i]) changed |= std::exchange(into[i], kGarbage) != kGarbage;
    }
    return changed;
  }

  void follow(const Instruction& marker) {
    switch (marker.kind) {
      case Kind::If: return open_.push_back({running_, marker.divergent});
      case Kind::Else: return std::swap(running_, open_.back().waiting);
      case Kind::EndIf: meet(running_, open_.back().waiting); return open_.pop_back();
      case Kind::Loop: {
        Loop& loop = loops_[position_];
        meet(loop.header, running_);
        running_ = loop.header;
        return open_.push_back({loop.exit, marker.divergent, &loop});
      }
      case Kind::Break: {
        const auto is_loop = [](const Construct& construct) { return construct.loop != nullptr; };
        meet(std::find_if(open_.rbegin(), open_.rend(), is_loop)->waiting, running_);
        return;
      }
      default: {
        Loop& loop = *open_.back().loop;
        changed_ |= meet(loop.header, running_);
        changed_ |= meet(loop.exit, open_.back().waiting);
        running_ = loop.exit;
        return open_.pop_back();
      }
    }
  }

  size_t position_ = 0;
  State running_;
  /// Outermost first.
  std::vector<Construct> open_;
  /// Indexed by the position of the `loop` marker.
  std::map<size_t, Loop> loops_;
  bool changed_ = false;
};

}  // namespace genvk::codegen
