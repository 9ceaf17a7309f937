// A loop's count is often unknown to the compiler but fixed once the dispatch is recorded, since it
// comes from a push constant, a buffer's length or the size of the grid.
//
// An exit is counted if it compares an induction variable with a loop invariant. The backward
// slices of the variable's start, step and limit become terms of interval arithmetic, in which an
// invocation's id is the interval of all ids. For `for (i = id; i < n; i += 64)`, the count is
// TripCount(n - [0, last id], 64).
//
// The counts only size pieces of work and never change the code. So sums are taken not to wrap, and
// whatever is too deep or of another form is simply unknown.
#include "gen_ir/analysis/loop_bounds.h"

#include "gen_ir/op_info.h"

namespace genvk::ir {
namespace {

using Kind = WorkTerm::Kind;
using Term = LoopBounds::Term;

/// Bounds each recursion, and each chain of additions that is followed.
constexpr uint32_t kMostDepth = 48;
/// Bounds the tree of conditions that one exit is split into.
constexpr uint32_t kMostConditionDepth = 4;
/// A dword that is shifted, multiplied or divided by a constant loses or gains a bit each time.
constexpr uint32_t kGeometricIterations = 32;

/// Whether it is the next value of a phi that is shifted, multiplied or divided by a constant.
bool scales(const Function& function, Value next) {
  const Op op = function.op(next);
  if (op != Op::Shl && op != Op::UShr && op != Op::SShr && op != Op::IMul && op != Op::UDiv &&
      op != Op::SDiv) {
    return false;
  }
  const Value phi = function.operand(next, 0);
  return function.is_constant(function.operand(next, 1)) && function.op(phi) == Op::Phi &&
         function.operands(phi).size() == 2 && function.operand(phi, 1) == next;
}

}  // namespace

LoopBounds::LoopBounds(const Shader& shader, std::vector<WorkTerm>& terms)
    : function_(shader.function),
      interface_(shader.interface),
      structure_(function_),
      terms_(terms),
      exits_index_(function_),
      is_loop_phi_(function_),
      is_visited_(function_),
      translated_(function_) {
  std::vector<Value> open;
  for (const Value value : function_) {
    const Op op = function_.op(value);
    if (op == Op::If || op == Op::Loop) open.push_back(value);
    if (op == Op::EndIf || op == Op::EndLoop) open.pop_back();
    if (op == Op::Loop) {
      exits_index_[value] = exits_.size();
      exits_.emplace_back();
      for (const Value phi : function_.phis(value)) is_loop_phi_[phi] = 1;
    } else if (op == Op::BreakIf && open.back() == structure_.loop_of(value)) {
      add_exit(open.back(), function_.operand(value, 0), false, 0);
    } else if (op == Op::BreakIf) {
      exits_[exits_index_.get(structure_.loop_of(value))].has_other = true;
    }
  }
}

/// Each side of `a || b` is an exit of its own.
void LoopBounds::add_exit(Value loop, Value condition, bool is_negated, uint32_t depth) {
  const Op op = function_.op(condition);
  if (depth < kMostConditionDepth && (op == Op::Not || op == (is_negated ? Op::And : Op::Or))) {
    for (const Value part : function_.operands(condition))
      add_exit(loop, part, is_negated != (op == Op::Not), depth + 1);
    return;
  }
  Exits& exits = exits_[exits_index_.get(loop)];
  const bool is_equality = op == (is_negated ? Op::INe : Op::IEq);
  const bool is_at_least = (op == Op::SGe || op == Op::UGe) != is_negated;
  for (uint32_t side = 0; side < 2 && (is_equality || (op >= Op::SLt && op <= Op::UGe)); ++side) {
    CountedExit exit{.limit = function_.operand(condition, 1 - side),
                     .is_unsigned = op == Op::ULt || op == Op::UGe,
                     .is_equality = is_equality,
                     .is_upper = is_at_least == (side == 0)};
    exit.phi = strip_invariants(loop, function_.operand(condition, side), exit.offsets);
    if (scales(function_, exit.phi)) exit.phi = function_.operand(exit.phi, 0);
    if (is_loop_phi_.get(exit.phi) != 0 && structure_.loop_of(exit.phi) == loop &&
        (function_.is_literal(exit.limit) || !is_loop_phi_.get(exit.limit) ||
         structure_.loop_of(exit.limit) != loop)) {
      exits.counted.push_back(std::move(exit));
      return;
    }
  }
  exits.has_other = true;
}

/// Follows a chain of additions back to the operand that is left when the others, which go to
/// `addends`, are taken off. Invariants are not hoisted yet, so an addend may stand in the loop.
Value LoopBounds::strip_invariants(Value loop, Value value, std::vector<Value>& addends) const {
  const auto leads_to_counter = [&](Value operand) {
    return structure_.loop_of(operand) == loop &&
           (is_loop_phi_.get(operand) != 0 || function_.op(operand) == Op::IAdd);
  };
  while (function_.op(value) == Op::IAdd && addends.size() < kMostDepth) {
    const Value second = function_.operand(value, 1);
    const bool is_swapped = !leads_to_counter(function_.operand(value, 0)) ||
                            (is_loop_phi_.get(second) != 0 && leads_to_counter(second));
    if (is_swapped && !leads_to_counter(second)) break;
    addends.push_back(function_.operand(value, is_swapped ? 0 : 1));
    value = function_.operand(value, is_swapped ? 1 : 0);
  }
  return value;
}

Term LoopBounds::sum_of(const std::vector<Value>& addends) {
  Term sum = addends.empty() ? constant(0) : term_of(addends[0]);
  for (size_t i = 1; i < addends.size(); ++i) sum = combine(Kind::Add, sum, term_of(addends[i]));
  return sum;
}

/// The counter's value at which the exit is taken.
Term LoopBounds::end_of(const CountedExit& exit) {
  const Term limit = exit.is_unsigned ? unsigned_of(exit.limit) : term_of(exit.limit);
  return exit.offsets.empty() ? limit : combine(Kind::Subtract, limit, sum_of(exit.offsets));
}

Term LoopBounds::count_of(const CountedExit& exit, Value loop) {
  const Value start = function_.operand(exit.phi, 0);
  const Value next = function_.operand(exit.phi, 1);
  if (scales(function_, next)) {
    const Term range = term_of(exit.phi);
    return range ? combine(Kind::BitWidth, range, range) : constant(kGeometricIterations);
  }
  std::vector<Value> addends;
  Term step;
  if (function_.op(next) == Op::ISub && function_.operand(next, 0) == exit.phi) {
    step = combine(Kind::Subtract, constant(0), term_of(function_.operand(next, 1)));
  } else if (strip_invariants(loop, next, addends) == exit.phi) {
    step = sum_of(addends);
  }
  // An unsigned counter that falls, to an exit above it, gets there by wrapping at zero.
  if (step && terms_[*step].kind == Kind::Constant && !exit.is_equality &&
      (static_cast<int32_t>(terms_[*step].a) > 0) != exit.is_upper) {
    if (!exit.is_unsigned || !exit.is_upper) return std::nullopt;
    return combine(Kind::TripCount, combine(Kind::Subtract, step, unsigned_of(start)), step);
  }
  // From `x` to `x + n` is `n` wherever `x` lies, which the difference of intervals cannot see.
  for (uint32_t side = 0; side < 2 && function_.op(exit.limit) == Op::IAdd; ++side) {
    if (function_.operand(exit.limit, side) == start)
      return combine(Kind::TripCount, term_of(function_.operand(exit.limit, 1 - side)), step);
  }
  const Term first = exit.is_unsigned ? unsigned_of(start) : term_of(start);
  const Term end = end_of(exit);
  // The test sees `phi + offsets`, so the iteration that it ends adds one.
  return combine(Kind::TripCount, combine(Kind::Add, combine(Kind::Subtract, end, first), step),
                 step);
}

LoopBounds::Bound LoopBounds::bound_of(Value loop) {
  const Exits& exits = exits_[exits_index_.get(loop)];
  Bound bound{.has_other_exit = exits.has_other};
  // An equality may never hold. So it counts only if no other exit does, and then the last one
  // must.
  Term last_equality;
  for (const CountedExit& exit : exits.counted) {
    const Term count = count_of(exit, loop);
    bound.has_other_exit |= !count;
    Term& so_far = exit.is_equality ? last_equality : bound.count;
    if (count)
      so_far = so_far ? combine(exit.is_equality ? Kind::Max : Kind::Min, so_far, count) : count;
  }
  if (!bound.count && !bound.has_other_exit) bound.count = last_equality;
  bound.is_variable = bound.count && is_variable_[*bound.count];
  return bound;
}

Term LoopBounds::append(const WorkTerm& term, bool is_variable) {
  terms_.push_back(term);
  is_variable_.push_back(is_variable);
  return terms_.size() - 1;
}

Term LoopBounds::combine(Kind kind, Term a, Term b) {
  if (!a || !b) return std::nullopt;
  return append({kind, *a, *b}, is_variable_[*a] || is_variable_[*b]);
}

Term LoopBounds::argument(uint32_t offset) { return append({Kind::Argument, offset / 4, 0}, true); }

Term LoopBounds::unsigned_of(Value value) {
  const Term term = term_of(value);
  return combine(Kind::Unsigned, term, term);
}

/// A value that is reached again while it is being translated depends on itself, and is unknown.
Term LoopBounds::term_of(Value value) {
  if (is_visited_.get(value) != 0 || depth_ == kMostDepth) return translated_.get(value);
  is_visited_[value] = 1;
  ++depth_;
  const Term term = translate(value);
  --depth_;
  return translated_[value] = term;
}

Term LoopBounds::translate(Value value) {
  const auto operand = [&](uint32_t index) { return term_of(function_.operand(value, index)); };
  const auto binary = [&](Kind kind) {
    const Term first = operand(0);
    return combine(kind, first, operand(1));
  };
  if (function_.type(value) == Type::Bool) return translate_condition(value);
  switch (function_.op(value)) {
    case Op::Constant: {
      const int64_t number = sign_extend(function_.type(value), function_[value].immediate);
      return number == static_cast<int32_t>(number) ? constant(number) : std::nullopt;
    }
    case Op::Phi: return translate_phi(value);
    case Op::IAdd: return binary(Kind::Add);
    case Op::ISub: return binary(Kind::Subtract);
    case Op::IMul: return binary(Kind::Multiply);
    case Op::SDiv: return binary(Kind::Divide);
    case Op::SMin: return binary(Kind::Min);
    case Op::SMax: return binary(Kind::Max);
    case Op::INeg: return combine(Kind::Multiply, operand(0), constant(-1));
    case Op::SignExtend: return operand(0);
    case Op::Select: {
      const Term first = operand(1);
      return combine(Kind::Hull, first, operand(2));
    }
    case Op::Shl:
    case Op::SShr:
    case Op::UShr: {
      const auto count = function_.as_constant(function_.operand(value, 1));
      if (!count || *count > 30) return std::nullopt;
      const Op op = function_.op(value);
      const Term shifted = op == Op::UShr ? unsigned_of(function_.operand(value, 0)) : operand(0);
      return combine(op == Op::Shl ? Kind::Multiply : Kind::Divide, shifted, constant(1 << *count));
    }
    case Op::ZeroExtend:
    case Op::UMin:
    case Op::UMax:
    case Op::UDiv:
    case Op::URem:
    case Op::UMulHigh:
    case Op::And:
    case Op::Or: return translate_unsigned(value);
    default: return translate_built_in(value);
  }
}

Term LoopBounds::truth_of(Value condition) {
  const Term truth = term_of(condition);
  return truth ? truth : up_to(constant(1));
}

Term LoopBounds::translate_condition(Value condition) {
  const Op op = function_.op(condition);
  if (op == Op::Not) return negate(term_of(function_.operand(condition, 0)));
  if (op == Op::And || op == Op::Or) {
    const Term first = truth_of(function_.operand(condition, 0));
    return combine(op == Op::And ? Kind::Min : Kind::Max, first,
                   truth_of(function_.operand(condition, 1)));
  }
  if (op < Op::IEq || op > Op::UGe) return std::nullopt;
  const auto operand = [&](uint32_t index) {
    const Value value = function_.operand(condition, index);
    return op == Op::SLt || op == Op::SGe ? term_of(value) : unsigned_of(value);
  };
  const Term x = operand(0);
  const Term y = operand(1);
  Term holds = combine(Kind::Less, x, y);
  if (op == Op::IEq || op == Op::INe) holds = combine(Kind::Max, holds, combine(Kind::Less, y, x));
  return op == Op::IEq || op == Op::SGe || op == Op::UGe ? negate(holds) : holds;
}

/// Several of these are bounded by one operand, whatever the other is.
Term LoopBounds::translate_unsigned(Value value) {
  constexpr uint32_t kWordValues = 1 << 16;
  const Op op = function_.op(value);
  const Term x = unsigned_of(function_.operand(value, 0));
  if (op == Op::ZeroExtend) return x;
  const Term y = unsigned_of(function_.operand(value, 1));
  switch (op) {
    case Op::UMax: return combine(Kind::Max, x, y);
    case Op::UDiv: return combine(Kind::Divide, x, y);
    case Op::URem: return up_to(y);
    case Op::Or: return combine(Kind::Hull, x, combine(Kind::Add, x, y));
    case Op::UMulHigh: {
      const Term word = constant(kWordValues);
      const Term product = combine(Kind::Multiply, x, y);
      return combine(Kind::Divide, combine(Kind::Divide, product, word), word);
    }
    default: {
      const Term least = x && y ? combine(Kind::Min, x, y) : (x ? x : y);
      return op == Op::UMin && x && y ? least : up_to(least);
    }
  }
}

/// A loop's counter lies between its start and its end. Any other phi is one of its operands.
Term LoopBounds::translate_phi(Value phi) {
  const std::span<const Value> operands = function_.operands(phi);
  Term hull = operands.empty() ? std::nullopt : term_of(operands[0]);
  if (is_loop_phi_.get(phi) == 0) {
    for (size_t i = 1; i < operands.size(); ++i)
      hull = combine(Kind::Hull, hull, term_of(operands[i]));
    return hull;
  }
  const std::vector<CountedExit>& exits = exits_[exits_index_.get(structure_.loop_of(phi))].counted;
  for (size_t i = 0; i < exits.size() && i < kMostDepth; ++i) {
    if (exits[i].phi == phi && (!exits[i].is_equality || exits.size() == 1))
      return combine(Kind::Hull, hull, end_of(exits[i]));
  }
  return std::nullopt;
}

Term LoopBounds::translate_built_in(Value value) {
  constexpr uint32_t kNarrowest = 8;
  constexpr uint32_t kWidest = 32;
  const auto axis = static_cast<uint32_t>(function_[value].immediate);
  const auto subgroups = [&](uint32_t width) {
    return constant((interface_.invocations() + width - 1) / width);
  };
  switch (function_.op(value)) {
    case Op::LoadArgument: {
      const auto offset = function_.as_constant(function_.operand(value, 0));
      const bool is_dword = function_.type(value) == Type::B32 && function_[value].components == 1;
      return offset && is_dword ? argument(*offset) : std::nullopt;
    }
    case Op::NumWorkgroups: return argument(argument::kNumWorkgroups + 4 * axis);
    case Op::WorkgroupId: {
      const Term count = argument(argument::kNumWorkgroups + 4 * axis);
      const Term from_base = up_to(combine(Kind::Add, count, constant(-1)));
      return combine(Kind::Add, argument(argument::kBaseWorkgroup + 4 * axis), from_base);
    }
    case Op::LocalId: return up_to(constant(interface_.local_size.at(axis) - 1));
    case Op::LocalIndex: return up_to(constant(interface_.invocations() - 1));
    case Op::LaneId: return up_to(constant(kWidest - 1));
    case Op::SubgroupId: return up_to(subgroups(kNarrowest));
    case Op::SubgroupSize: return combine(Kind::Hull, constant(kNarrowest), constant(kWidest));
    case Op::NumSubgroups: return combine(Kind::Hull, subgroups(kWidest), subgroups(kNarrowest));
    default: return std::nullopt;
  }
}

}  // namespace genvk::ir
