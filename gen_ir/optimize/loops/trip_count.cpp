// Finds a loop's trip count by executing its exit condition at compile time.
//
// The backward slice of the condition is collected. If it consists of a few ALU operations, header
// phis and constants, it is run iteration by iteration until the condition holds. So no closed form
// is needed, and any recurrence works: steps up or down, doubling, or several counters. For `for (i
// = 1; i < 100; i *= 3)`, `i` is 1, 3, 9, 27, 81 and then 243, so the count is 5.
//
// The invariant is that every simulated value has the bits that the GPU will compute. The
// simulation gives up at the first result for which predict() does not promise that.
//
// If the start value is not constant, upper_bound_of_count() may still bound the count.

#include "gen_ir/optimize/loops/trip_count.h"

#include <algorithm>
#include <array>
#include <span>

#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/values/predict.h"

namespace genvk::ir {

namespace {

/// Simulates the slice of one exit condition.
class Simulation {
 public:
  Simulation(const Shader& shader, LoopBody& body)
      : shader_(shader), function_(shader.function), body_(body) {}

  /// The number of iterations that complete before `condition` holds, if that is at most `limit`.
  std::optional<uint32_t> count(Value condition, uint32_t limit) {
    if (!collect(condition)) return std::nullopt;
    const auto slice = std::span(slice_).first(slice_size_);
    std::ranges::sort(slice, {}, [&](const Node& node) { return body_.position(node.value); });
    for (Node& node : slice) {
      const auto operands = function_.operands(node.value);
      for (size_t i = 0; i < operands.size(); ++i) node.operands[i] = bits_of(operands[i]);
      node.next = *node.operands[0];
    }
    const uint64_t* is_taken = bits_of(condition);
    for (uint32_t iteration = 0; iteration <= limit; ++iteration) {
      for (Node& node : slice) {
        if (!run(node)) return std::nullopt;
      }
      if (*is_taken != 0) return iteration;
      for (Node& node : slice) {
        if (function_.op(node.value) == Op::Phi) node.next = *node.operands[1];
      }
    }
    return std::nullopt;
  }

  /// Keeps later passes from fusing or regrouping the float operations that were run.
  void pin_rounding() {
    for (const Node& node : std::span(slice_).first(slice_size_)) {
      if (has(function_.op(node.value), kFloat)) body_.mark_exact(node.value);
    }
  }

 private:
  struct Node {
    Value value;
    /// Where the current bits of each operand are: in another node, or in a constant.
    std::array<const uint64_t*, 3> operands{};
    uint64_t bits = 0;
    /// For a phi, its bits in the coming iteration.
    uint64_t next = 0;
  };

  /// Adds a value to the slice. Returns false if it cannot be simulated, or the slice is full.
  bool add(Value value) {
    if (function_.is_constant(value) || bits_of(value) != nullptr) return true;
    const Op op = function_.op(value);
    if (!body_.contains(value) || slice_size_ == slice_.size()) return false;
    slice_[slice_size_++].value = value;
    return body_.is_header_phi(value) || is_alu(op);
  }

  bool collect(Value condition) {
    if (!add(condition)) return false;
    for (size_t i = 0; i < slice_size_; ++i) {
      for (Value operand : function_.operands(slice_[i].value)) {
        if (!add(operand)) return false;
      }
    }
    return true;
  }

  /// Null if the value is neither a constant nor in the slice.
  const uint64_t* bits_of(Value value) const {
    if (function_.is_constant(value)) return &function_[value].immediate;
    for (size_t i = 0; i < slice_size_; ++i) {
      if (slice_[i].value == value) return &slice_[i].bits;
    }
    return nullptr;
  }

  /// Computes the node's bits for this iteration. Returns whether the GPU will compute the same.
  bool run(Node& node) const {
    if (function_.op(node.value) == Op::Phi) {
      node.bits = node.next;
      return true;
    }
    const auto operands = function_.operands(node.value);
    std::array<uint64_t, 3> bits{};
    for (size_t i = 0; i < operands.size(); ++i) bits[i] = *node.operands[i];
    const auto result = predict(shader_, function_[node.value], function_.type(operands[0]),
                                std::span(bits).first(operands.size()));
    if (!result) return false;
    node.bits = result->bits;
    return result->is_reproduced;
  }

  const Shader& shader_;
  const Function& function_;
  LoopBody& body_;
  std::array<Node, 12> slice_;
  size_t slice_size_ = 0;
};

/// Bounds the count of `for (i = start; i < bound; i += step)`, where `bound` and `step` are
/// constants, by using the lowest value that `start` can have.
std::optional<uint32_t> upper_bound_of_count(const Function& function, const LoopBody& body,
                                             const Ranges& ranges, Value condition,
                                             uint32_t limit) {
  const Op op = function.op(condition);
  if (op != Op::UGe && op != Op::SGe) return std::nullopt;
  const Value counter = function.operand(condition, 0);
  const auto bound = function.as_constant(function.operand(condition, 1));
  if (!bound || !body.is_header_phi(counter)) return std::nullopt;
  const WithConstant step = match_with_constant(function, function.operand(counter, 1), Op::IAdd);
  // Below this, `bound + step` cannot overflow.
  const uint64_t safe = sign_bit(function.type(counter)) / 2;
  if (step.x != counter || step.constant == 0 || step.constant >= safe || *bound >= safe)
    return std::nullopt;
  const Value start = function.operand(counter, 0);
  if (op == Op::SGe && !ranges.is_non_negative(start)) return std::nullopt;
  const uint64_t distance = *bound - std::min(*bound, ranges[start].min);
  const uint64_t count = (distance + step.constant - 1) / step.constant;
  return count <= limit ? std::optional<uint32_t>(count) : std::nullopt;
}

}  // namespace

std::optional<TripCount> find_trip_count(const Shader& shader, LoopBody& body, const Ranges& ranges,
                                         uint32_t limit) {
  std::optional<TripCount> smallest;
  for (const LoopBody::Exit& exit : body.exits()) {
    if (!exit.is_direct) continue;
    const Value condition = shader.function.operand(exit.break_if, 0);
    Simulation simulation(shader, body);
    auto count = simulation.count(condition, limit);
    const bool is_exact = count.has_value();
    if (!is_exact) count = upper_bound_of_count(shader.function, body, ranges, condition, limit);
    if (!count || (smallest && *count >= smallest->iterations)) continue;
    smallest = {exit.break_if, *count, is_exact};
    if (is_exact) simulation.pin_rounding();
    limit = *count;
  }
  return smallest;
}

}  // namespace genvk::ir
