// Tells at run time whether a counted loop has several more iterations to go.
//
// Let an iteration test the value t against the bound n, and let each add s to t. At least k more
// follow it if the tests of t, t + s, ... t + (k - 1) * s all stay in the loop. If none of those
// sums wraps, the last test implies the others, and it is the test of t against the earlier bound
// n - (k - 1) * s. So for `do { ... i += 3 } while (i < n)` and k = 4, the answer is `i < n - 9`,
// provided that n - 9 does not wrap.
//
// A loop that leaves when t == n may step over its bound, so there the distance from t to n must
// exceed (k - 1) * s. The invariant is that a doubtful case counts as too few iterations.

#include "gen_ir/optimize/loops/run_time_count.h"

namespace genvk::ir {

namespace {

/// Steps below this can be multiplied by the number of iterations without reaching the sign bit.
constexpr uint32_t kMaxStep = (1U << 31) / RunTimeCount::kMaxIterations;

}  // namespace

std::optional<RunTimeCount> RunTimeCount::of(const Function& function, const LoopBody& body) {
  const Value exit = function.previous(body.end());
  if (body.exits().size() != 1 || body.exits().front().break_if != exit) return std::nullopt;
  const Value condition = function.operand(exit, 0);
  const Op op = function.op(condition);
  if (!compares_integers(op) || op == Op::INe) return std::nullopt;
  for (const uint32_t side : {0, 1}) {
    RunTimeCount count;
    count.comparison_ = op;
    count.tested_side_ = side;
    count.bound_ = function.operand(condition, 1 - side);
    if (function.type(count.bound_) == Type::B32 && body.is_invariant(count.bound_) &&
        count.match_tested(function, body, function.operand(condition, side)) &&
        (op != Op::IEq || function.is_constant(count.step_))) {
      return count;
    }
  }
  return std::nullopt;
}

/// Accepts a basic induction variable, alone or plus an invariant.
bool RunTimeCount::match_tested(const Function& function, const LoopBody& body, Value tested) {
  counter_ = tested_ = tested;
  if (function.op(tested) == Op::IAdd) {
    const uint32_t side = body.is_header_phi(function.operand(tested, 0)) ? 0 : 1;
    counter_ = function.operand(tested, side);
    lead_ = function.operand(tested, 1 - side);
    if (!body.is_invariant(lead_)) return false;
  }
  step_ = body.is_header_phi(counter_) ? body.step_of(counter_) : Value{};
  return static_cast<bool>(step_);
}

bool RunTimeCount::counts_up(const Function& function) const {
  if (comparison_ == Op::IEq) return function[step_].immediate < sign_bit(Type::B32);
  return (comparison_ == Op::UGe || comparison_ == Op::SGe) == (tested_side_ == 0);
}

uint64_t RunTimeCount::most_iterations(const Function& function, const Ranges& ranges) const {
  const Range start = ranges[function.operand(counter_, 0)];
  const Range bound = ranges[bound_];
  const bool is_up = counts_up(function);
  const uint64_t high = is_up ? bound.max : start.max;
  const uint64_t low = is_up ? start.min : bound.min;
  const uint64_t stride = is_up ? ranges[step_].min : uint64_t{UINT32_MAX} + 1 - ranges[step_].max;
  return high < low || stride == 0 ? UINT32_MAX : (high - low + stride - 1) / stride;
}

/// The first iteration needs no test, so the entry makes one test fewer than a back edge.
Value RunTimeCount::look_ahead(Builder& b, const LoopBody& body, uint32_t iterations) {
  bound_ = body.in_preheader(b, bound_);
  step_ = body.in_preheader(b, step_);
  const bool is_up = counts_up(b.function());
  const Value stride = is_up ? step_ : b(Op::INeg, step_);
  limit_ = limit_for(b, stride, iterations);
  Value is_reliable = b(Op::ULt, stride, b.u32(kMaxStep));
  if (comparison_ != Op::IEq) {
    const Op at_least = comparison_ == Op::SGe || comparison_ == Op::SLt ? Op::SGe : Op::UGe;
    const Value is_unwrapped = is_up ? b(at_least, bound_, limit_) : b(at_least, limit_, bound_);
    is_reliable = b(Op::And, is_unwrapped, is_reliable);
  }
  Value first = b.function().operand(counter_, 0);
  if (lead_) first = b(Op::IAdd, first, body.in_preheader(b, lead_));
  const Value too_few = may_exit(b, first, limit_for(b, stride, iterations - 1));
  return b(Op::And, negate_condition(b, too_few), is_reliable);
}

Value RunTimeCount::limit_for(Builder& b, Value stride, uint32_t tests) const {
  const Value distance = b(Op::IMul, stride, b.u32(tests - 1));
  if (comparison_ == Op::IEq) return distance;
  return b(counts_up(b.function()) ? Op::ISub : Op::IAdd, bound_, distance);
}

Value RunTimeCount::may_exit(Builder& b, Value tested, Value limit) const {
  if (comparison_ != Op::IEq)
    return tested_side_ == 0 ? b(comparison_, tested, limit) : b(comparison_, limit, tested);
  const bool is_up = counts_up(b.function());
  return b(Op::UGe, limit, is_up ? b(Op::ISub, bound_, tested) : b(Op::ISub, tested, bound_));
}

}  // namespace genvk::ir
