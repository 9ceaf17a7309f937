// A value such as `(row + i * n) * 4` changes by the same amount in every iteration. Where it takes
// two instructions or more, it gets a counter of its own, which takes one.

#include <array>

#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/optimize/loop_body.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

/// Each new counter holds a register for the whole loop.
constexpr uint32_t kMostNewCounters = 4;
constexpr uint8_t kLongestChain = 12;

class StrengthReduction {
 public:
  explicit StrengthReduction(Function& function)
      : function_(function), body_(function), links_(function), b_(function) {}

  void run(Value loop) {
    body_.read(loop);
    for (Value phi : body_.phis()) links_[phi] = {.is_linear = static_cast<bool>(step_of(phi))};
    candidates_.clear();
    uint32_t depth = 0;
    for (Value value : body_.instructions()) {
      const Op op = function_.op(value);
      if (op == Op::If || op == Op::Loop) ++depth;
      if (op == Op::EndIf || op == Op::EndLoop) --depth;
      links_[value] = depth == 0 ? link_of(value) : Link{};
      if (links_[value].freed >= 2) candidates_.push_back(value);
    }
    uint32_t count = 0;
    for (Value value : candidates_) {
      if (ends_chain(value) && count++ < kMostNewCounters) give_counter(value);
    }
    for (const auto& [value, phi] : counters_) function_.replace(value, phi);
    counters_.clear();
  }

 private:
  struct Progression {
    Value start;
    Value step;
  };
  /// How a value depends on a counter: through one operand, while the other is invariant.
  struct Link {
    bool is_linear = false;
    uint8_t operand = 0;
    uint8_t length = 0;
    /// How many instructions would go with it.
    uint8_t freed = 0;
    Progression progression;
  };

  bool is_invariant(Value value) const {
    return !body_.contains(value) ||
           (has(function_.op(value), kPure) && function_.operands(value).empty());
  }

  Value step_of(Value phi) const {
    const Value next = function_.operand(phi, 1);
    if (function_.op(next) != Op::IAdd) return {};
    const auto operands = function_.operands(next);
    const Value step = operands[0] == phi   ? operands[1]
                       : operands[1] == phi ? operands[0]
                                            : Value{};
    return step && is_invariant(step) ? step : Value{};
  }

  Link link_of(Value value) const {
    const Op op = function_.op(value);
    if (op != Op::IAdd && op != Op::ISub && op != Op::IMul && op != Op::Shl) return {};
    const uint8_t linear_operands = op == Op::Shl ? 1 : 2;
    for (uint8_t side = 0; side < linear_operands; ++side) {
      const Value operand = function_.operand(value, side);
      const Link inner = body_.contains(operand) ? links_.get(operand) : Link{};
      if (!inner.is_linear || inner.length == kLongestChain) continue;
      if (!is_invariant(function_.operand(value, 1 - side))) return {};
      const int freed = 1 + (function_.has_one_use(operand) ? inner.freed : 0);
      return {true, side, static_cast<uint8_t>(inner.length + 1), static_cast<uint8_t>(freed)};
    }
    return {};
  }

  bool ends_chain(Value value) const {
    if (!function_.has_one_use(value)) return function_.has_uses(value);
    const Value user = (*function_.uses(value)).user;
    return !body_.contains(user) || function_.op(user) == Op::Phi || !links_.get(user).is_linear;
  }

  /// An invariant, where the code before the loop can use it.
  Value outside(Value value) {
    return body_.contains(value) ? b_.emit(function_[value], {}) : value;
  }

  /// Builds before the loop, once for each link of a chain.
  Progression progression_of(Value value) {
    const Link link = links_.get(value);
    if (link.progression.start) return link.progression;
    if (link.length == 0)
      return links_[value].progression = {function_.operand(value, 0), outside(step_of(value))};
    auto [start, step] = progression_of(function_.operand(value, link.operand));
    const Op op = function_.op(value);
    const Value other = outside(function_.operand(value, 1 - link.operand));
    start = link.operand == 0 ? b_(op, start, other) : b_(op, other, start);
    if (op == Op::IMul || op == Op::Shl) step = b_(op, step, other);
    if (op == Op::ISub && link.operand == 1) step = b_(Op::INeg, step);
    return links_[value].progression = {start, step};
  }

  /// The value is replaced later, since a longer chain may run through it.
  void give_counter(Value value) {
    b_.stand_in_for(body_.loop());
    const auto [start, step] = progression_of(value);
    const Value phi =
        function_.insert(function_.next(body_.loop()),
                         {.op = Op::Phi, .type = function_.type(value)}, std::array{start, start});
    b_.set_position(before_final_test());
    function_.set_operand(phi, 1, b_(Op::IAdd, phi, step));
    counters_.emplace_back(value, phi);
  }

  Value before_final_test() const {
    const Value last = function_.previous(body_.end());
    return function_.op(last) == Op::BreakIf ? last : body_.end();
  }

  Function& function_;
  LoopBody body_;
  ValueMap<Link> links_;
  Builder b_;
  std::vector<Value> candidates_;
  std::vector<std::pair<Value, Value>> counters_;
};

}  // namespace

void reduce_strength(Shader& shader, const Target& /*target*/) {
  const std::vector<Value> loops = loops_inside_out(shader.function);
  if (loops.empty()) return;
  StrengthReduction reduction(shader.function);
  for (Value loop : loops) reduction.run(loop);
}

}  // namespace genvk::ir
