// One walk, which decides constant branches on the way in, and reshapes each If and Loop on the
// way out, when its contents are final. BreakIfs may go or change their order meanwhile, so each
// remembers its operand of the exit phis, and those are put right at the EndLoop.

#include <algorithm>
#include <array>

#include "gen_ir/op_info.h"
#include "gen_ir/optimize/cost.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

/// What both arms and their selects may cost, to save a branch's three instructions and its moves.
constexpr uint32_t kMostSpeculated = 10;
/// The code before a break runs once, and speculating it would run it in every iteration.
constexpr uint32_t kMostSpeculatedBeforeBreak = 2;
/// With more early exits, breaks are cheaper than nested ifs.
constexpr size_t kMostExitsToNest = 4;

struct Branch {
  Value begin;
  Value middle;
  Value end;
};

class ControlFlow {
 public:
  explicit ControlFlow(Function& function) : function_(function), b_(function), notes_(function) {}

  void run() {
    if (!survey()) return;
    for (Value value = function_.first(); value;) value = visit(value);
  }

 private:
  struct Note {
    /// For an If, an Else and a Loop: the marker that ends what it begins.
    Value closing;
    /// For a BreakIf.
    uint32_t exit_operand = 0;
  };

  /// Returns whether there is any control flow.
  bool survey() {
    std::vector<uint32_t> break_counts;
    bool found = false;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (!has(op, kMarker)) continue;
      found = true;
      if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop) {
        notes_[open_.back()].closing = value;
        open_.pop_back();
      }
      if (op == Op::If || op == Op::Else || op == Op::Loop) open_.push_back(value);
      if (op == Op::Loop) break_counts.push_back(0);
      if (op == Op::BreakIf) notes_[value].exit_operand = break_counts.back()++;
      if (op == Op::EndLoop) break_counts.pop_back();
    }
    return found;
  }

  Branch branch_at(Value begin) const {
    const Value middle = notes_.get(begin).closing;
    return {begin, middle, notes_.get(middle).closing};
  }

  /// Returns what to visit next.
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
        return after(finish(branch));
      }
      case Op::EndLoop: {
        const Value loop = open_.back();
        open_.pop_back();
        return after(finish_loop(loop, value));
      }
      case Op::BreakIf:
        if (!function_.is_literal(function_.operand(value, 0))) return following;
        if (is_unconditional_break(function_, value)) return after(value);
        function_.erase(value);
        return following;
      default:
        if (const Value folded = fold(function_, function_[value], function_.operands(value))) {
          function_.replace(value, folded);
        }
        return following;
    }
  }

  /// What follows `value`, once all that an unconditional break there cuts off is gone.
  Value after(Value value) {
    if (is_unconditional_break(function_, value)) {
      erase_range(function_, function_.next(value), notes_.get(open_.back()).closing);
    }
    return function_.next(value);
  }

  void resolve_phis(Value marker, uint32_t operand) {
    for (Value phi : function_.phis(marker))
      function_.replace(phi, function_.operand(phi, operand));
  }

  void remove_needless_phis(Value marker) {
    for (Value phi : function_.phis(marker)) {
      if (const Value sole = sole_value_of_phi(function_, phi)) function_.replace(phi, sole);
    }
  }

  void erase_markers(const Branch& branch) {
    for (Value marker : {branch.begin, branch.middle, branch.end}) function_.erase(marker);
  }

  Value keep_one_arm(const Branch& branch) {
    const bool takes_first = function_.is_constant(function_.operand(branch.begin, 0), 1);
    const Value before = function_.previous(branch.begin);
    resolve_phis(branch.end, takes_first ? 0 : 1);
    erase_range(function_, function_.next(takes_first ? branch.middle : branch.begin),
                takes_first ? branch.end : branch.middle);
    erase_markers(branch);
    return function_.next(before);
  }

  /// Returns the last instruction of what the branch has become.
  Value finish(const Branch& branch) {
    remove_needless_phis(branch.end);
    const Value beyond = function_.after_phis(branch.end);
    const auto ends_in_break = [&](Value arm_end) {
      return is_unconditional_break(function_, function_.previous(arm_end));
    };
    const bool first_is_empty = function_.next(branch.begin) == branch.middle;
    if (!ends_in_break(branch.middle) && (ends_in_break(branch.end) || first_is_empty))
      swap_arms(branch);
    if (ends_in_break(branch.middle)) {
      // Whatever passes the branch has taken the second arm, which therefore needs no branch.
      resolve_phis(branch.end, 1);
      function_.move_before(branch.end, function_.next(branch.middle));
    }
    if (is_worth_speculating(branch)) speculate(branch);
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

  bool is_worth_speculating(const Branch& branch) const {
    uint32_t total = 0;
    uint32_t limit = kMostSpeculated;
    for (Value value = function_.next(branch.begin); value != branch.end;
         value = function_.next(value)) {
      const Op op = function_.op(value);
      if (op == Op::BreakIf) limit = kMostSpeculatedBeforeBreak;
      if (op != Op::Else && op != Op::BreakIf && (!has(op, kPure) || op == Op::LoadConstant))
        return false;
      if (!is_unconditional_break(function_, value) && op != Op::Else)
        total += cost(function_, value);
      if (total > limit) return false;
    }
    for (Value phi : function_.phis(branch.end)) total += cost(function_, phi);
    return total <= limit;
  }

  void speculate(const Branch& branch) {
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

  /// Returns the last instruction of what the loop has become.
  Value finish_loop(Value loop, Value end) {
    const std::vector<Value> breaks = breaks_of(function_, loop);
    std::vector<Value> operands(breaks.size());
    for (Value phi : function_.phis(end)) {
      for (size_t i = 0; i < breaks.size(); ++i) {
        operands[i] = function_.operand(phi, notes_.get(breaks[i]).exit_operand);
      }
      if (!std::ranges::equal(operands, function_.operands(phi)))
        function_.set_operands(phi, operands);
    }
    const bool runs_once = is_unconditional_break(function_, function_.previous(end));
    if (runs_once) resolve_phis(loop, 0);
    remove_needless_phis(loop);
    remove_needless_phis(end);
    const Value beyond = function_.after_phis(end);
    if (runs_once && breaks.size() <= kMostExitsToNest + 1) nest_exits(loop, end, breaks);
    return function_.previous(beyond);
  }

  /// The If of each early exit of a loop that runs once: nothing for a bare BreakIf. Gives no list
  /// unless each exit is bare or ends the first arm of an If that stands directly in the loop.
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
        value = notes_.get(value).closing;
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

  /// From the last exit to the first, puts what follows the exit in the second arm of its If.
  void nest_exits(Value loop, Value end, std::span<const Value> breaks) {
    const auto guards = guards_of_exits(loop, breaks);
    if (!guards) return;
    function_.erase(breaks.back());
    for (size_t i = guards->size(); i-- > 0;) {
      const Branch branch = (*guards)[i] ? branch_at((*guards)[i]) : branch_for(breaks[i]);
      function_.erase(breaks[i]);
      function_.move_before(branch.end, end);
      // The last operand of each exit phi gathers the value that comes from further in.
      const auto last = static_cast<uint32_t>(breaks.size() - 1);
      for (Value phi : function_.phis(end)) {
        const std::array operands{function_.operand(phi, i), function_.operand(phi, last)};
        const Instruction joined = function_[phi];
        function_.set_operand(phi, last, function_.insert(end, joined, operands));
      }
      finish(branch);
    }
    resolve_phis(end, static_cast<uint32_t>(breaks.size() - 1));
    function_.erase(loop);
    function_.erase(end);
  }

  Branch branch_for(Value exit) {
    b_.stand_in_for(exit);
    const Branch branch{b_.emit(Op::If, Type::Void, {function_.operand(exit, 0)}),
                        b_.emit(Op::Else, Type::Void), b_.emit(Op::EndIf, Type::Void)};
    notes_[branch.begin].closing = branch.middle;
    notes_[branch.middle].closing = branch.end;
    return branch;
  }

  Function& function_;
  Builder b_;
  ValueMap<Note> notes_;
  std::vector<Value> open_;
};

}  // namespace

void simplify_control_flow(Shader& shader, const Target& /*target*/) {
  ControlFlow(shader.function).run();
}

}  // namespace genvk::ir
