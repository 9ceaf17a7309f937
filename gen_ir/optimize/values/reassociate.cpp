// Reassociation of integer sums and products by rank. An operation on uniform values runs once for
// the whole thread, and one on loop invariants can be hoisted. So the cheap terms should meet
// first:
//
//   (varying + uniform1) + uniform2   =>   varying + (uniform1 + uniform2)
//
// Each value has a Rank. A tree of single-use additions, or of multiplications, is flattened into
// its terms, which are sorted by rank and combined from the lowest. The new tree replaces the old
// one only if it has fewer nodes of the highest rank. Integers wrap, so any order gives the same
// bits. Different trees often have the same cheap terms, so the new nodes are value-numbered.

#include <algorithm>
#include <bit>
#include <tuple>
#include <vector>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/passes.h"
#include "gen_ir/optimize/values/value_table.h"

namespace genvk::ir {

namespace {

// A tree is rebuilt at its root, which lengthens its terms' live ranges. These bound the number of
// terms, and the distance in instructions between two nodes of one tree.
constexpr size_t kMaxTerms = 8;
constexpr uint32_t kMaxNodeDistance = 64;

/// How often a value must be computed. A higher rank is more expensive.
struct Rank {
  /// The depth of the innermost loop in which the value changes.
  uint32_t depth = 0;
  bool is_varying = false;

  auto operator<=>(const Rank&) const = default;
  /// The rank of an operation on values with these two ranks.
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
      if ((op == Op::IAdd || op == Op::IMul) && !is_interior(value)) regroup(value);
      // A shader often has the product of its sizes already.
      if (op == Op::IMul && !rank.is_varying && !function_.is_erased(value)) find_equal(value);
    }
  }

 private:
  /// Whether `value` has one use, by the same operation, nearby and in the same loop.
  bool is_interior(Value value) const {
    if (!function_.has_one_use(value)) return false;
    const Structure& structure = uniformity_.structure();
    const Value user = (*function_.uses(value)).user;
    return function_.op(user) == function_.op(value) && structure.position(value) != 0 &&
           structure.loop_of(user) == structure.loop_of(value) &&
           structure.position(user) - structure.position(value) <= kMaxNodeDistance;
  }

  /// Flattens the tree under `root` into `nodes_` and `terms_`.
  void collect(Value root) {
    nodes_.assign(1, root);
    terms_.clear();
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (Value operand : function_.operands(nodes_[i])) {
        const bool expands = function_.op(operand) == function_.op(root) && is_interior(operand) &&
                             nodes_.size() + 1 < kMaxTerms;
        (expands ? nodes_ : terms_).push_back(operand);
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

  /// Products keep the order in which they were written, to meet others that were written alike.
  void sort_terms(Op op) {
    if (op == Op::IMul) std::ranges::reverse(terms_);
    std::ranges::stable_sort(terms_, {}, [&](Value x) {
      return std::tuple(ranks_.get(x), function_.is_literal(x), op == Op::IMul ? 0 : x.index);
    });
  }

  void regroup(Value root) {
    const Op op = function_.op(root);
    collect(root);
    b_.stand_in_for(root);
    const bool is_shorter = op == Op::IAdd && form_local_index();
    if (!is_shorter && nodes_.size() == 1) return;
    const Rank top = ranks_[root];
    sort_terms(op);
    // Count the nodes of the highest rank in the new tree. Uniform terms of equal rank are
    // combined with each other before they join the running total.
    size_t new_top_nodes = 0;
    Rank so_far = ranks_.get(terms_[0]);
    for (size_t i = 1; i < terms_.size(); ++i) {
      const Rank rank = ranks_.get(terms_[i]);
      so_far = so_far.with(rank);
      new_top_nodes +=
          (!rank.is_varying && rank == ranks_.get(terms_[i - 1]) ? rank : so_far) == top;
    }
    const size_t old_top_nodes =
        std::ranges::count_if(nodes_, [&](Value x) { return ranks_[x] == top; });
    if (!is_shorter && new_top_nodes >= old_top_nodes) return;

    Value total;
    for (size_t i = 0; i < terms_.size();) {
      const Rank rank = ranks_.get(terms_[i]);
      Value group = terms_[i++];
      while (!rank.is_varying && i < terms_.size() && ranks_.get(terms_[i]) == rank)
        group = combine(op, group, terms_[i++]);
      total = total ? combine(op, total, group) : group;
    }
    function_.replace_uses(root, total);
    for (Value node : nodes_) {
      if (!function_.has_uses(node)) function_.erase(node);
    }
  }

  /// Returns a recorded value that equals `value`, or else records `value`.
  Value find_equal(Value value) {
    const Instruction& instruction = function_[value];
    const auto operands = function_.operands(value);
    return known_.find_or_add(value, hash_instruction(instruction, operands, 0), [&](Value other) {
      return computes_same(function_, instruction, operands, other);
    });
  }

  Value combine(Op op, Value x, Value y) {
    const Value result = function_.is_literal(x) ? b_(op, y, x) : b_(op, x, y);
    // The builder may have folded the operation to a value that has other uses.
    if (function_.is_literal(result) || result == x || result == y) return result;
    ranks_[result] = ranks_.get(x).with(ranks_.get(y));
    const Value equal = find_equal(result);
    if (!equal) return result;
    function_.erase(result);
    return equal;
  }

  Function& function_;
  uint32_t width_;
  const Uniformity uniformity_{function_};
  ValueMap<Rank> ranks_{function_};
  Builder b_{function_};
  Scopes scopes_;
  ValueTable known_{function_, scopes_, 0};
  std::vector<Value> nodes_;
  std::vector<Value> terms_;
};

}  // namespace

void reassociate(Shader& shader, const Target& target) {
  Reassociation(shader.function, target.simd_width).run();
}

}  // namespace genvk::ir
