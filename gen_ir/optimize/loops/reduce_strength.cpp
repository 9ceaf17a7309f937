// Strength reduction of induction variables.
//
// A basic induction variable is a header phi that adds an invariant step in each iteration. A
// derived one applies +, -, * or << with an invariant operand to another induction variable, so it
// also changes by a fixed step. Where computing a derived one takes two instructions or more, it
// becomes a phi of its own, which takes one addition, if the registers allow:
//
//   loop { i = phi 0, i + 1;  a = (row + i * n) * 4 }   =>   loop { a = phi row * 4, a + n * 4 }
//
// The new phi equals the old value in every iteration, even if the arithmetic wraps, because these
// operations distribute modulo 2^bits. remove_dead_code removes the old chain.

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/loops/loop_body.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

constexpr uint8_t kMaxChainLength = 12;

class StrengthReduction {
 public:
  StrengthReduction(Function& function, const Target& target)
      : function_(function), target_(target) {}

  void run(Value loop) {
    body_.read(loop);
    for (Value phi : body_.phis())
      inductions_[phi] = {.is_linear = static_cast<bool>(body_.step_of(phi))};
    std::vector<Value> candidates;
    int depth = 0;
    for (Value value : body_.instructions()) {
      depth += nesting_change(function_.op(value));
      inductions_[value] = depth == 0 ? induction_of(value) : Induction{};
      if (inductions_[value].saved >= 2) candidates.push_back(value);
    }
    for (Value value : candidates) {
      if (ends_chain(value) && reserve_register(value)) make_phi(value);
    }
    for (const auto& [value, phi] : replacements_) function_.replace(value, phi);
    replacements_.clear();
  }

 private:
  /// The value `start + iteration * step`.
  struct Recurrence {
    Value start;
    Value step;
  };
  /// How a value derives from a basic induction variable, if `is_linear`.
  struct Induction {
    bool is_linear = false;
    /// The index of the operand that is an induction variable. The other operand is invariant.
    uint8_t operand = 0;
    /// The number of instructions from the basic induction variable, which itself has 0.
    uint8_t length = 0;
    /// How many instructions would become dead if this value were a phi.
    uint8_t saved = 0;
    /// Null until recurrence_of() has built it.
    Recurrence recurrence;
  };

  Induction induction_of(Value value) const {
    const Op op = function_.op(value);
    if (op != Op::IAdd && op != Op::ISub && op != Op::IMul && op != Op::Shl) return {};
    const uint8_t linear_operands = op == Op::Shl ? 1 : 2;
    for (uint8_t side = 0; side < linear_operands; ++side) {
      const Value operand = function_.operand(value, side);
      const Induction inner = body_.contains(operand) ? inductions_.get(operand) : Induction{};
      if (!inner.is_linear || inner.length == kMaxChainLength) continue;
      if (!body_.is_invariant(function_.operand(value, 1 - side))) return {};
      const int saved = 1 + (function_.has_one_use(operand) ? inner.saved : 0);
      return {true, side, static_cast<uint8_t>(inner.length + 1), static_cast<uint8_t>(saved)};
    }
    return {};
  }

  /// Whether the value is needed for more than computing one further induction variable.
  bool ends_chain(Value value) const {
    if (!function_.has_one_use(value)) return function_.has_uses(value);
    const Value user = (*function_.uses(value)).user;
    return !body_.contains(user) || function_.op(user) == Op::Phi ||
           !inductions_.get(user).is_linear;
  }

  /// The new phi is live in the whole loop. If the old value adds an invariant that nothing else
  /// reads, as an address adds its row's start, the phi takes over that invariant's register.
  bool reserve_register(Value value) {
    if (!demand_) demand_.emplace(function_, target_.simd_width);
    int32_t growth = demand_->bytes_of(value);
    for (Value link = value; inductions_[link].length > 0 && growth > 0;) {
      const Value invariant = function_.operand(link, 1 - inductions_[link].operand);
      if (function_.has_one_use(invariant) && demand_->dies_at(invariant, body_.end()))
        growth -= demand_->bytes_of(invariant);
      link = function_.operand(link, inductions_[link].operand);
      if (!function_.has_one_use(link)) break;
    }
    const bool is_small = demand_->uniformity().is_uniform(value);
    return growth <= 0 || demand_->reserve(body_.loop(), body_.end(), growth,
                                           is_small ? Saving::Message : Saving::Arithmetic);
  }

  /// Builds the start and the step before the loop, and caches them.
  Recurrence recurrence_of(Value value) {
    const Induction induction = inductions_.get(value);
    if (induction.recurrence.start) return induction.recurrence;
    if (induction.length == 0)
      return inductions_[value].recurrence = {function_.operand(value, 0),
                                              body_.in_preheader(b_, body_.step_of(value))};
    auto [start, step] = recurrence_of(function_.operand(value, induction.operand));
    const Op op = function_.op(value);
    const Value other = body_.in_preheader(b_, function_.operand(value, 1 - induction.operand));
    start = induction.operand == 0 ? b_(op, start, other) : b_(op, other, start);
    if (op == Op::IMul || op == Op::Shl) step = b_(op, step, other);
    if (op == Op::ISub && induction.operand == 1) step = b_(Op::INeg, step);
    return inductions_[value].recurrence = {start, step};
  }

  /// The old value is replaced only at the end, since a longer chain may run through it.
  void make_phi(Value value) {
    b_.stand_in_for(body_.loop());
    const auto [start, step] = recurrence_of(value);
    const Value phi =
        function_.insert(function_.next(body_.loop()),
                         {.op = Op::Phi, .type = function_.type(value)}, std::array{start, start});
    b_.set_position(latch_position());
    function_.set_operand(phi, 1, b_(Op::IAdd, phi, step));
    replacements_.emplace_back(value, phi);
  }

  /// Where the increment goes: at the end of the body, but before an exit test there.
  Value latch_position() const {
    const Value last = function_.previous(body_.end());
    return function_.op(last) == Op::BreakIf ? last : body_.end();
  }

  Function& function_;
  const Target& target_;
  /// Computed on first use, which comes before the first edit.
  std::optional<RegisterDemand> demand_;
  LoopBody body_{function_};
  ValueMap<Induction> inductions_{function_};
  Builder b_{function_};
  std::vector<std::pair<Value, Value>> replacements_;
};

}  // namespace

void reduce_strength(Shader& shader, const Target& target) {
  const std::vector<Value> loops = loops_inside_out(shader.function);
  if (loops.empty()) return;
  StrengthReduction reduction(shader.function, target);
  for (Value loop : loops) reduction.run(loop);
}

}  // namespace genvk::ir
