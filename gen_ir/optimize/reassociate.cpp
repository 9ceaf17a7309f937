// (varying + uniform) + uniform takes two vector additions, and varying + (uniform + uniform) one.
// Terms that a loop does not change are gathered likewise, for hoist_invariants to move.

#include <algorithm>
#include <bit>
#include <tuple>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

// A sum is rebuilt where it ends, so these bound how many terms live longer, and by how much.
constexpr size_t kMostTerms = 8;
constexpr uint32_t kFarthestAddition = 64;

/// A higher one costs more to compute.
struct Rank {
  /// How many loops it changes in.
  uint32_t depth = 0;
  bool is_varying = false;

  auto operator<=>(const Rank&) const = default;
  Rank with(const Rank& other) const {
    return {std::max(depth, other.depth), is_varying || other.is_varying};
  }
};

class Reassociation {
 public:
  Reassociation(Function& function, uint32_t width)
      : function_(function), width_(width), uniformity_(function), ranks_(function), b_(function) {}

  void run() {
    uint32_t depth = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      depth += static_cast<int>(op == Op::Loop) - (op == Op::EndLoop);
      Rank rank{has(op, kPure) ? 0 : depth, !uniformity_.is_uniform(value)};
      for (Value operand : function_.operands(value))
        rank.depth = std::max(rank.depth, std::min(depth, ranks_.get(operand).depth));
      ranks_[value] = rank;
      if (op == Op::IAdd && !is_inner(value)) regroup(value);
    }
  }

 private:
  /// Whether it is part of a later sum, and of nothing else.
  bool is_inner(Value value) const {
    if (function_.op(value) != Op::IAdd || !function_.has_one_use(value)) return false;
    const Structure& structure = uniformity_.structure();
    const Value user = (*function_.uses(value)).user;
    return function_.op(user) == Op::IAdd && structure.position(value) != 0 &&
           structure.loop_of(user) == structure.loop_of(value) &&
           structure.position(user) - structure.position(value) <= kFarthestAddition;
  }

  void collect(Value sum) {
    additions_.assign(1, sum);
    terms_.clear();
    for (size_t i = 0; i < additions_.size(); ++i) {
      for (Value operand : function_.operands(additions_[i])) {
        const bool opens = is_inner(operand) && additions_.size() + 1 < kMostTerms;
        (opens ? additions_ : terms_).push_back(operand);
      }
    }
  }

  /// The lane plus its thread's first invocation arrives with the thread.
  bool take_local_index() {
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
    const bool is_shorter = take_local_index();
    const Rank top = ranks_[sum];
    std::ranges::sort(terms_, {}, [&](Value x) {
      return std::tuple(ranks_.get(x), function_.is_literal(x), x.index);
    });
    // The uniform terms of one depth are added up before they meet anything else.
    size_t costly = 0;
    Rank so_far = ranks_.get(terms_[0]);
    for (size_t i = 1; i < terms_.size(); ++i) {
      const Rank rank = ranks_.get(terms_[i]);
      so_far = so_far.with(rank);
      costly += (!rank.is_varying && rank == ranks_.get(terms_[i - 1]) ? rank : so_far) == top;
    }
    const size_t before =
        std::ranges::count_if(additions_, [&](Value x) { return ranks_[x] == top; });
    if (!is_shorter && costly >= before) return;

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
    return sum;
  }

  Function& function_;
  uint32_t width_;
  const Uniformity uniformity_;
  ValueMap<Rank> ranks_;
  Builder b_;
  std::vector<Value> additions_;
  std::vector<Value> terms_;
};

}  // namespace

void reassociate(Shader& shader, const Target& target) {
  Reassociation(shader.function, target.simd_width).run();
}

}  // namespace genvk::ir
