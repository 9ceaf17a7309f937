// Estimates the work of one invocation, in additions, as a formula of the dispatch's arguments.
//
// It sums instruction costs from the innermost scope outwards. A loop's body is multiplied by the
// trip count from LoopBounds. Both arms of an If count, except that the loops of an arm count as
// zero if the arguments rule that arm out. The driver scales the result by measured times, so it
// need only be proportional to the truth, and should err upwards.
//
// For 10 additions followed by `for (i = 0; i < n; ++i)` around a body of cost 50, the formula is
// about 10 + 50 * n.

#include "gen_ir/work/work.h"

#include "gen_ir/analysis/cost.h"
#include "gen_ir/work/loop_bounds.h"

namespace genvk::ir {
namespace {

using Kind = abi::WorkTerm::Kind;
using Term = LoopBounds::Term;

/// The cost of a load or a store. Each lane may touch a cache line of its own, and the whole GPU
/// shares the memory bandwidth.
constexpr uint32_t kMemoryCost = 48;
/// Atomics on one address are serialized.
constexpr uint32_t kAtomicCost = 4 * kMemoryCost;
constexpr uint32_t kSharedMemoryCost = 8;
/// The trip count assumed for an unknown loop around another unknown loop. Both are seldom long.
constexpr uint32_t kAssumedOuterIterations = 8;

uint32_t work_of(const Function& function, Value value) {
  const Op op = function.op(value);
  if (!has(op, kLoad | kStore | kAtomic) || op == Op::LoadArgument) return cost(function, value);
  if (info(op).space == Space::Shared) return kSharedMemoryCost;
  return has(op, kAtomic) ? kAtomicCost : kMemoryCost;
}

/// Whether the instruction reads a buffer in a way that can observe another workgroup's progress.
bool polls_memory(const Function& function, Value value) {
  const Op op = function.op(value);
  return info(op).space == Space::Buffer && function.has_uses(value) &&
         (has(op, kAtomic) || function[value].has_flag(kVolatile));
}

/// The function, a loop's body, or an arm of an If.
struct Scope {
  /// The Loop or the If.
  Value opening;
  /// The cost of the instructions that are in no inner loop.
  uint32_t straight_work = 0;
  /// The cost of the inner loops, if there are any.
  Term work_of_loops;
  bool has_unknown_loop = false;
  bool polls_memory = false;
};

class Estimator {
 public:
  explicit Estimator(const Shader& shader)
      : function_(shader.function), bounds_(shader, estimate_.terms) {}

  abi::WorkEstimate run() && {
    for (const Value value : function_) {
      scopes_.back().straight_work += work_of(function_, value);
      scopes_.back().polls_memory |= polls_memory(function_, value);
      const Op op = function_.op(value);
      if (opens_construct(op)) scopes_.push_back({.opening = value});
      if (op == Op::Else) scopes_.push_back({.opening = close_arm(/*is_else=*/false)});
      if (op == Op::EndIf) close_arm(/*is_else=*/true);
      if (op == Op::EndLoop) close_loop();
    }
    // The last term of the formula is its result.
    total_of(scopes_.back());
    return std::move(estimate_);
  }

 private:
  Term add(Term sum, Term addend) { return sum ? bounds_.combine(Kind::Add, sum, addend) : addend; }
  Term total_of(const Scope& scope) {
    return add(scope.work_of_loops, bounds_.constant(scope.straight_work));
  }

  /// Closes the innermost scope and passes its flags to the parent. The caller adds its work.
  Scope pop() {
    const Scope inner = scopes_.back();
    scopes_.pop_back();
    scopes_.back().has_unknown_loop |= inner.has_unknown_loop;
    scopes_.back().polls_memory |= inner.polls_memory;
    return inner;
  }

  /// Adds an arm's work to the enclosing scope, and returns the arm's If.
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
    // A constant bound beside an uncounted exit is often a safety limit that is never reached, so
    // it only caps the assumed count. A bound from an argument counts in full, so that the estimate
    // grows when the program raises it.
    const bool is_unknown = !bound.count || (bound.has_other_exit && !bound.is_variable);
    Term count = bound.count;
    if (is_unknown) {
      estimate_.is_data_dependent = true;
      const Term assumed = bounds_.constant(body.has_unknown_loop ? kAssumedOuterIterations
                                                                  : abi::kAssumedIterations);
      count = count ? bounds_.combine(Kind::Min, count, assumed) : assumed;
    }
    Scope& outer = scopes_.back();
    outer.work_of_loops =
        add(outer.work_of_loops, bounds_.combine(Kind::Multiply, total_of(body), count));
    outer.has_unknown_loop |= !bound.count;
    estimate_.may_spin |= body.polls_memory && (bound.has_other_exit || !bound.count);
  }

  const Function& function_;
  abi::WorkEstimate estimate_;
  LoopBounds bounds_;
  std::vector<Scope> scopes_{1};
};

}  // namespace

abi::WorkEstimate estimate_work(const Shader& shader) { return Estimator(shader).run(); }

}  // namespace genvk::ir
