// A fully unrolled loop is its iterations one after another, inside a loop that runs once, so its
// other exits stay as they are. Inner loops go first. Unrolling an outer loop can give an inner one
// its count, so a few rounds run, with a clean-up after each.

#include <algorithm>
#include <vector>

#include "gen_ir/optimize/cost.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/optimize/trip_count.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

/// The most iterations, and the greatest cost of them all, that are worth unrolling.
struct Budget {
  uint32_t iterations;
  uint32_t cost;
};
constexpr Budget kHinted{1024, 16384};
/// Constant indices keep an array in registers, or turn a table's entries into immediates.
constexpr Budget kIndexesArray{128, 4096};
constexpr Budget kSmall{32, 512};
/// A variable larger than this would not fit in the registers anyway.
constexpr uint32_t kLargestRegisterArray = 512;
/// A larger one does fit if only this many of its scalars are read, each at a constant offset.
constexpr uint32_t kMostFixedReads = 128;
/// A short body whose count is too high is repeated a few times in each iteration instead.
constexpr uint32_t kLargestRepeatedCost = 96;
constexpr uint32_t kMostRepeats = 4;
/// Both grow where that starts the loads of more iterations together.
constexpr uint32_t kLoadingFactor = 2;
constexpr uint32_t kLargestFunction = 50000;
constexpr int kMostRounds = 4;

class Unroller {
 public:
  Unroller(Shader& shader, const Target& target)
      : shader_(shader), function_(shader.function), ranges_(shader, target), body_(function_) {
    ranges_.update_all();
    if (!shader.variables.empty()) count_reads();
  }

  /// Takes the loops in the order of their ends. Returns whether it unrolled any.
  bool run(std::span<const Value> loops) {
    const uint32_t revision = function_.revision();
    for (Value loop : loops) consider(loop);
    return function_.revision() != revision;
  }

 private:
  void count_reads() {
    reads_.resize(shader_.variables.size());
    for (Value value : function_) {
      if (function_.op(value) != Op::LoadVariable) continue;
      const bool is_fixed = function_.is_constant(function_.operand(value, 0));
      reads_[function_[value].immediate] += is_fixed ? 1 : kMostFixedReads + 1;
    }
  }

  /// Unrolling such a store, as in the copy of a large struct, leaves only the parts that are read.
  bool fills_sparsely_read_array(Value value) const {
    return function_.op(value) == Op::StoreVariable &&
           body_.contains(function_.operand(value, 0)) &&
           reads_[function_[value].immediate] <= kMostFixedReads;
  }

  bool indexes_array(Value value) const {
    const Op op = function_.op(value);
    if (op != Op::LoadVariable && op != Op::StoreVariable && op != Op::LoadConstant) return false;
    if (!body_.contains(function_.operand(value, 0))) return false;
    return op == Op::LoadConstant ||
           shader_.variables[function_[value].immediate].size <= kLargestRegisterArray;
  }

  /// Copies of such loops would multiply the code, and little can move across their barriers.
  bool has_barrier_in_inner_loop() const {
    int depth = 0;
    for (Value value : body_.instructions()) {
      const Op op = function_.op(value);
      depth += static_cast<int>(op == Op::Loop) - (op == Op::EndLoop);
      if (depth > 0 && op == Op::ControlBarrier) return true;
    }
    return false;
  }

  void consider(Value loop) {
    body_.read(loop);
    if (is_unconditional_break(function_, function_.previous(body_.end()))) return;
    uint32_t body_cost = 0;
    bool loads = false;
    bool orders = false;
    bool indexes = false;
    bool fills = false;
    for (Value value : body_.instructions()) {
      body_cost += cost(function_, value);
      loads |= has(function_.op(value), kLoad);
      orders |= has(function_.op(value), kMarker | kStore | kAtomic | kEffect) &&
                function_.op(value) != Op::BreakIf;
      indexes |= indexes_array(value);
      fills |= fills_sparsely_read_array(value);
    }
    Budget budget = body_.has_inner_loop() ? Budget{1, kSmall.cost} : kSmall;
    if (indexes) budget = kIndexesArray;
    if (fills && !body_.has_inner_loop()) budget = kHinted;
    if (UnrollHint(function_[loop].immediate) == UnrollHint::Unroll &&
        (indexes || !has_barrier_in_inner_loop())) {
      budget = kHinted;
    }
    const uint32_t factor = loads && !orders ? kLoadingFactor : 1;
    const uint32_t repeated_cost = factor * factor * kLargestRepeatedCost;
    const bool may_repeat =
        body_.exits().size() == 1 && !body_.has_inner_loop() && 2 * body_cost <= repeated_cost;
    const auto count = find_trip_count(shader_, body_, ranges_,
                                       may_repeat ? kHinted.iterations : budget.iterations);
    if (!count) return;

    const uint64_t iterations = count->iterations;
    const bool fits =
        function_.size() + iterations * body_.instructions().size() <= kLargestFunction;
    // Unrolling on a mere bound keeps every test, so it pays for few iterations only.
    if (!count->is_exact && budget.cost == kSmall.cost) budget.iterations = kMostRepeats;
    if (iterations <= budget.iterations && iterations * body_cost <= budget.cost && fits) {
      unroll(*count);
    } else if (may_repeat && count->is_exact) {
      uint32_t repeats = factor * kMostRepeats;
      while (iterations % repeats != 0 || repeats * body_cost > repeated_cost) --repeats;
      if (repeats > 1) repeat(repeats);
    }
  }

  void unroll(const TripCount& count) {
    body_.close();
    exit_phis_.clear();
    for (Value phi : function_.phis(body_.end())) exit_phis_.push_back(phi);
    exit_values_.clear();
    exit_count_ = 0;

    Builder b(function_, body_.end());
    const Value last_original = function_.previous(body_.end());
    body_.enter_first_iteration();
    for (uint32_t iteration = 0; iteration <= count.iterations; ++iteration) {
      copy_iteration(b, count, iteration == count.iterations);
      body_.enter_next_iteration();
    }
    std::vector<Value> operands(exit_count_);
    for (size_t i = 0; i < exit_phis_.size(); ++i) {
      for (size_t exit = 0; exit < exit_count_; ++exit) {
        operands[exit] = exit_values_[exit * exit_phis_.size() + i];
      }
      function_.set_operands(exit_phis_[i], operands);
    }
    erase_range(function_, function_.next(body_.loop()), function_.next(last_original));
    if (exit_count_ > 1) return;
    for (Value phi : exit_phis_) function_.replace(phi, function_.operand(phi, 0));
    for (Value marker : {function_.previous(body_.end()), body_.loop(), body_.end()}) {
      function_.erase(marker);
    }
  }

  void copy_iteration(Builder& b, const TripCount& count, bool is_last) {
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

  /// The count is a multiple of `repeats`, so only the original body can take the exit.
  void repeat(uint32_t repeats) {
    Builder b(function_, body_.end());
    for (uint32_t i = 1; i < repeats; ++i) {
      body_.enter_next_iteration();
      for (Value value : body_.instructions()) {
        if (function_.op(value) != Op::BreakIf) body_.copy(b, value);
      }
    }
    body_.enter_next_iteration();
    for (Value phi : body_.phis()) function_.set_operand(phi, 1, body_.copy_of(phi));
    function_[body_.loop()].immediate = static_cast<uint64_t>(UnrollHint::DontUnroll);
  }

  const Shader& shader_;
  Function& function_;
  Ranges ranges_;
  LoopBody body_;
  /// The loads of each variable. One at a run-time offset counts as too many.
  std::vector<uint64_t> reads_;
  std::vector<Value> exit_phis_;
  std::vector<Value> exit_values_;  // For each exit of the unrolled loop, one for each exit phi.
  size_t exit_count_ = 0;
};

}  // namespace

void unroll_loops(Shader& shader, const Target& target) {
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Value> loops = loops_inside_out(shader.function);
    std::erase_if(loops, [&](Value loop) {
      return UnrollHint(shader.function[loop].immediate) == UnrollHint::DontUnroll;
    });
    if (loops.empty() || !Unroller(shader, target).run(loops)) return;
    promote_variables(shader, target);
    simplify(shader, target);
    simplify_control_flow(shader, target);
  }
}

}  // namespace genvk::ir
