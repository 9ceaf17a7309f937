// Merges Ifs that test the same condition, as generated and unrolled code often has:
//
//   if (c) { A } else { B }  G  if (c) { C } else { D }   =>   G  if (c) { A; C } else { B; D }
//
// The code between them, G, moves up. So G must be pure and must not use the first If's phis, and
// the same is required of B. If the whole workgroup agrees on `c`, they may also hold barriers, and
// those of G are copied into both arms. In C and D, a use of one of the first If's phis becomes
// that phi's operand from A or from B, so every use stays dominated by its definition.
//
// Beforehand, if a phi of `if (c)` is only used where `c` holds again, its else operand can never
// be observed, and becomes Undef. That value then need not be computed or kept live.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// How many instructions are scanned from an Else for the next If. Every merge scans the else arm
/// and the phis again, so this keeps the pass linear.
constexpr uint32_t kMaxScanDistance = 96;
/// How many enclosing scopes of a use are searched for the condition.
constexpr uint32_t kMaxUseDepth = 4;

bool is_barrier(Op op) { return op == Op::ControlBarrier || op == Op::MemoryBarrier; }

class BranchMerging {
 public:
  explicit BranchMerging(Function& function) : function_(function), infos_(function) {}

  void run() {
    if (!index_markers()) return;
    // Last to first, because dropping a later phi's operand may remove a use of an earlier phi.
    for (size_t i = branches_.size(); i-- > 0;) drop_unobserved_operands(branches_[i]);
    for (const Value begin : branches_) {
      if (function_.is_erased(begin)) continue;
      while (const Value next = next_to_merge(branch_at(begin)))
        merge(branch_at(begin), branch_at(next));
    }
  }

 private:
  struct Info {
    /// The If, Else or Loop that opens the instruction's scope. For a phi, the marker that it
    /// follows.
    Value owner;
    /// For an If, its Else. For an Else, its EndIf. For an EndIf, its If.
    Value partner;
    /// Whether the value is the same in the whole workgroup, and at all times.
    bool is_workgroup_constant = false;
    /// Whether some If has this value as its condition.
    bool is_tested = false;
    /// For an If or an Else, whether a BreakIf leaves its arm.
    bool holds_break = false;
  };

  /// Fills in `infos_` and `branches_`. Returns whether some condition is tested twice.
  bool index_markers() {
    std::vector<Value> open{Value{}};
    Value joining;
    bool repeats = false;
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (closes_scope(op)) {
        infos_[open.back()].partner = value;
        const bool passes_break_up = op != Op::EndLoop && infos_[open.back()].holds_break;
        open.pop_back();
        infos_[open.back()].holds_break |= passes_break_up;
      }
      if (op == Op::BreakIf) infos_[open.back()].holds_break = true;
      infos_[value].owner = op == Op::Phi ? joining : open.back();
      infos_[value].is_workgroup_constant = is_workgroup_constant(value);
      if (op != Op::Phi) joining = value;
      if (opens_scope(op)) open.push_back(value);
      if (op == Op::If) {
        branches_.push_back(value);
        repeats |= std::exchange(infos_[function_.operand(value, 0)].is_tested, true);
      }
    }
    for (const Value begin : branches_) infos_[branch_at(begin).end].partner = begin;
    return repeats;
  }

  bool is_workgroup_constant(Value value) const {
    const Op op = function_.op(value);
    if (function_.operands(value).empty())
      return op == Op::WorkgroupId || op == Op::NumWorkgroups || op == Op::Pushed;
    return has(op, kPure) && std::ranges::all_of(function_.operands(value), [&](Value operand) {
             return function_.is_constant(operand) || infos_.get(operand).is_workgroup_constant;
           });
  }

  Branch branch_at(Value begin) const {
    const Value middle = infos_.get(begin).partner;
    return {begin, middle, infos_.get(middle).partner};
  }

  bool tests(Value marker, Value condition) const {
    return function_.op(marker) == Op::If && function_.operand(marker, 0) == condition;
  }

  /// Whether the use only happens in the then arm of an If on `condition`. A phi uses its first
  /// operand at the end of the then arm.
  bool is_guarded_by(Value condition, Use use) const {
    Value scope = infos_.get(use.user).owner;
    if (function_.op(use.user) == Op::Phi && function_.op(scope) == Op::EndIf && use.index == 0) {
      scope = infos_.get(scope).partner;
    }
    for (uint32_t depth = 0; scope && depth < kMaxUseDepth; ++depth) {
      if (tests(scope, condition)) return true;
      scope = infos_.get(scope).owner;
    }
    return false;
  }

  void drop_unobserved_operands(Value begin) {
    const Value condition = function_.operand(begin, 0);
    for (Value phi : function_.phis(branch_at(begin).end)) {
      bool is_read_otherwise = false;
      for (Use use : function_.uses(phi)) {
        is_read_otherwise = !is_guarded_by(condition, use);
        if (is_read_otherwise) break;
      }
      if (!is_read_otherwise) function_.set_operand(phi, 1, function_.undef(function_.type(phi)));
    }
  }

  bool is_phi_of(Value value, const Branch& branch) const {
    return function_.op(value) == Op::Phi && infos_.get(value).owner == branch.end;
  }

  /// The next If on the same condition, if it can be merged with `first`. Otherwise null.
  Value next_to_merge(const Branch& first) const {
    const Value condition = function_.operand(first.begin, 0);
    const bool is_workgroup_uniform = infos_.get(condition).is_workgroup_constant;
    Value value = function_.next(first.middle);
    bool is_past_end = false;
    for (uint32_t i = 0; value && i < kMaxScanDistance; ++i, value = function_.next(value)) {
      const Op op = function_.op(value);
      is_past_end |= value == first.end;
      if (is_past_end && tests(value, condition)) {
        // At a break in the second If, an exit phi might use the first If's phis, which move down.
        const Info second = infos_.get(value);
        return second.holds_break || infos_.get(second.partner).holds_break ? Value{} : value;
      }
      if (value == first.end || op == Op::Phi || (is_barrier(op) && is_workgroup_uniform)) continue;
      const auto reads_phi = [&](Value operand) { return is_phi_of(operand, first); };
      if (!has(op, kPure) || op == Op::Extract ||
          std::ranges::any_of(function_.operands(value), reads_phi)) {
        break;
      }
    }
    return {};
  }

  /// Moves the code between the phis of `first` and `end` out of the way: barriers to the end of
  /// both arms, and the rest to before the If.
  void move_code_between(const Branch& first, Value end) {
    for (Value value = function_.after_phis(first.end); value != end;
         value = function_.after_phis(first.end)) {
      const Instruction instruction = function_[value];
      if (is_barrier(instruction.op)) function_.insert(first.end, instruction, {});
      function_.move_before(value, is_barrier(instruction.op) ? first.middle : first.begin);
    }
  }

  /// If operand `index` of `user` is a phi of `first`, replaces it by that phi's value from `arm`.
  void use_arm_value(Value user, uint32_t index, const Branch& first, uint32_t arm) {
    const Value operand = function_.operand(user, index);
    if (is_phi_of(operand, first))
      function_.set_operand(user, index, function_.operand(operand, arm));
  }

  /// The result has the If and the Else of `first`, and the EndIf of `second`.
  void merge(const Branch& first, const Branch& second) {
    move_code_between(first, second.begin);
    uint32_t arm = 0;
    for (Value value = function_.next(second.begin); value != second.end;) {
      const Value following = function_.next(value);
      if (value == second.middle) arm = 1;
      for (uint32_t i = 0; i < function_.operands(value).size(); ++i)
        use_arm_value(value, i, first, arm);
      if (arm == 0) function_.move_before(value, first.middle);
      value = following;
    }
    for (Value phi : function_.phis(second.end)) {
      for (uint32_t i = 0; i < 2; ++i) use_arm_value(phi, i, first, i);
    }
    // The first If's phis move to the common EndIf.
    while (function_.next(first.end) != second.begin) {
      const Value phi = function_.next(first.end);
      infos_[phi].owner = second.end;
      if (function_.has_uses(phi)) {
        function_.move_before(phi, function_.next(second.end));
      } else {
        function_.erase(phi);
      }
    }
    for (Value marker : {first.end, second.begin, second.middle}) function_.erase(marker);
    infos_[first.middle].partner = second.end;
  }

  Function& function_;
  ValueMap<Info> infos_;
  /// All If markers, in list order.
  std::vector<Value> branches_;
};

}  // namespace

void merge_branches(Shader& shader, const Target& /*target*/) {
  BranchMerging(shader.function).run();
}

}  // namespace genvk::ir
