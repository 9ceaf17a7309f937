// Adds up what one invocation executes. A loop's body counts once for each iteration that
// LoopBounds allows it. Both arms of an If count, but for the loops of an arm that the arguments
// rule out. The driver scales the sum by measured times, so it need only be in proportion, and err
// upwards.
#include "gen_ir/analysis/work.h"

#include <algorithm>

#include "gen_ir/analysis/loop_bounds.h"
#include "gen_ir/optimize/cost.h"

namespace genvk::ir {
namespace {

using Kind = WorkTerm::Kind;
using Term = LoopBounds::Term;

/// Each lane may touch a cache line of its own, and the whole GPU shares the way to memory.
constexpr uint32_t kMemoryCost = 48;
/// Atomics on one address take turns.
constexpr uint32_t kAtomicCost = 4 * kMemoryCost;
constexpr uint32_t kSharedMemoryCost = 8;
/// A loop of unknown count around another is seldom as long again.
constexpr uint32_t kAssumedOuterIterations = 8;

uint32_t work_of(const Function& function, Value value) {
  const Op op = function.op(value);
  if (!has(op, kLoad | kStore | kAtomic) || op == Op::LoadArgument) return cost(function, value);
  if (info(op).space == Space::Shared) return kSharedMemoryCost;
  return has(op, kAtomic) ? kAtomicCost : kMemoryCost;
}

bool polls_memory(const Function& function, Value value) {
  const Op op = function.op(value);
  return info(op).space == Space::Buffer && function.has_uses(value) &&
         (has(op, kAtomic) || (function[value].flags & kVolatile) != 0);
}

/// The function, a loop's body, or an arm of an If.
struct Scope {
  /// The Loop or the If.
  Value opening;
  uint32_t straight_work = 0;
  Term work_of_loops;
  bool has_unknown_loop = false;
  bool polls_memory = false;
};

class Estimator {
 public:
  explicit Estimator(const Shader& shader)
      : function_(shader.function), bounds_(shader, estimate_.terms) {}

  WorkEstimate run() && {
    for (const Value value : function_) {
      scopes_.back().straight_work += work_of(function_, value);
      scopes_.back().polls_memory |= polls_memory(function_, value);
      const Op op = function_.op(value);
      if (op == Op::Loop || op == Op::If) scopes_.push_back({.opening = value});
      if (op == Op::Else) scopes_.push_back({.opening = close_arm(/*is_else=*/false)});
      if (op == Op::EndIf) close_arm(/*is_else=*/true);
      if (op == Op::EndLoop) close_loop();
    }
    total_of(scopes_.back());
    return std::move(estimate_);
  }

 private:
  Term add(Term sum, Term addend) { return sum ? bounds_.combine(Kind::Add, sum, addend) : addend; }
  Term total_of(const Scope& scope) {
    return add(scope.work_of_loops, bounds_.constant(scope.straight_work));
  }

  /// Passes on to the enclosing scope all but the work.
  Scope pop() {
    const Scope inner = scopes_.back();
    scopes_.pop_back();
    scopes_.back().has_unknown_loop |= inner.has_unknown_loop;
    scopes_.back().polls_memory |= inner.polls_memory;
    return inner;
  }

  /// Gives the If.
  Value close_arm(bool is_else) {
    const Scope arm = pop();
    Scope& outer = scopes_.back();
    outer.straight_work += arm.straight_work;
    if (arm.work_of_loops) {
      const Term holds = bounds_.truth_of(function_.operand(arm.opening, 0));
      const Term runs = is_else ? bounds_.negate(holds) : holds;
      outer.work_of_loops =
          add(outer.work_of_loops, bounds_.combine(Kind::Multiply, arm.work_of_loops, runs));
    }
    return arm.opening;
  }

  void close_loop() {
    const Scope body = pop();
    const LoopBounds::Bound bound = bounds_.bound_of(body.opening);
    // A literal bound beside another exit is often a safety net that is never reached. A variable
    // one counts in full, so that the estimate grows when the program raises it.
    const bool is_unknown = !bound.count || (bound.has_other_exit && !bound.is_variable);
    Term count = bound.count;
    if (is_unknown) {
      estimate_.is_data_dependent = true;
      const Term assumed =
          bounds_.constant(body.has_unknown_loop ? kAssumedOuterIterations : kAssumedIterations);
      count = count ? bounds_.combine(Kind::Min, count, assumed) : assumed;
    }
    Scope& outer = scopes_.back();
    outer.work_of_loops =
        add(outer.work_of_loops, bounds_.combine(Kind::Multiply, total_of(body), count));
    outer.has_unknown_loop |= !bound.count;
    estimate_.may_spin |= body.polls_memory && (bound.has_other_exit || !bound.count);
  }

  const Function& function_;
  WorkEstimate estimate_;
  LoopBounds bounds_;
  std::vector<Scope> scopes_{1};
};

}  // namespace

WorkEstimate estimate_work(const Shader& shader) { return Estimator(shader).run(); }

}  // namespace genvk::ir
