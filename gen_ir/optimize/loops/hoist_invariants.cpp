// Loop-invariant code motion, limited by register pressure.
//
// Each loop body is scanned once, inner loops first. An instruction is invariant if all its
// operands are, and it is either pure or a load that every iteration executes and that nothing in
// the loop clobbers. Hoisting moves it to the preheader, the point just before the Loop marker.
//
// A hoisted value occupies a register for the whole loop. So each loop has a budget of registers,
// and a cheap invariant is only "deferred": it stays in the loop unless a hoisted instruction needs
// it. The invariant of the pass is that an instruction moves only after all its operands have.
//
//   loop { n = fneg a;  y = fmul n, b;  c = flt a, b;  ... }
//
// Here `n` is free as a source modifier, so it is deferred. `y` is hoisted, and takes `n` along.
// `c` stays, since it would occupy a flag register.

#include <algorithm>
#include <vector>

#include "gen_ir/analysis/clobbers.h"
#include "gen_ir/analysis/cost.h"
#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/loops/loop_body.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/value_table.h"

namespace genvk::ir {

namespace {

// How many more dwords may be live across one loop. A register holds eight uniform ones.
constexpr int kVaryingBudget = 12;
constexpr int kUniformBudget = 64;
/// Messages have no offset field, so each hoisted varying `base + constant` takes a register to
/// save one addition. If a loop has more of them than this, they all stay deferred.
constexpr size_t kMaxHoistedOffsets = 6;

class Hoisting {
 public:
  explicit Hoisting(Function& function) : function_(function) {}

  void run(Value loop) {
    body_.read(loop);
    if (body_.runs_once()) return;
    scopes_.cross(Op::Loop);
    for (Value phi : body_.phis()) states_[phi] = State::Variant;
    varying_budget_ = kVaryingBudget;
    uniform_budget_ = kUniformBudget;
    offsets_.clear();
    int depth = 0;
    bool always_runs = true;
    for (Value value : body_.instructions()) {
      const Op op = function_.op(value);
      depth += nesting_change(op);
      always_runs &= op != Op::BreakIf;
      consider(value, always_runs && depth == 0);
    }
    std::erase_if(offsets_, [&](Value value) { return states_[value] == State::Hoisted; });
    if (offsets_.size() > kMaxHoistedOffsets) offsets_.clear();
    for (Value value : offsets_) {
      if (states_[value] != State::Hoisted) hoist_within_budget(value);
    }
    scopes_.cross(Op::EndLoop);
  }

 private:
  /// `Variant` also covers invariants that cannot move or that exceed the budget.
  enum class State : uint8_t { Variant, Deferred, Hoisted };

  bool is_invariant(Value value) const {
    return !body_.contains(value) || states_.get(value) != State::Variant;
  }

  /// `always_runs` says that every iteration executes the instruction, so a load is not speculated.
  bool can_move(Value value, bool always_runs) const {
    const Instruction& instruction = function_[value];
    if (has(instruction.op, kPure)) return true;
    if (!has(instruction.op, kLoad) || !always_runs) return false;
    if (instruction.is_input()) return !clobbers_.changes_unwritten(body_.loop());
    return instruction.has_flag(kReadOnly) ||
           !clobbers_.changes(body_.loop(), info(instruction.op).space);
  }

  void consider(Value value, bool always_runs) {
    states_[value] = State::Variant;
    if (!can_move(value, always_runs)) return;
    if (!std::ranges::all_of(function_.operands(value), [&](Value x) { return is_invariant(x); })) {
      return;
    }
    if (merge_with_hoisted(value, false)) return;
    states_[value] = State::Deferred;
    if (function_.op(value) == Op::Extract) {
      // An Extract costs no register of its own, and follows its vector.
      if (states_[function_.operand(value, 0)] != State::Deferred) hoist(value);
    } else if (!uniformity_.is_uniform(value) && match_with_constant(function_, value, Op::IAdd)) {
      offsets_.push_back(value);
    } else if (function_.type(value) != Type::Bool && cost(function_, value) > 0) {
      // There are only two flag registers, so a Bool stays near its use.
      hoist_within_budget(value);
    }
  }

  /// Replaces `value` by an equal value that is already hoisted, as from the other arm of an If,
  /// and returns whether there was one. If there is none and `remember` is set, records `value`.
  bool merge_with_hoisted(Value value, bool remember) {
    const Instruction& instruction = function_[value];
    if (!has(instruction.op, kPure)) return false;
    const auto operands = function_.operands(value);
    const uint32_t hash = hash_instruction(instruction, operands, 0);
    const auto is_equal = [&](Value other) {
      return computes_same(function_, instruction, operands, other);
    };
    const Value equal =
        remember ? hoisted_.find_or_add(value, hash, is_equal) : hoisted_.find(hash, is_equal);
    if (!equal) return false;
    function_[equal].flags |= instruction.flags & kExact;
    function_.replace(value, equal);
    return true;
  }

  int dwords(Value value) const {
    return function_[value].components * (function_.type(value) == Type::B64 ? 2 : 1);
  }

  /// The charge is the value's size, less that of the operands whose only use it is.
  void hoist_within_budget(Value value) {
    const bool is_uniform = uniformity_.is_uniform(value);
    int growth = dwords(value);
    for (Value operand : function_.operands(value)) {
      const bool is_freed =
          function_.has_one_use(operand) && states_.get(operand) != State::Deferred;
      if (is_freed && uniformity_.is_uniform(operand) == is_uniform) growth -= dwords(operand);
    }
    int& budget = is_uniform ? uniform_budget_ : varying_budget_;
    if (growth > budget) {
      states_[value] = State::Variant;
      return;
    }
    budget -= growth;
    hoist(value);
  }

  /// Moves the value to the preheader, after any operands that are still in the loop.
  void hoist(Value value) {
    pending_.push_back(value);
    while (!pending_.empty()) {
      const Value top = pending_.back();
      const auto operands = function_.operands(top);
      const auto waiting = std::ranges::find_if(
          operands, [&](Value x) { return body_.contains(x) && states_.get(x) != State::Hoisted; });
      if (waiting != operands.end()) {
        pending_.push_back(*waiting);
        continue;
      }
      if (!merge_with_hoisted(top, true)) function_.move_before(top, body_.loop());
      states_[top] = State::Hoisted;
      pending_.pop_back();
    }
  }

  Function& function_;
  const Uniformity uniformity_{function_};
  const Clobbers clobbers_{function_};
  LoopBody body_{function_};
  ValueMap<State> states_{function_};
  Scopes scopes_;
  ValueTable hoisted_{function_, scopes_, 0};
  int varying_budget_ = 0;
  int uniform_budget_ = 0;
  /// The deferred varying sums `base + constant` of the current loop.
  std::vector<Value> offsets_;
  std::vector<Value> pending_;
};

}  // namespace

void hoist_invariants(Shader& shader, const Target& /*target*/) {
  const std::vector<Value> loops = loops_inside_out(shader.function);
  if (loops.empty()) return;
  Hoisting hoisting(shader.function);
  for (Value loop : loops) hoisting.run(loop);
}

}  // namespace genvk::ir
