// Far branches. Gen7's `if`, `else`, `break` and `while` hold their distances in 16 bits, which
// gives a range of 256 KiB. A *construct* (an `if` or a loop) that is longer than that is *far*.
// This file removes the branches of far constructs, and tracks their lanes in software instead.
//
// Reserved registers hold a word for each lane, its *state*: 0 if the lane runs, or else a number
// for the `else`, `endif` or loop exit at which it waits. The code inside far constructs is cut
// into *sections* that are in range. Each section is a hardware loop of one iteration, which the
// waiting lanes leave at once. That turns the states back into an execution mask:
//
//     if (c) {            state = 2 where !c
//       A                 loop { break if state != 0; A; break }
//       B                 loop { break if state != 0; B; break }
//     }                   state = 0 where state >= 2
//
// A `break` from a far loop sets the state and leaves its section. A far loop repeats by a `jmpi`
// that is taken while any lane runs. Constructs that are in range stay as they are.
//
// The invariant is that between sections the hardware has every lane enabled. So all structured
// branches nest and point as the manual demands (IVB volume 4 part 3, 6.14, 6.32 and 6.62), and no
// lane waits in hardware while a `jmpi` moves the thread. Chains of relay branches would need no
// register, but the manual does not say what a branch does whose target is not its own end.
//
// Blocks run in the same order and on the same lanes as before, so the register assignment holds.
// A section is cut only between machine IR instructions, never inside the sequence that one was
// lowered to, so a0 and the accumulator are dead at each cut.
#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "codegen/emit/emit.h"
#include "gen_ir/core/shader.h"
#include "hardware/isa/rules.h"

namespace genvk::codegen {

namespace {

/// An instruction on states covers at most this many lanes.
constexpr unsigned kMaxStateLanes = 16;
/// The instructions that it takes to set the states of all lanes in SIMD32.
constexpr unsigned kMaxStateUpdates = 2;
/// An upper bound on the instructions that open and close a section.
constexpr unsigned kSectionOverhead = 8;

// The states. `depth` counts the open far constructs from 1. Deeper constructs have higher numbers,
// and their lanes have all resumed by the time that an outer one ends.
constexpr uint16_t kRunning = 0;
constexpr uint16_t waits_for_else(size_t depth) { return 2 * depth; }
constexpr uint16_t waits_for_end(size_t depth) { return 2 * depth + 1; }
constexpr size_t kMaxDepth = UINT16_MAX / 2;

constexpr hw::Operand f0(hw::Region region) {
  return hw::arf(hw::Arf::Flag, 0, 0, Type::UD, region);
}

/// The general register operand at a byte address.
constexpr hw::Operand general(unsigned address, Type type, hw::Region region) {
  return hw::grf(address / kRegisterBytes, address % kRegisterBytes, type, region);
}

class Splitter {
 public:
  Splitter(const MachineCode& code, const Program& program, uint32_t range_bytes)
      : input_(code),
        program_(program),
        capacity_(range_bytes / hw::kInstructionBytes - kSectionOverhead),
        states_address_(program.values[program.lane_states].address) {}

  MachineCode run() {
    measure();
    set_state(kRunning);
    for (origin_ = 0; origin_ < program_.instructions.size(); ++origin_) {
      const Instruction& inst = program_.instructions[origin_];
      if (inst.is_marker() && inst.kind != Kind::Break && max_size_[origin_] > capacity_) {
        lower_far_marker(inst.kind);
      } else {
        copy_in_range();
      }
    }
    return std::move(output_);
  }

 private:
  struct FarConstruct {
    /// The depth of the innermost far loop, which may be this construct, or 0 if there is none.
    size_t loop_depth = 0;
    /// The value of `length_` at the top of the construct.
    size_t head = 0;
  };

  /// Fills `max_size_`.
  void measure() {
    const size_t count = program_.instructions.size();
    // The indices of a construct's first marker and of its `else`, and the code size before it.
    struct Open {
      size_t begin, middle;
      uint32_t size_before;
    };
    std::vector<Open> open;
    max_size_.resize(count);
    uint32_t total = 0;
    for (size_t i = 0; i < count; ++i) {
      const Kind kind = program_.instructions[i].kind;
      if (kind == Kind::If || kind == Kind::Loop) open.push_back({i, i, total});
      if (kind == Kind::Else) open.back().middle = i;
      max_size_[i] = lowered(i).size();
      if (kind == Kind::Break) max_size_[i] += kMaxStateUpdates;
      if (kind == Kind::Loop) --max_size_[i];  // The label takes no space.
      total += max_size_[i];
      if (kind != Kind::EndIf && kind != Kind::EndLoop) continue;
      max_size_[i] = max_size_[open.back().begin] = max_size_[open.back().middle] =
          total - open.back().size_before;
      open.pop_back();
    }
  }

  /// The code that a machine IR instruction was lowered to. Origins never decrease.
  std::span<const hw::Instruction> lowered(uint32_t origin) const {
    const auto [first, last] =
        std::equal_range(input_.origins.begin(), input_.origins.end(), origin);
    return std::span(input_.instructions).subspan(first - input_.origins.begin(), last - first);
  }

  /// Copies the current machine IR instruction, or the whole construct that it opens, which is in
  /// range. A `break` that leaves a far loop also sets the states of its lanes.
  void copy_in_range() {
    make_room(max_size_[origin_]);
    for (unsigned ifs = 0, loops = 0;; ++origin_) {
      const Kind kind = program_.instructions[origin_].kind;
      for (const hw::Instruction& inst : lowered(origin_)) {
        if (inst.opcode == Opcode::Break && loops == 0) {
          set_state(waits_for_end(open_far_.back().loop_depth), inst);
        }
        add(inst);
      }
      ifs += (kind == Kind::If) - (kind == Kind::EndIf);
      loops += (kind == Kind::Loop) - (kind == Kind::EndLoop);
      if (ifs + loops == 0) return;
    }
  }

  /// Replaces the branch of a far construct's marker by updates of the states.
  void lower_far_marker(Kind kind) {
    std::optional<hw::Instruction> branch;
    for (const hw::Instruction& inst : lowered(origin_)) {
      if (inst.has(hw::kJip)) {
        branch = inst;
      } else if (inst.opcode != kLoopLabel) {
        add(inst);
      }
    }
    // The lanes that must wait are those for which the predicate of an `if` or a `while` fails.
    if (branch) branch->invert_predicate = !branch->invert_predicate;
    const size_t depth = open_far_.size();
    switch (kind) {
      case Kind::If:
        suspend(waits_for_else(depth + 1), branch.value());
        return enter(depth == 0 ? 0 : open_far_.back().loop_depth);
      case Kind::Else:
        // An empty second arm has no `else` instruction.
        if (!branch) return;
        suspend(waits_for_end(depth));
        return resume(hw::Condition::Equal, waits_for_else(depth));
      case Kind::Loop: return enter(depth + 1);
      case Kind::EndLoop:
        if (branch.value().predicate != hw::Predicate::None) suspend(waits_for_end(depth), *branch);
        repeat_while_any_lane_runs();
        [[fallthrough]];
      default:  // The lanes that wait for this construct's `else` or end run again.
        resume(hw::Condition::GreaterEqual, waits_for_else(depth));
        open_far_.pop_back();
    }
  }

  /// Opens a far construct.
  void enter(size_t loop_depth) {
    if (open_far_.size() == kMaxDepth) throw ir::CompileError("branches and loops nest too deeply");
    close_section();
    open_far_.push_back({loop_depth, length_});
  }

  /// Makes the running lanes wait for which the predicate of `where` holds, or all if it has none.
  void suspend(uint16_t state, const hw::Instruction& where = {}) {
    make_room(kMaxStateUpdates);
    set_state(state, where);
  }

  /// Lets each lane run again whose state satisfies `condition` against `state`.
  void resume(hw::Condition condition, uint16_t state) {
    close_section();
    compare_states(condition, state);
    set_state(kRunning, {.predicate = hw::Predicate::Normal});
  }

  /// Appends a `jmpi` to the top of the loop, and before it one that skips it if no lane runs. The
  /// jump back has no predicate, because only then can hw::assemble give it any distance.
  void repeat_while_any_lane_runs() {
    close_section();
    // The comparison does not write the bits of lanes that were never dispatched, so clear them.
    move_dword(f0(hw::stride(1)), hw::immediate(Type::UD, 0));
    compare_states(hw::Condition::Equal, kRunning);
    constexpr int32_t kStep = hw::kInstructionBytes;
    add({.opcode = Opcode::Jmpi,
         .no_mask = true,
         .predicate = program_.simd_width == 32 ? hw::Predicate::Any32H : hw::Predicate::Any16H,
         .invert_predicate = true,
         .jip = 2 * kStep});
    const auto back = static_cast<int32_t>(length_ - open_far_.back().head);
    add({.opcode = Opcode::Jmpi, .no_mask = true, .jip = -back * kStep});
  }

  /// Inside a far construct, ensures that a section is open which has room for `size` more
  /// instructions.
  void make_room(uint32_t size) {
    if (open_far_.empty()) return;
    if (!section_start_) return open_section();
    if (length_ - *section_start_ + size <= capacity_) return;
    // Opening a section overwrites f0. Flags are dead at markers, but this cut may lie in the
    // middle of a block, so f0 is saved across it.
    const unsigned saved = states_address_ + 2 * program_.simd_width;
    close_section();
    move_dword(general(saved, Type::UD, hw::stride(1)), f0(hw::kScalar));
    open_section();
    move_dword(f0(hw::stride(1)), general(saved, Type::UD, hw::kScalar));
  }

  void open_section() {
    add({.opcode = kLoopLabel});
    compare_states(hw::Condition::NotEqual, kRunning);
    add_branch(Opcode::Break, hw::Predicate::Normal);
    section_start_ = length_;
  }

  void close_section() {
    if (!section_start_) return;
    add_branch(Opcode::Break, hw::Predicate::None);
    add_branch(Opcode::While, hw::Predicate::None);
    section_start_.reset();
  }

  /// Gives `state` to each lane for which the predicate of `where` holds, or to all enabled lanes
  /// if it has none.
  void set_state(uint16_t state, const hw::Instruction& where = {}) {
    add_for_all_states({.opcode = Opcode::Mov,
                        .predicate = where.predicate,
                        .invert_predicate = where.invert_predicate,
                        .flag = where.flag,
                        .dst = general(states_address_, Type::UW, hw::stride(1)),
                        .src = {hw::immediate(Type::UW, state)}});
  }

  /// Sets f0 for each lane whose state satisfies `condition` against `state`. Annotation is over,
  /// so this sets the destination type and the thread switch that Gen7 needs on a `cmp`.
  void compare_states(hw::Condition condition, uint16_t state) {
    const hw::Region words = hw::source_region(Type::UW, 1, kMaxStateLanes);
    add_for_all_states(
        {.opcode = Opcode::Cmp,
         .condition = condition,
         .thread_control = hw::ThreadControl::Switch,
         .dst = hw::null_destination(Type::D),
         .src = {general(states_address_, Type::UW, words), hw::immediate(Type::UW, state)}});
  }

  /// Appends `inst`, and in SIMD32 a second one for the upper lanes, whose states fill the next
  /// register.
  void add_for_all_states(hw::Instruction inst) {
    inst.exec_size = std::min(program_.simd_width, kMaxStateLanes);
    for (uint32_t first = 0; first < program_.simd_width; first += kMaxStateLanes) {
      inst.channel_offset = first;
      add(inst);
      ++(inst.dst.is_grf() ? inst.dst : inst.src[0]).reg;
    }
  }

  void move_dword(const hw::Operand& to, const hw::Operand& from) {
    add({.opcode = Opcode::Mov, .no_mask = true, .dst = to, .src = {from}});
  }

  void add_branch(Opcode opcode, hw::Predicate predicate) {
    add({.opcode = opcode,
         .exec_size = static_cast<uint8_t>(program_.simd_width),
         .predicate = predicate});
  }

  void add(const hw::Instruction& inst) {
    output_.instructions.push_back(inst);
    output_.origins.push_back(origin_);
    length_ += inst.opcode != kLoopLabel;
  }

  const MachineCode& input_;
  const Program& program_;
  /// The maximum number of instructions in a section, as if none were compacted.
  uint32_t capacity_;
  /// The byte address of the lanes' states in the register file. A dword for saving f0 follows
  /// them.
  unsigned states_address_;
  /// For each machine IR instruction, an upper bound on the instructions that it becomes. The
  /// markers that begin, divide and end a construct have the bound of the whole construct.
  std::vector<uint32_t> max_size_;

  /// The index of the current machine IR instruction.
  uint32_t origin_ = 0;
  /// The open far constructs, outermost first.
  std::vector<FarConstruct> open_far_;
  /// The value of `length_` where the contents of the open section begin, if one is open.
  std::optional<size_t> section_start_;
  MachineCode output_;
  /// The instructions in `output_`, not counting labels.
  size_t length_ = 0;
};

}  // namespace

/// The states become a live-in value that the thread's last instruction reads, because the register
/// allocator never moves or spills such a value. It lies just below the saved copy of r0.
void reserve_lane_states(Program& program) {
  const uint16_t bytes = registers_for(2 * program.simd_width + 4) * kRegisterBytes;
  program.lane_states = program.add(
      {.size = bytes,
       .alignment = kRegisterBytes,
       .definition = Definition::Arrives,
       .address = static_cast<uint16_t>(program.values[program.header].address - bytes)});
  program.instructions.back().src[1] = region(program.lane_states, Type::UD, 4).with_extent(bytes);
}

MachineCode split_far_constructs(const MachineCode& code, const Program& program,
                                 uint32_t range_bytes) {
  return Splitter(code, program, range_bytes).run();
}

}  // namespace genvk::codegen
