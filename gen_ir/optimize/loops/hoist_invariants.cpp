// Loop-invariant code motion, limited by register pressure.
//
// Each loop body is scanned once, inner loops first. An instruction is invariant if all its
// operands are, and it is either pure or a load that every iteration executes and that nothing in
// the loop clobbers. Hoisting moves it to the preheader, the point just before the Loop marker.
//
// A hoisted value occupies a register for the whole loop, so it must fit the register pressure. A
// cheap invariant is only "deferred": it stays in the loop unless a hoisted instruction needs it.
// The invariant of the pass is that an instruction moves only after all its operands have.
//
//   loop { n = fneg a;  y = fmul n, b;  c = flt a, b;  ... }
//
// Here `n` is free as a source modifier, so it is deferred. `y` is hoisted, and takes `n` along.
// `c` stays, since it would occupy a flag register.

#include <algorithm>
#include <vector>

#include "gen_ir/analysis/clobbers.h"
#include "gen_ir/analysis/cost.h"
#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/loops/loop_body.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/value_table.h"

namespace genvk::ir {

namespace {

/// A uniform value saves half as much as a varying one, in a sixteenth of the space. So this many
/// bytes of them are hoisted from a loop even if they push a varying value out of the registers.
constexpr int32_t kUniformAllowance = 256;
/// Bounds the search for the other readers of an operand.
constexpr uint32_t kMaxReaders = 8;

class Hoisting {
 public:
  Hoisting(Function& function, const Target& target)
      : function_(function), demand_(function, target.simd_width) {}

  void run(Value loop) {
    body_.read(loop);
    if (body_.runs_once()) return;
    scopes_.cross(Op::Loop);
    for (Value phi : body_.phis()) states_[phi] = State::Variant;
    uniform_allowance_ = kUniformAllowance;
    offsets_.clear();
    int depth = 0;
    bool always_runs = true;
    for (Value value : body_.instructions()) {
      const Op op = function_.op(value);
      depth += nesting_change(op);
      always_runs &= op != Op::BreakIf;
      consider(value, always_runs && depth == 0);
    }
    hoist_offsets();
    scopes_.cross(Op::EndLoop);
  }

 private:
  /// `Variant` also covers invariants that cannot move or that find no register.
  enum class State : uint8_t { Variant, Deferred, Hoisted };

  bool is_invariant(Value value) const {
    return !body_.contains(value) || states_.get(value) != State::Variant;
  }

  /// `always_runs` says that every iteration executes the instruction, so a load is not speculated.
  bool can_move(Value value, bool always_runs) const {
    const Instruction& instruction = function_[value];
    if (has(instruction.op, kPure)) return true;
    return has(instruction.op, kLoad) && always_runs &&
           !clobbers_.changes_load(body_.loop(), instruction);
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
    } else if (!is_uniform(value) && match_with_constant(function_, value, Op::IAdd)) {
      offsets_.push_back(value);
    } else if (function_.type(value) != Type::Bool && cost(function_, value) > 0) {
      // There are only two flag registers, so a Bool stays near its use.
      hoist_if_it_fits(value);
    }
  }

  /// Messages have no offset field, so each hoisted varying `base + constant` takes a register to
  /// save one addition. They come last, and stay deferred unless they all fit.
  void hoist_offsets() {
    std::erase_if(offsets_, [&](Value value) { return states_[value] == State::Hoisted; });
    int32_t bytes = 0;
    for (Value value : offsets_) bytes += demand_.bytes_of(value) - bytes_freed_by(value);
    if (bytes > 0 && bytes > demand_.room(body_.loop(), body_.end(), Saving::Arithmetic)) return;
    for (Value value : offsets_) {
      if (states_[value] != State::Hoisted) hoist_if_it_fits(value);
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

  bool is_uniform(Value value) const { return demand_.uniformity().is_uniform(value); }

  /// Whether `operand` is live across the loop only for the sake of `user`.
  bool is_last_reader(Value user, Value operand) const {
    if (function_.is_literal(operand) || !demand_.dies_at(operand, body_.end())) return false;
    uint32_t readers = 0;
    for (Use use : function_.uses(operand)) {
      const bool stays = body_.contains(use.user) && states_.get(use.user) != State::Hoisted;
      if (++readers > kMaxReaders || (stays && use.user != user)) return false;
    }
    return true;
  }

  int32_t bytes_freed_by(Value value) const {
    int32_t bytes = 0;
    for (Value operand : function_.operands(value)) {
      if (is_last_reader(value, operand)) bytes += demand_.bytes_of(operand);
    }
    return bytes;
  }

  void hoist_if_it_fits(Value value) {
    const int32_t growth =
        function_[value].components * demand_.bytes_of(value) - bytes_freed_by(value);
    const bool saves_much =
        has(function_.op(value), kLoad) || cost(function_, value) > 1 || is_uniform(value);
    const Saving saving = saves_much ? Saving::Message : Saving::Arithmetic;
    if (growth > 0 && growth > demand_.room_to_keep(value, body_.loop(), body_.end(), saving)) {
      if (!is_uniform(value) || growth > uniform_allowance_) {
        states_[value] = State::Variant;
        return;
      }
      uniform_allowance_ -= growth;
    }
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
      if (!merge_with_hoisted(top, true)) move_to_preheader(top);
      states_[top] = State::Hoisted;
      pending_.pop_back();
    }
  }

  void move_to_preheader(Value value) {
    function_.move_before(value, body_.loop());
    demand_.keep(value, body_.loop(), body_.end());
    for (Value operand : function_.operands(value)) {
      if (is_last_reader(value, operand)) demand_.shorten(operand, body_.loop());
    }
  }

  Function& function_;
  RegisterDemand demand_;
  const Clobbers clobbers_{function_};
  LoopBody body_{function_};
  ValueMap<State> states_{function_};
  Scopes scopes_;
  ValueTable hoisted_{function_, scopes_, 0};
  /// What is left of kUniformAllowance for the current loop.
  int32_t uniform_allowance_ = 0;
  /// The deferred varying sums `base + constant` of the current loop.
  std::vector<Value> offsets_;
  std::vector<Value> pending_;
};

}  // namespace

void hoist_invariants(Shader& shader, const Target& target) {
  const std::vector<Value> loops = loops_inside_out(shader.function);
  if (loops.empty()) return;
  Hoisting hoisting(shader.function, target);
  for (Value loop : loops) hoisting.run(loop);
}

}  // namespace genvk::ir
