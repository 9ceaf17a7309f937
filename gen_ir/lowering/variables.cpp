// What promotion has left is indexed at run time, or accessed as several types. Where each access
// can reach only a few elements, it becomes selects between accesses at constant offsets, and the
// variable is promoted after all. The rest live in scratch memory.

#include <algorithm>
#include <vector>

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/discard.h"
#include "gen_ir/lowering/dwords.h"
#include "gen_ir/lowering/scratch_layout.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

/// Past these, the comparisons and the registers cost more than messages to scratch memory.
constexpr uint32_t kMostCandidates = 16;
constexpr uint32_t kLargestSelectedBytes = 256;

/// The offsets `first + i * stride` that an access may have.
struct Candidates {
  uint32_t first = 0;
  uint32_t stride = 0;
  uint32_t count = 0;
  /// The constant part of the offset.
  uint32_t bias = 0;
};

class VariableLowering {
 public:
  VariableLowering(Shader& shader, const Target& target)
      : shader_(shader),
        function_(shader.function),
        ranges_(shader, target),
        builder_(function_),
        plans_(shader.variables.size()) {}

  void run(const std::vector<Value>& accesses) {
    ranges_.update_all();
    for (Value access : accesses) {
      if (is_discard(function_, access)) continue;
      Plan& plan = plans_[function_[access].immediate];
      const Type type = moved_type(function_, access);
      plan.is_mixed |= plan.type != Type::Void && plan.type != type;
      plan.type = type;
      const uint32_t size = shader_.variables[function_[access].immediate].size;
      plan.in_scratch |=
          size > kLargestSelectedBytes ||
          candidates(function_.operand(access, 0), type, size).count > kMostCandidates;
    }
    for (Variable& variable : shader_.variables) {
      variable.size = std::max(4U, (std::min(variable.size, ~3U) + 3) & ~3U);
    }
    std::vector<Value> in_scratch = accesses;
    std::erase_if(in_scratch,
                  [&](Value access) { return !plans_[function_[access].immediate].in_scratch; });
    const ValueMap<uint32_t> scratch_offsets = lay_out_scratch(shader_, in_scratch);
    for (Value access : accesses) {
      // Promotion removes the discards, with the variables that nothing reads any more.
      if (is_discard(function_, access)) continue;
      plans_[function_[access].immediate].scratch_offset = scratch_offsets.get(access);
      rewrite(access);
    }
  }

 private:
  struct Plan {
    Type type = Type::Void;
    bool is_mixed = false;
    bool in_scratch = false;
    /// Where it lies during the access that is being rewritten.
    uint32_t scratch_offset = 0;
  };

  Candidates candidates(Value offset, Type type, uint32_t variable_size) const {
    const uint32_t size = size_in_bytes(type);
    if (variable_size < size) return {};
    const LinearForm form = linear_form(function_, ranges_, offset);
    const uint32_t stride = std::max(size, 1U << std::min(form.base_trailing_zeros, 30U));
    const auto bias = static_cast<uint32_t>(form.offset);
    const Range range = ranges_[offset];
    const uint64_t first = range.min + (((bias & -size) - range.min) & (stride - 1));
    const uint64_t last = std::min<uint64_t>(range.max, variable_size - size);
    if (first > last) return {};
    return {static_cast<uint32_t>(first), stride,
            static_cast<uint32_t>((last - first) / stride + 1), bias};
  }

  void rewrite(Value access) {
    const auto variable = static_cast<uint32_t>(function_[access].immediate);
    const Plan& plan = plans_[variable];
    const Value offset = function_.operand(access, 0);
    const bool as_dwords = plan.in_scratch || plan.is_mixed;
    const Type unit = as_dwords ? Type::B32 : plan.type;
    const auto load = [&](Value at) { return load_unit(variable, unit, at); };
    const auto store = [&](Value at, Value value) { store_unit(variable, at, value); };
    builder_.stand_in_for(access);
    if (function_.op(access) == Op::LoadVariable) {
      const Type type = function_.type(access);
      function_.replace(
          access, as_dwords ? load_through_dwords(builder_, type, offset, load) : load(offset));
      return;
    }
    const Value value = function_.operand(access, 1);
    if (as_dwords) {
      store_through_dwords(builder_, offset, value, load, store);
    } else {
      store(offset, value);
    }
    function_.erase(access);
  }

  /// Selection keeps an offset that is out of bounds within the invocation's own scratch memory.
  Value scratch_address(uint32_t variable, Value offset) {
    return add_constant(builder_, offset, plans_[variable].scratch_offset);
  }

  /// Leaves the constant part out, so that the members of one element share their comparisons.
  Value is_at(Value offset, const Candidates& places, uint32_t at) {
    Builder& b = builder_;
    if (function_.is_constant(offset)) return b.boolean(true);
    return b(Op::IEq, b(Op::ISub, offset, b.u32(places.bias)), b.u32(at - places.bias));
  }

  Value load_unit(uint32_t variable, Type type, Value offset) {
    Builder& b = builder_;
    if (plans_[variable].in_scratch) {
      return b.emit(Op::LoadScratch, type, {scratch_address(variable, offset)});
    }
    const Candidates places = candidates(offset, type, shader_.variables[variable].size);
    Value result = function_.undef(type);
    for (uint32_t i = 0; i < places.count; ++i) {
      const uint32_t at = places.first + i * places.stride;
      const Value element = b.emit(Op::LoadVariable, type, {b.u32(at)}, variable);
      result = i == 0 ? element : b(Op::Select, is_at(offset, places, at), element, result);
    }
    return result;
  }

  void store_unit(uint32_t variable, Value offset, Value value) {
    Builder& b = builder_;
    if (plans_[variable].in_scratch) {
      b.emit(Op::StoreScratch, Type::Void, {scratch_address(variable, offset), value});
      return;
    }
    const Type type = function_.type(value);
    const Candidates places = candidates(offset, type, shader_.variables[variable].size);
    for (uint32_t i = 0; i < places.count; ++i) {
      const uint32_t at = places.first + i * places.stride;
      const Value old = b.emit(Op::LoadVariable, type, {b.u32(at)}, variable);
      const Value chosen = b(Op::Select, is_at(offset, places, at), value, old);
      b.emit(Op::StoreVariable, Type::Void, {b.u32(at), chosen}, variable);
    }
  }

  Shader& shader_;
  Function& function_;
  Ranges ranges_;
  Builder builder_;
  std::vector<Plan> plans_;
};

}  // namespace

void lower_variables(Shader& shader, const Target& target) {
  promote_variables(shader, target);
  if (shader.variables.empty()) return;
  std::vector<Value> accesses;
  for (Value value : shader.function) {
    const Op op = shader.function.op(value);
    if (op == Op::LoadVariable || op == Op::StoreVariable) accesses.push_back(value);
  }
  VariableLowering(shader, target).run(accesses);
  promote_variables(shader, target);
}

}  // namespace genvk::ir
