// Reassociation of integer sums by rank. An addition of uniform values runs once for the whole
// thread, and an addition of loop invariants can be hoisted. So the cheap terms should meet first:
//
//   (varying + uniform1) + uniform2   =>   varying + (uniform1 + uniform2)
//
// Each value has a Rank. A tree of single-use additions is flattened into its terms, which are
// sorted by rank and added up from the lowest. The new tree replaces the old one only if it has
// fewer additions of the highest rank. Integer addition wraps, so any order gives the same bits.
// The trees of an unrolled loop have the same cheap terms, so the new additions are value-numbered.

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <vector>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/value_table.h"

namespace genvk::ir {

namespace {

// A sum is rebuilt at its root, which lengthens its terms' live ranges. These bound the number of
// terms, and the distance in instructions between two additions of one tree.
constexpr size_t kMaxTerms = 8;
constexpr uint32_t kMaxAdditionDistance = 64;

/// How often a value must be computed. A higher rank is more expensive.
struct Rank {
  /// The depth of the innermost loop in which the value changes.
  uint32_t depth = 0;
  bool is_varying = false;

  auto operator<=>(const Rank&) const = default;
  /// The rank of a sum of values with these two ranks.
  Rank with(const Rank& other) const {
    return {std::max(depth, other.depth), is_varying || other.is_varying};
  }
};

class Reassociation {
 public:
  Reassociation(Function& function, uint32_t width) : function_(function), width_(width) {}

  void run() {
    uint32_t depth = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      scopes_.cross(op);
      depth += static_cast<int>(op == Op::Loop) - (op == Op::EndLoop);
      Rank rank{has(op, kPure) ? 0 : depth, !uniformity_.is_uniform(value)};
      for (Value operand : function_.operands(value))
        rank.depth = std::max(rank.depth, std::min(depth, ranks_.get(operand).depth));
      ranks_[value] = rank;
      if (op == Op::IAdd && !is_interior(value)) regroup(value);
    }
  }

 private:
  /// Whether `value` is an addition whose only use is a nearby addition in the same loop.
  bool is_interior(Value value) const {
    if (function_.op(value) != Op::IAdd || !function_.has_one_use(value)) return false;
    const Structure& structure = uniformity_.structure();
    const Value user = (*function_.uses(value)).user;
    return function_.op(user) == Op::IAdd && structure.position(value) != 0 &&
           structure.loop_of(user) == structure.loop_of(value) &&
           structure.position(user) - structure.position(value) <= kMaxAdditionDistance;
  }

  /// Flattens the tree under `sum` into `additions_` and `terms_`.
  void collect(Value sum) {
    additions_.assign(1, sum);
    terms_.clear();
    for (size_t i = 0; i < additions_.size(); ++i) {
      for (Value operand : function_.operands(additions_[i])) {
        const bool expands = is_interior(operand) && additions_.size() + 1 < kMaxTerms;
        (expands ? additions_ : terms_).push_back(operand);
      }
    }
  }

  /// Replaces the terms `lane_id` and `subgroup_id * width` by LocalIndex, which is in the thread's
  /// payload and so costs nothing. Returns whether it found them.
  bool form_local_index() {
    const auto lane =
        std::ranges::find_if(terms_, [&](Value x) { return function_.op(x) == Op::LaneId; });
    const auto first = std::ranges::find_if(terms_, [&](Value x) {
      const WithConstant shift = match_with_constant(function_, x, Op::Shl);
      return function_.op(shift.x) == Op::SubgroupId &&
             shift.constant + 1 == static_cast<uint64_t>(std::bit_width(width_));
    });
    if (lane == terms_.end() || first == terms_.end()) return false;
    *lane = b_.emit(Op::LocalIndex, Type::B32);
    ranks_[*lane] = {.is_varying = true};
    terms_.erase(first);
    return true;
  }

  void regroup(Value sum) {
    collect(sum);
    b_.stand_in_for(sum);
    const bool is_shorter = form_local_index();
    const Rank top = ranks_[sum];
    std::ranges::sort(terms_, {}, [&](Value x) {
      return std::tuple(ranks_.get(x), function_.is_literal(x), x.index);
    });
    // Count the additions of the highest rank in the new tree. Uniform terms of equal rank are
    // added to each other before they join the running total.
    size_t new_top_additions = 0;
    Rank so_far = ranks_.get(terms_[0]);
    for (size_t i = 1; i < terms_.size(); ++i) {
      const Rank rank = ranks_.get(terms_[i]);
      so_far = so_far.with(rank);
      new_top_additions +=
          (!rank.is_varying && rank == ranks_.get(terms_[i - 1]) ? rank : so_far) == top;
    }
    const size_t old_top_additions =
        std::ranges::count_if(additions_, [&](Value x) { return ranks_[x] == top; });
    if (!is_shorter && new_top_additions >= old_top_additions) return;

    Value total;
    for (size_t i = 0; i < terms_.size();) {
      const Rank rank = ranks_.get(terms_[i]);
      Value group = terms_[i++];
      while (!rank.is_varying && i < terms_.size() && ranks_.get(terms_[i]) == rank)
        group = add(group, terms_[i++]);
      total = total ? add(total, group) : group;
    }
    function_.replace_uses(sum, total);
    for (Value addition : additions_) function_.erase(addition);
  }

  Value add(Value x, Value y) {
    const Value sum = function_.is_literal(x) ? b_(Op::IAdd, y, x) : b_(Op::IAdd, x, y);
    ranks_[sum] = ranks_.get(x).with(ranks_.get(y));
    // The builder may have folded the addition to a value that has other uses.
    if (function_.is_literal(sum) || sum == x || sum == y) return sum;
    const Instruction instruction = function_[sum];
    const std::array operands{x, y};
    const Value equal = built_.find_or_add(
        sum, hash_instruction(instruction, operands, 0),
        [&](Value other) { return computes_same(function_, instruction, operands, other); });
    if (!equal) return sum;
    function_.erase(sum);
    return equal;
  }

  Function& function_;
  uint32_t width_;
  const Uniformity uniformity_{function_};
  ValueMap<Rank> ranks_{function_};
  Builder b_{function_};
  Scopes scopes_;
  ValueTable built_{function_, scopes_, 0};
  std::vector<Value> additions_;
  std::vector<Value> terms_;
};

}  // namespace

void reassociate(Shader& shader, const Target& target) {
  Reassociation(shader.function, target.simd_width).run();
}

}  // namespace genvk::ir
