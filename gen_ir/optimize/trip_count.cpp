#include "gen_ir/optimize/trip_count.h"

#include <algorithm>
#include <array>

#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/optimize/predict.h"

namespace genvk::ir {

namespace {

/// Runs the few instructions that an exit's condition depends on, so any recurrence on constants
/// gives a count: steps up or down, doublings, several counters. It gives up at the first result
/// that the GPU might not reproduce.
class Simulation {
 public:
  Simulation(const Shader& shader, LoopBody& body)
      : shader_(shader), function_(shader.function), body_(body) {}

  std::optional<uint32_t> count(Value condition, uint32_t limit) {
    if (!collect(condition)) return std::nullopt;
    const auto steps = std::span(steps_).first(step_count_);
    std::sort(steps.begin(), steps.end(), [&](const Step& a, const Step& b) {
      return body_.position(a.value) < body_.position(b.value);
    });
    for (Step& step : steps) {
      const auto operands = function_.operands(step.value);
      for (size_t i = 0; i < operands.size(); ++i) step.operands[i] = place_of(operands[i]);
      step.next = *step.operands[0];
    }
    const uint64_t* leaves = place_of(condition);
    for (uint32_t iteration = 0; iteration <= limit; ++iteration) {
      for (Step& step : steps) {
        if (!run(step)) return std::nullopt;
      }
      if (*leaves != 0) return iteration;
      for (Step& step : steps) {
        if (function_.op(step.value) == Op::Phi) step.next = *step.operands[1];
      }
    }
    return std::nullopt;
  }

  /// Keeps later passes from fusing or regrouping the float operations that were run.
  void pin_rounding() {
    for (const Step& step : std::span(steps_).first(step_count_)) {
      if (has(function_.op(step.value), kFloat)) body_.mark_exact(step.value);
    }
  }

 private:
  struct Step {
    Value value;
    std::array<const uint64_t*, 3> operands{};
    uint64_t bits = 0;
    /// What a phi will have in the coming iteration.
    uint64_t next = 0;
  };

  bool add(Value value) {
    if (function_.is_constant(value) || place_of(value) != nullptr) return true;
    const Op op = function_.op(value);
    if (!body_.contains(value) || step_count_ == steps_.size()) return false;
    steps_[step_count_++].value = value;
    return body_.is_header_phi(value) || (op >= Op::IAdd && op <= Op::FToF);
  }

  bool collect(Value condition) {
    if (!add(condition)) return false;
    for (size_t i = 0; i < step_count_; ++i) {
      for (Value operand : function_.operands(steps_[i].value)) {
        if (!add(operand)) return false;
      }
    }
    return true;
  }

  const uint64_t* place_of(Value value) const {
    if (function_.is_constant(value)) return &function_[value].immediate;
    for (size_t i = 0; i < step_count_; ++i) {
      if (steps_[i].value == value) return &steps_[i].bits;
    }
    return nullptr;
  }

  /// Sets the step's bits for this iteration, and returns whether they are the GPU's too.
  bool run(Step& step) const {
    if (function_.op(step.value) == Op::Phi) {
      step.bits = step.next;
      return true;
    }
    const auto operands = function_.operands(step.value);
    std::array<uint64_t, 3> bits{};
    for (size_t i = 0; i < operands.size(); ++i) bits[i] = *step.operands[i];
    const auto result = predict(shader_, function_[step.value], function_.type(operands[0]),
                                std::span(bits).first(operands.size()));
    if (!result) return false;
    step.bits = result->bits;
    return result->is_reproduced;
  }

  const Shader& shader_;
  const Function& function_;
  LoopBody& body_;
  std::array<Step, 12> steps_;
  size_t step_count_ = 0;
};

/// `for (i = start; i < bound; i += step)` ends soon enough if `bound` is small, whatever `start`
/// is.
std::optional<uint32_t> bound_count(const Function& function, const LoopBody& body,
                                    const Ranges& ranges, Value condition, uint32_t limit) {
  const Op op = function.op(condition);
  if (op != Op::UGe && op != Op::SGe) return std::nullopt;
  const Value counter = function.operand(condition, 0);
  const auto bound = function.as_constant(function.operand(condition, 1));
  if (!bound || !body.is_header_phi(counter)) return std::nullopt;
  const WithConstant step = match_with_constant(function, function.operand(counter, 1), Op::IAdd);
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
  std::optional<TripCount> least;
  for (const LoopBody::Exit& exit : body.exits()) {
    if (!exit.is_direct) continue;
    const Value condition = shader.function.operand(exit.break_if, 0);
    Simulation simulation(shader, body);
    auto count = simulation.count(condition, limit);
    const bool is_exact = count.has_value();
    if (!is_exact) count = bound_count(shader.function, body, ranges, condition, limit);
    if (!count || (least && *count >= least->iterations)) continue;
    least = {exit.break_if, *count, is_exact};
    if (is_exact) simulation.pin_rounding();
    limit = *count;
  }
  return least;
}

}  // namespace genvk::ir
