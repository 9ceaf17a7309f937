// Symbolic trip counts. A loop's count is often unknown to the compiler but fixed once the dispatch
// is recorded, since it comes from a push constant, a buffer's length or the size of the grid.
//
// An exit is "counted" if it compares an induction variable with a limit. The backward slices of
// the variable's start, step and limit are translated into terms of interval arithmetic, which the
// driver evaluates for each dispatch. An invocation's id becomes the interval of all ids. For `for
// (i = id; i < n; i += 64)`, the count is TripCount(n - [0, last id] + 64, 64), which includes the
// iteration that leaves.
//
// The counts only decide how a dispatch is split, and never change the code. So sums are assumed
// not to wrap, and an expression that is too deep or of another form is simply unknown.

#include "gen_ir/work/loop_bounds.h"

#include "abi/arguments.h"
#include "gen_ir/core/target.h"

namespace genvk::ir {
namespace {

using Kind = abi::WorkTerm::Kind;
using Term = LoopBounds::Term;

/// Bounds the depth of the translation, and the length of a chain of additions that is followed.
constexpr uint32_t kMaxDepth = 48;
/// Bounds the depth of the And, Or and Not operations through which an exit is split.
constexpr uint32_t kMaxConditionDepth = 4;
/// The trip count of a geometric loop of unknown range: a dword loses or gains at least a bit in
/// each iteration.
constexpr uint32_t kGeometricIterations = 32;

/// Whether `next` is a phi's back-edge value, and shifts, multiplies or divides that phi by a
/// constant.
bool is_geometric_step(const Function& function, Value next) {
  const Op op = function.op(next);
  if (!is_shift(op) && op != Op::IMul && op != Op::UDiv && op != Op::SDiv) return false;
  const Value phi = function.operand(next, 0);
  return function.is_constant(function.operand(next, 1)) && function.op(phi) == Op::Phi &&
         function.operands(phi).size() == 2 && function.operand(phi, 1) == next;
}

}  // namespace

LoopBounds::LoopBounds(const Shader& shader, std::vector<abi::WorkTerm>& terms)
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
    if (opens_construct(op)) open.push_back(value);
    if (closes_construct(op)) open.pop_back();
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

/// Records that the loop is left when `condition` holds, or when it fails if `is_negated`. Each
/// side of `a || b` is an exit of its own.
void LoopBounds::add_exit(Value loop, Value condition, bool is_negated, uint32_t depth) {
  const Op op = function_.op(condition);
  if (depth < kMaxConditionDepth && (op == Op::Not || op == (is_negated ? Op::And : Op::Or))) {
    for (const Value part : function_.operands(condition))
      add_exit(loop, part, is_negated != (op == Op::Not), depth + 1);
    return;
  }
  Exits& exits = exits_[exits_index_.get(loop)];
  const bool is_equality = op == (is_negated ? Op::INe : Op::IEq);
  const bool is_at_least = (op == Op::SGe || op == Op::UGe) != is_negated;
  const bool is_ordering = compares_integers(op) && op != Op::IEq && op != Op::INe;
  // The induction variable may be on either side of the comparison.
  for (uint32_t side = 0; side < 2 && (is_equality || is_ordering); ++side) {
    CountedExit exit{.limit = function_.operand(condition, 1 - side),
                     .is_unsigned = op == Op::ULt || op == Op::UGe,
                     .is_equality = is_equality,
                     .is_upper = is_at_least == (side == 0)};
    exit.phi = strip_invariants(loop, function_.operand(condition, side), exit.offsets);
    if (is_geometric_step(function_, exit.phi)) exit.phi = function_.operand(exit.phi, 0);
    if (is_loop_phi_.get(exit.phi) != 0 && structure_.loop_of(exit.phi) == loop &&
        (function_.is_literal(exit.limit) || !is_loop_phi_.get(exit.limit) ||
         structure_.loop_of(exit.limit) != loop)) {
      exits.counted.push_back(std::move(exit));
      return;
    }
  }
  exits.has_other = true;
}

/// Splits `value` into `base + addends`, and returns the base, which is a header phi if the chain
/// of additions leads to one. Invariants are not hoisted yet, so an addend may be defined in the
/// loop.
Value LoopBounds::strip_invariants(Value loop, Value value, std::vector<Value>& addends) const {
  const auto leads_to_phi = [&](Value operand) {
    return structure_.loop_of(operand) == loop &&
           (is_loop_phi_.get(operand) != 0 || function_.op(operand) == Op::IAdd);
  };
  while (function_.op(value) == Op::IAdd && addends.size() < kMaxDepth) {
    const Value second = function_.operand(value, 1);
    const bool is_swapped = !leads_to_phi(function_.operand(value, 0)) ||
                            (is_loop_phi_.get(second) != 0 && leads_to_phi(second));
    if (is_swapped && !leads_to_phi(second)) break;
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

/// The value of the induction variable at which the exit is taken.
Term LoopBounds::end_of(const CountedExit& exit) {
  const Term limit = exit.is_unsigned ? unsigned_of(exit.limit) : term_of(exit.limit);
  return exit.offsets.empty() ? limit : combine(Kind::Subtract, limit, sum_of(exit.offsets));
}

/// The number of iterations until this exit is taken.
Term LoopBounds::count_of(const CountedExit& exit, Value loop) {
  const Value start = function_.operand(exit.phi, 0);
  const Value next = function_.operand(exit.phi, 1);
  if (is_geometric_step(function_, next)) {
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
  // The variable steps away from its limit. That ends only if it is unsigned and falls, since it
  // then wraps at zero to above the limit.
  if (step && terms_[*step].kind == Kind::Constant && !exit.is_equality &&
      (static_cast<int32_t>(terms_[*step].a) > 0) != exit.is_upper) {
    if (!exit.is_unsigned || !exit.is_upper) return std::nullopt;
    return combine(Kind::TripCount, combine(Kind::Subtract, step, unsigned_of(start)), step);
  }
  // From `x` to `x + n` the distance is `n`. Subtracting the two intervals would lose that.
  for (uint32_t side = 0; side < 2 && function_.op(exit.limit) == Op::IAdd; ++side) {
    if (function_.operand(exit.limit, side) == start)
      return combine(Kind::TripCount, term_of(function_.operand(exit.limit, 1 - side)), step);
  }
  const Term first = exit.is_unsigned ? unsigned_of(start) : term_of(start);
  const Term end = end_of(exit);
  // One more step accounts for the iteration in which the exit is taken.
  return combine(Kind::TripCount, combine(Kind::Add, combine(Kind::Subtract, end, first), step),
                 step);
}

LoopBounds::Bound LoopBounds::bound_of(Value loop) {
  const Exits& exits = exits_[exits_index_.get(loop)];
  Bound bound{.has_other_exit = exits.has_other};
  // An equality test may never hold. So such exits count only if the loop has no other kind, and
  // then the longest of their counts is taken.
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

Term LoopBounds::append(const abi::WorkTerm& term, bool is_variable) {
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

/// Translates a value, with memoization. A value that is reached again during its own translation
/// depends on itself, and is unknown.
Term LoopBounds::term_of(Value value) {
  if (is_visited_.get(value) != 0 || depth_ == kMaxDepth) return translated_.get(value);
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
    case Op::Truncate:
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
  if (!compares_integers(op)) return std::nullopt;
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

/// Translates an operation on unsigned operands. URem, UMin and And are bounded by one operand,
/// even if the other is unknown.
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
      const Term smaller = x && y ? combine(Kind::Min, x, y) : (x ? x : y);
      return op == Op::UMin && x && y ? smaller : up_to(smaller);
    }
  }
}

/// An induction variable lies between its start and its end. A phi outside a loop header lies in
/// the hull of its operands.
Term LoopBounds::translate_phi(Value phi) {
  const std::span<const Value> operands = function_.operands(phi);
  Term hull = operands.empty() ? std::nullopt : term_of(operands[0]);
  if (is_loop_phi_.get(phi) == 0) {
    for (size_t i = 1; i < operands.size(); ++i)
      hull = combine(Kind::Hull, hull, term_of(operands[i]));
    return hull;
  }
  const std::vector<CountedExit>& exits = exits_[exits_index_.get(structure_.loop_of(phi))].counted;
  for (size_t i = 0; i < exits.size() && i < kMaxDepth; ++i) {
    if (exits[i].phi == phi && (!exits[i].is_equality || exits.size() == 1))
      return combine(Kind::Hull, hull, end_of(exits[i]));
  }
  return std::nullopt;
}

Term LoopBounds::translate_built_in(Value value) {
  const auto axis = static_cast<uint32_t>(function_[value].immediate);
  const auto subgroups = [&](uint32_t width) {
    return constant((interface_.invocations() + width - 1) / width);
  };
  switch (function_.op(value)) {
    case Op::LoadArgument: {
      const auto offset = function_.as_constant(function_.operand(value, 0));
      const Type type = function_.type(value);
      if (!offset || is_sub_dword(type) || function_[value].components != 1) return std::nullopt;
      const Term low = argument(*offset);
      if (type == Type::B32) return low;
      const Term word = constant(1 << 16);
      const Term high =
          combine(Kind::Multiply, combine(Kind::Multiply, argument(*offset + 4), word), word);
      return combine(Kind::Add, combine(Kind::Unsigned, low, low), high);
    }
    case Op::NumWorkgroups: return argument(abi::argument::kNumWorkgroups + 4 * axis);
    case Op::WorkgroupId: {
      const Term count = argument(abi::argument::kNumWorkgroups + 4 * axis);
      const Term from_base = up_to(combine(Kind::Add, count, constant(-1)));
      return combine(Kind::Add, argument(abi::argument::kBaseWorkgroup + 4 * axis), from_base);
    }
    case Op::LocalId: return up_to(constant(interface_.local_size.at(axis) - 1));
    case Op::LocalIndex: return up_to(constant(interface_.invocations() - 1));
    case Op::LaneId: return up_to(constant(kMaxSimdWidth - 1));
    case Op::SubgroupId: return up_to(subgroups(kMinSimdWidth));
    case Op::SubgroupSize:
      return combine(Kind::Hull, constant(kMinSimdWidth), constant(kMaxSimdWidth));
    case Op::NumSubgroups:
      return combine(Kind::Hull, subgroups(kMaxSimdWidth), subgroups(kMinSimdWidth));
    default: return std::nullopt;
  }
}

}  // namespace genvk::ir
