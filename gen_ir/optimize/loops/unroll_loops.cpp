// Loop unrolling, for loops whose trip count, or an upper bound on it, is known at compile time
// (trip_count.h). It removes loop overhead, and makes array indices constant so that the arrays can
// be promoted to registers.
//
// Full unrolling replaces the body by one copy per iteration, if all copies fit a Budget. The exit
// that gave the count (the "counted exit") disappears if the count is exact. Every exit that stays
// must still skip the remaining copies, so the copies stay inside the Loop markers, as a loop that
// runs once:
//
//   loop                             loop
//     i = phi 0, i + 1                 break_if found(0)
//     break_if i >= 2        =>        break_if found(1)
//     break_if found(i)                break_if true
//   end_loop                         end_loop
//
// If no exit stays, the markers go too. The invariant is that each exit phi has one operand for
// each BreakIf that is emitted, in order.
//
// Partial unrolling applies to a short body whose count is too high for that. The body is copied a
// few times within the loop. The factor divides the trip count, so no remainder loop is needed and
// the copies need no exit test.
//
// Inner loops go first. Unrolling an outer loop can make an inner count constant, so the pass makes
// a few sweeps over the function, and simplifies after each.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/analysis/cost.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/loops/trip_count.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// The limits of full unrolling: the trip count, and the cost of all copies in the units of cost().
struct Budget {
  uint32_t iterations;
  uint32_t cost;
};
/// For a loop that the source asks to unroll, or that fills a sparsely read array.
constexpr Budget kHintedBudget{1024, 16384};
/// For a loop that indexes a small array or constant data. Constant indices keep the array in
/// registers, or turn the table's entries into immediates.
constexpr Budget kArrayBudget{128, 4096};
constexpr Budget kDefaultBudget{32, 512};
/// A larger variable would not fit in the registers even with constant indices.
constexpr uint32_t kMaxRegisterArrayBytes = 512;
/// A variable of any size is "sparsely read" if it has at most this many loads, all at constant
/// offsets. Only the scalars that they read need registers.
constexpr uint32_t kMaxConstantReads = 128;
/// The limits of partial unrolling: the cost of the enlarged body, and the number of copies.
constexpr uint32_t kMaxPartialCost = 96;
constexpr uint32_t kMaxUnrollFactor = 4;
/// If a body has loads and nothing that keeps them in order, its copies can overlap their loads'
/// latency. The factor may then be this many times as large, and the cost the square of it.
constexpr uint32_t kLoadOnlyScale = 2;
/// Full unrolling does not grow the function past this many instructions.
constexpr uint32_t kMaxFunctionSize = 50000;
constexpr int kMaxSweeps = 4;

class Unroller {
 public:
  Unroller(Shader& shader, const Target& target) : shader_(shader), ranges_(shader, target) {
    ranges_.update_all();
    if (!shader.variables.empty()) count_reads();
  }

  /// `loops` must list inner loops first. Returns whether any was unrolled.
  bool run(std::span<const Value> loops) {
    const uint32_t revision = function_.revision();
    for (Value loop : loops) consider(loop);
    return function_.revision() != revision;
  }

 private:
  void count_reads() {
    read_counts_.resize(shader_.variables.size());
    for (Value value : function_) {
      if (function_.op(value) != Op::LoadVariable) continue;
      const bool is_constant = function_.is_constant(function_.operand(value, 0));
      read_counts_[function_[value].immediate] += is_constant ? 1 : kMaxConstantReads + 1;
    }
  }

  /// Whether `value` stores to a sparsely read variable at an offset that the loop computes, as the
  /// copy of a large struct does. After unrolling, the stores that nothing reads are removed.
  bool fills_sparsely_read_array(Value value) const {
    return function_.op(value) == Op::StoreVariable &&
           body_.contains(function_.operand(value, 0)) &&
           read_counts_[function_[value].immediate] <= kMaxConstantReads;
  }

  /// Whether `value` accesses a small variable or constant data at an offset that the loop
  /// computes.
  bool indexes_array(Value value) const {
    const Op op = function_.op(value);
    if (!is_variable_access(op) && op != Op::LoadConstant) return false;
    if (!body_.contains(function_.operand(value, 0))) return false;
    return op == Op::LoadConstant ||
           shader_.variables[function_[value].immediate].size <= kMaxRegisterArrayBytes;
  }

  /// Such a loop ignores a hint to unroll, unless it indexes an array: its copies would multiply
  /// the code, and little could be moved across their barriers.
  bool has_barrier_in_inner_loop() const {
    int depth = 0;
    for (Value value : body_.instructions()) {
      const Op op = function_.op(value);
      depth += static_cast<int>(op == Op::Loop) - (op == Op::EndLoop);
      if (depth > 0 && op == Op::ControlBarrier) return true;
    }
    return false;
  }

  /// The budget for fully unrolling the current loop.
  Budget choose_budget() const {
    const auto& body = body_.instructions();
    const bool indexes = std::ranges::any_of(body, [&](Value x) { return indexes_array(x); });
    const bool fills =
        std::ranges::any_of(body, [&](Value x) { return fills_sparsely_read_array(x); });
    const bool is_hinted = UnrollHint(function_[body_.loop()].immediate) == UnrollHint::Unroll;
    if (is_hinted && (indexes || !has_barrier_in_inner_loop())) return kHintedBudget;
    if (fills && !body_.has_inner_loop()) return kHintedBudget;
    if (indexes) return kArrayBudget;
    return body_.has_inner_loop() ? Budget{1, kDefaultBudget.cost} : kDefaultBudget;
  }

  /// Unrolls the loop fully, partially or not at all.
  void consider(Value loop) {
    body_.read(loop);
    if (body_.runs_once()) return;
    uint32_t body_cost = 0;
    bool has_load = false;
    bool has_ordering = false;
    for (Value value : body_.instructions()) {
      const Op op = function_.op(value);
      body_cost += cost(function_, value);
      has_load |= has(op, kLoad);
      has_ordering |= has(op, kMarker | kStore | kAtomic | kEffect) && op != Op::BreakIf;
    }
    Budget budget = choose_budget();
    const uint32_t scale = has_load && !has_ordering ? kLoadOnlyScale : 1;
    const uint32_t max_partial_cost = scale * scale * kMaxPartialCost;
    const bool may_unroll_partially =
        body_.exits().size() == 1 && !body_.has_inner_loop() && 2 * body_cost <= max_partial_cost;
    const auto count =
        find_trip_count(shader_, body_, ranges_,
                        may_unroll_partially ? kHintedBudget.iterations : budget.iterations);
    if (!count) return;

    const uint64_t iterations = count->iterations;
    const bool fits =
        function_.size() + iterations * body_.instructions().size() <= kMaxFunctionSize;
    // If the count is only an upper bound, every copy keeps its exit test. Under the default
    // budget, that pays only for a few iterations. The budget of one iteration, for a loop with an
    // inner loop, matches too, but find_trip_count has already refused a higher count there.
    if (!count->is_exact && budget.cost == kDefaultBudget.cost)
      budget.iterations = kMaxUnrollFactor;
    if (iterations <= budget.iterations && iterations * body_cost <= budget.cost && fits) {
      unroll_fully(*count);
    } else if (may_unroll_partially && count->is_exact) {
      uint32_t factor = scale * kMaxUnrollFactor;
      while (iterations % factor != 0 || factor * body_cost > max_partial_cost) --factor;
      if (factor > 1) unroll_partially(factor);
    }
  }

  /// Appends the copies after the original body, and then erases the original.
  void unroll_fully(const TripCount& count) {
    // From here on, code after the loop sees the body's values only through the exit phis.
    body_.close();
    exit_phis_.clear();
    for (Value phi : function_.phis(body_.end())) exit_phis_.push_back(phi);
    exit_values_.clear();
    exit_count_ = 0;

    Builder b(function_, body_.end());
    const Value last_original = function_.previous(body_.end());
    body_.enter_first_iteration();
    // One more, partial iteration runs from the top of the body to the counted exit.
    for (uint32_t iteration = 0; iteration <= count.iterations; ++iteration) {
      copy_iteration(b, count, iteration == count.iterations);
      body_.enter_next_iteration();
    }
    // Give each exit phi its operand for each BreakIf that was emitted.
    std::vector<Value> operands(exit_count_);
    for (size_t i = 0; i < exit_phis_.size(); ++i) {
      for (size_t exit = 0; exit < exit_count_; ++exit) {
        operands[exit] = exit_values_[exit * exit_phis_.size() + i];
      }
      function_.set_operands(exit_phis_[i], operands);
    }
    erase_range(function_, function_.next(body_.loop()), function_.next(last_original));
    // If the final unconditional break is the only exit, no loop is needed.
    if (exit_count_ > 1) return;
    for (Value phi : exit_phis_) function_.replace(phi, function_.operand(phi, 0));
    for (Value marker : {function_.previous(body_.end()), body_.loop(), body_.end()}) {
      function_.erase(marker);
    }
  }

  /// Copies the body once. The last copy ends at the counted exit, which becomes unconditional.
  /// Earlier copies omit that exit if the count is exact, and all copies keep the other exits.
  void copy_iteration(Builder& b, const TripCount& count, bool is_last) {
    // The index of the loop's next exit, which is also its operand index in the exit phis.
    uint32_t exit = 0;
    for (Value value : body_.instructions()) {
      if (exit == body_.exits().size() || value != body_.exits()[exit].break_if) {
        body_.copy(b, value);
        continue;
      }
      const bool is_final = is_last && value == count.exit;
      if (is_final || value != count.exit || !count.is_exact) {
        const Value condition =
            is_final ? b.boolean(true) : body_.copy_of(function_.operand(value, 0));
        b.emit(Op::BreakIf, Type::Void, {condition});
        for (Value phi : exit_phis_)
          exit_values_.push_back(body_.copy_of(function_.operand(phi, exit)));
        ++exit_count_;
      }
      if (is_final) return;
      ++exit;
    }
  }

  /// Appends `factor - 1` copies without the exit. The trip count is a multiple of `factor`, so the
  /// exit can only be taken in the original body.
  void unroll_partially(uint32_t factor) {
    Builder b(function_, body_.end());
    // The original body stays as the first iteration, so the copies go on from its values.
    for (uint32_t i = 1; i < factor; ++i) {
      body_.enter_next_iteration();
      for (Value value : body_.instructions()) {
        if (function_.op(value) != Op::BreakIf) body_.copy(b, value);
      }
    }
    body_.enter_next_iteration();
    for (Value phi : body_.phis()) function_.set_operand(phi, 1, body_.copy_of(phi));
    // A later sweep must not unroll the result again.
    function_[body_.loop()].immediate = static_cast<uint64_t>(UnrollHint::DontUnroll);
  }

  Shader& shader_;
  Function& function_ = shader_.function;
  Ranges ranges_;
  LoopBody body_{function_};
  /// The number of loads of each variable. A load at a run-time offset counts as too many.
  std::vector<uint64_t> read_counts_;
  std::vector<Value> exit_phis_;
  /// The new operands of the exit phis: a row for each emitted BreakIf, with a column for each phi.
  std::vector<Value> exit_values_;
  /// The number of BreakIfs that have been emitted.
  size_t exit_count_ = 0;
};

}  // namespace

void unroll_loops(Shader& shader, const Target& target) {
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    const std::vector<Value> loops = loops_to_unroll(shader.function);
    if (loops.empty() || !Unroller(shader, target).run(loops)) return;
    promote_variables(shader, target);
    simplify(shader, target);
    simplify_control_flow(shader, target);
  }
}

}  // namespace genvk::ir
