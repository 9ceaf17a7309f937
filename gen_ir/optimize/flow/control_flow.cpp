// Control-flow simplification and if-conversion, in one walk over the list.
//
// On entering an If whose condition is constant, only the taken arm is kept. Code after an
// unconditional break is erased. On leaving a construct, when its contents are final:
//
// - If one arm of an If ends in a break, the other arm moves out to after the If.
// - An If with cheap, pure arms is if-converted: both arms always run, and its phis become selects.
// - A loop that runs once, as inlined returns and full unrolling leave, becomes nested Ifs.
//
//   loop { A; break_if c; B; break_if true }   =>   A; if (!c) { B }
//   if (c) { y = x + 1 } else {}  z = phi y, x   =>   y = x + 1;  z = select c, y, x
//
// An exit phi needs one operand for each BreakIf of its loop, in order. The walk may erase or
// reorder BreakIfs, so that rule is suspended inside a loop. Each BreakIf remembers its original
// operand index, and the exit phis are rebuilt at the EndLoop.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "gen_ir/analysis/cost.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// The cost() that both arms and their selects may have. If-conversion saves the branch's three
/// instructions and the moves for its phis.
constexpr uint32_t kMaxSpeculatedCost = 10;
/// The limit if an arm breaks. The code before a break runs once, but if-conversion would run it in
/// every iteration.
constexpr uint32_t kMaxSpeculatedCostWithBreak = 2;
/// With more early exits, breaks are cheaper than nested ifs.
constexpr size_t kMaxExitsToNest = 4;

class ControlFlow {
 public:
  explicit ControlFlow(Function& function) : function_(function) {}

  void run() {
    if (!index_markers()) return;
    for (Value value = function_.first(); value;) value = visit(value);
  }

 private:
  struct MarkerInfo {
    /// For an If, its Else. For an Else, its EndIf. For a Loop, its EndLoop.
    Value closing;
    /// For a BreakIf, the index of its operand in the exit phis before this pass.
    uint32_t exit_operand = 0;
  };

  /// Fills in `markers_`. Returns whether there is any control flow.
  bool index_markers() {
    std::vector<uint32_t> break_counts;
    bool found = false;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (!has(op, kMarker)) continue;
      found = true;
      if (closes_scope(op)) {
        markers_[open_.back()].closing = value;
        open_.pop_back();
      }
      if (opens_scope(op)) open_.push_back(value);
      if (op == Op::Loop) break_counts.push_back(0);
      if (op == Op::BreakIf) markers_[value].exit_operand = break_counts.back()++;
      if (op == Op::EndLoop) break_counts.pop_back();
    }
    return found;
  }

  Branch branch_at(Value begin) const {
    const Value middle = markers_.get(begin).closing;
    return {begin, middle, markers_.get(middle).closing};
  }

  /// Returns the instruction to visit next.
  Value visit(Value value) {
    const Value following = function_.next(value);
    switch (function_.op(value)) {
      case Op::If:
        if (function_.is_literal(function_.operand(value, 0)))
          return keep_one_arm(branch_at(value));
        [[fallthrough]];
      case Op::Else:
      case Op::Loop: open_.push_back(value); return following;
      case Op::EndIf: {
        open_.pop_back();
        const Branch branch = branch_at(open_.back());
        open_.pop_back();
        return skip_unreachable(finish_branch(branch));
      }
      case Op::EndLoop: {
        const Value loop = open_.back();
        open_.pop_back();
        return skip_unreachable(finish_loop(loop, value));
      }
      case Op::BreakIf:
        if (!function_.is_literal(function_.operand(value, 0))) return following;
        if (is_unconditional_break(function_, value)) return skip_unreachable(value);
        function_.erase(value);
        return following;
      default:
        if (const Value folded = fold(function_, function_[value], function_.operands(value))) {
          function_.replace(value, folded);
        }
        return following;
    }
  }

  /// If `value` is an unconditional break, erases the rest of its scope. Returns what follows
  /// `value`.
  Value skip_unreachable(Value value) {
    if (is_unconditional_break(function_, value)) {
      erase_range(function_, function_.next(value), markers_.get(open_.back()).closing);
    }
    return function_.next(value);
  }

  /// Replaces each phi after `marker` by its operand number `operand`.
  void resolve_phis(Value marker, uint32_t operand) {
    for (Value phi : function_.phis(marker))
      function_.replace(phi, function_.operand(phi, operand));
  }

  void remove_trivial_phis(Value marker) {
    for (Value phi : function_.phis(marker)) {
      if (const Value sole = sole_value_of_phi(function_, phi)) function_.replace(phi, sole);
    }
  }

  void erase_markers(const Branch& branch) {
    for (Value marker : {branch.begin, branch.middle, branch.end}) function_.erase(marker);
  }

  /// Folds a branch on a literal. Returns the first instruction of what is left.
  Value keep_one_arm(const Branch& branch) {
    const bool takes_first = function_.is_constant(function_.operand(branch.begin, 0), 1);
    const Value before = function_.previous(branch.begin);
    resolve_phis(branch.end, takes_first ? 0 : 1);
    erase_range(function_, function_.next(takes_first ? branch.middle : branch.begin),
                takes_first ? branch.end : branch.middle);
    erase_markers(branch);
    return function_.next(before);
  }

  /// Simplifies a branch whose arms are final. Returns the last instruction of what it has become.
  Value finish_branch(const Branch& branch) {
    remove_trivial_phis(branch.end);
    const Value beyond = function_.after_phis(branch.end);
    const auto ends_in_break = [&](Value arm_end) {
      return is_unconditional_break(function_, function_.previous(arm_end));
    };
    const bool first_is_empty = function_.next(branch.begin) == branch.middle;
    // In the canonical form, an arm that breaks comes first, and an empty arm comes second.
    if (!ends_in_break(branch.middle) && (ends_in_break(branch.end) || first_is_empty))
      swap_arms(branch);
    if (ends_in_break(branch.middle)) {
      // Only lanes that take the else arm get past the If, so that arm can follow the EndIf.
      resolve_phis(branch.end, 1);
      function_.move_before(branch.end, function_.next(branch.middle));
    }
    if (is_worth_converting(branch)) if_convert(branch);
    return function_.previous(beyond);
  }

  void swap_arms(const Branch& branch) {
    b_.stand_in_for(branch.begin);
    function_.set_operand(branch.begin, 0,
                          negate_condition(b_, function_.operand(branch.begin, 0)));
    const Value first_arm = function_.next(branch.begin);
    if (first_arm == branch.middle) {
      function_.move_before(branch.middle, branch.end);
    } else {
      while (function_.next(branch.middle) != branch.end) {
        function_.move_before(function_.next(branch.middle), first_arm);
      }
      function_.move_before(branch.middle, first_arm);
    }
    for (Value phi : function_.phis(branch.end)) {
      function_.set_operands(phi, std::array{function_.operand(phi, 1), function_.operand(phi, 0)});
    }
  }

  bool is_worth_converting(const Branch& branch) const {
    uint32_t total = 0;
    uint32_t limit = kMaxSpeculatedCost;
    for (Value value : function_.between(branch.begin, branch.end)) {
      const Op op = function_.op(value);
      if (op == Op::BreakIf) limit = kMaxSpeculatedCostWithBreak;
      if (op != Op::Else && op != Op::BreakIf && (!has(op, kPure) || op == Op::LoadConstant))
        return false;
      if (!is_unconditional_break(function_, value) && op != Op::Else)
        total += cost(function_, value);
      if (total > limit) return false;
    }
    for (Value phi : function_.phis(branch.end)) total += cost(function_, phi);
    return total <= limit;
  }

  /// Removes the branch's markers. Each BreakIf in an arm also tests that arm's condition.
  void if_convert(const Branch& branch) {
    const Value condition = function_.operand(branch.begin, 0);
    bool in_first_arm = true;
    for (Value value = branch.begin; value != branch.end; value = function_.next(value)) {
      if (value == branch.middle) in_first_arm = false;
      if (function_.op(value) != Op::BreakIf) continue;
      b_.stand_in_for(value);
      const Value taken = in_first_arm ? condition : b_(Op::Not, condition);
      function_.set_operand(value, 0, b_(Op::And, taken, function_.operand(value, 0)));
    }
    b_.stand_in_for(branch.end);
    for (Value phi : function_.phis(branch.end)) {
      function_.replace(
          phi, b_(Op::Select, condition, function_.operand(phi, 0), function_.operand(phi, 1)));
    }
    erase_markers(branch);
  }

  /// Rebuilds the exit phis, and simplifies the loop. Returns the last instruction of what it has
  /// become.
  Value finish_loop(Value loop, Value end) {
    const std::vector<Value> breaks = breaks_of(function_, loop);
    std::vector<Value> operands(breaks.size());
    for (Value phi : function_.phis(end)) {
      for (size_t i = 0; i < breaks.size(); ++i) {
        operands[i] = function_.operand(phi, markers_.get(breaks[i]).exit_operand);
      }
      if (!std::ranges::equal(operands, function_.operands(phi)))
        function_.set_operands(phi, operands);
    }
    const bool runs_once = is_unconditional_break(function_, function_.previous(end));
    if (runs_once) resolve_phis(loop, 0);
    remove_trivial_phis(loop);
    remove_trivial_phis(end);
    const Value beyond = function_.after_phis(end);
    if (runs_once && breaks.size() <= kMaxExitsToNest + 1) nest_exits(loop, end, breaks);
    return function_.previous(beyond);
  }

  /// For each exit but the last of a loop that runs once, the If that guards it, or null for a
  /// BreakIf directly in the body. A guard must be directly in the body, and its then arm must end
  /// in that unconditional break. Returns nullopt if some exit has any other form.
  std::optional<std::vector<Value>> guards_of_exits(Value loop,
                                                    std::span<const Value> breaks) const {
    std::vector<Value> guards;
    for (Value value = function_.next(loop); value != breaks.back();
         value = function_.next(value)) {
      const Op op = function_.op(value);
      if (op == Op::BreakIf) {
        if (value != breaks[guards.size()]) return std::nullopt;
        guards.emplace_back();
      } else if (op == Op::Loop) {
        value = markers_.get(value).closing;
      } else if (op == Op::If) {
        const Branch branch = branch_at(value);
        const Value last = function_.previous(branch.middle);
        if (last == breaks[guards.size()] && is_unconditional_break(function_, last))
          guards.push_back(value);
        value = branch.end;
      }
    }
    if (guards.size() + 1 != breaks.size()) return std::nullopt;
    return guards;
  }

  /// Turns a loop that runs once into nested Ifs. From the last exit to the first, the rest of the
  /// body becomes the else arm of that exit's guard.
  void nest_exits(Value loop, Value end, std::span<const Value> breaks) {
    const auto guards = guards_of_exits(loop, breaks);
    if (!guards) return;
    function_.erase(breaks.back());
    for (size_t i = guards->size(); i-- > 0;) {
      const Branch branch = (*guards)[i] ? branch_at((*guards)[i]) : make_branch_for(breaks[i]);
      function_.erase(breaks[i]);
      function_.move_before(branch.end, end);
      // The last operand of each exit phi accumulates the value of the nested Ifs built so far.
      const auto last = static_cast<uint32_t>(breaks.size() - 1);
      for (Value phi : function_.phis(end)) {
        const std::array operands{function_.operand(phi, i), function_.operand(phi, last)};
        const Instruction joined = function_[phi];
        function_.set_operand(phi, last, function_.insert(end, joined, operands));
      }
      finish_branch(branch);
    }
    resolve_phis(end, static_cast<uint32_t>(breaks.size() - 1));
    function_.erase(loop);
    function_.erase(end);
  }

  /// Builds an empty If on the condition of an unguarded BreakIf.
  Branch make_branch_for(Value exit) {
    b_.stand_in_for(exit);
    const Branch branch{b_.emit(Op::If, Type::Void, {function_.operand(exit, 0)}),
                        b_.emit(Op::Else, Type::Void), b_.emit(Op::EndIf, Type::Void)};
    markers_[branch.begin].closing = branch.middle;
    markers_[branch.middle].closing = branch.end;
    return branch;
  }

  Function& function_;
  Builder b_{function_};
  ValueMap<MarkerInfo> markers_{function_};
  /// The If, Else and Loop markers around the walk's position.
  std::vector<Value> open_;
};

}  // namespace

void simplify_control_flow(Shader& shader, const Target& /*target*/) {
  ControlFlow(shader.function).run();
}

}  // namespace genvk::ir
