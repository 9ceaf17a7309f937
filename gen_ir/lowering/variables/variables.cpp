// Lowers the variables that promote_variables has left, because they are indexed at run time or
// accessed with several types.
//
// Each access of a small variable can be expanded into accesses at constant offsets, and the
// variable is then promoted after all:
//
//   x = a[i]   =>   x = i == 2 ? a[2] : i == 1 ? a[1] : a[0]
//   a[i] = x   =>   a[k] = i == k ? x : a[k], for each k
//
// The range and the alignment of an offset limit its candidates, which always include every
// in-bounds value that it can have. That costs two instructions for each candidate, and nothing for
// a constant offset. The alternative is scratch memory, where every access costs a message. Each
// variable goes the way that is cheaper over all its accesses, weighted by their loops. Scratch
// memory, and variables with several types, are accessed in dwords.

#include <algorithm>
#include <utility>
#include <vector>

#include "gen_ir/analysis/cost.h"
#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/core/discard.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/lowering/expand/dwords.h"
#include "gen_ir/lowering/variables/scratch_layout.h"
#include "gen_ir/lowering/variables/variables.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// A larger variable would fill the registers.
constexpr uint32_t kMaxSelectedBytes = 256;
/// A variable of this size doubles the cost of its selects, for the registers that it takes from
/// the rest of the shader.
constexpr float kCrowdingBytes = 128;
/// In instructions: the cost of a message with its address, and of having scratch memory at all. A
/// load also pays for the part of its latency that other threads do not hide.
constexpr float kLoadCost = 16;
constexpr float kStoreCost = 8;
constexpr float kSetupCost = 32;

/// The offsets `first + i * stride` that an access may have.
struct Candidates {
  uint32_t first = 0;
  uint32_t stride = 0;
  uint32_t count = 0;
  /// The constant part of the offset's linear form.
  uint32_t bias = 0;
};

class VariableLowering {
 public:
  VariableLowering(Shader& shader, const Target& target)
      : shader_(shader), ranges_(shader, target), plans_(shader.variables.size()) {}

  void run(const std::vector<Value>& accesses) {
    ranges_.update_all();
    int depth = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      depth += static_cast<int>(op == Op::Loop) - (op == Op::EndLoop);
      if (is_variable_access(op) && !is_discard(function_, value)) add_to_plan(value, depth);
    }
    for (size_t i = 0; i < plans_.size(); ++i) {
      Plan& plan = plans_[i];
      const uint32_t size = shader_.variables[i].size;
      plan.in_scratch =
          size > kMaxSelectedBytes ||
          plan.selects * (1 + static_cast<float>(size) / kCrowdingBytes) > plan.messages;
    }
    // Round each size up to whole dwords, without overflow.
    for (Variable& variable : shader_.variables) {
      variable.size = std::max(4U, (std::min(variable.size, ~3U) + 3) & ~3U);
    }
    std::vector<Value> in_scratch = accesses;
    std::erase_if(in_scratch,
                  [&](Value access) { return !plans_[function_[access].immediate].in_scratch; });
    const ValueMap<uint32_t> scratch_offsets = lay_out_scratch(shader_, in_scratch);
    for (Value access : accesses) {
      // The final promote_variables removes the discards.
      if (is_discard(function_, access)) continue;
      plans_[function_[access].immediate].scratch_offset = scratch_offsets.get(access);
      rewrite(access);
    }
  }

 private:
  /// How one variable is lowered.
  struct Plan {
    Type type = Type::Void;
    bool has_mixed_types = false;
    bool in_scratch = false;
    /// The cost of all its accesses as selects, and as messages.
    float selects = 0;
    float messages = kSetupCost;
    /// The base of its latest run-time offset. Accesses with one base share their comparisons.
    Terms last_base;
    /// Its offset in scratch memory for the access being rewritten. Each live range has its own.
    uint32_t scratch_offset = 0;
  };

  void add_to_plan(Value access, int loop_depth) {
    Plan& plan = plans_[function_[access].immediate];
    const Type type = moved_type(function_, access);
    plan.has_mixed_types |= plan.type != Type::Void && plan.type != type;
    plan.type = type;
    const uint32_t size = shader_.variables[function_[access].immediate].size;
    if (size > kMaxSelectedBytes) return;

    const bool is_store = function_.op(access) == Op::StoreVariable;
    const float dwords = type == Type::B64 ? 2 : 1;
    const float weight = frequency_at(loop_depth) * dwords;
    // A store of part of a dword loads that dword first.
    const bool loads = !is_store || (holds_integer(type) && is_sub_dword(type));
    plan.messages += weight * ((loads ? kLoadCost : 0) + (is_store ? kStoreCost : 0));
    const Value offset = function_.operand(access, 0);
    if (function_.is_constant(offset)) return;
    const Terms base = linear_form(function_, ranges_, offset).base;
    const float per_candidate = std::exchange(plan.last_base, base) == base ? 1 : 2;
    const auto count = static_cast<float>(candidates(offset, type, size).count);
    plan.selects += weight * per_candidate * (is_store ? count : count - 1);
  }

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
    const bool as_dwords = plan.in_scratch || plan.has_mixed_types;
    const Type unit = as_dwords ? Type::B32 : plan.type;
    const auto load = [&](Value at) { return load_unit(variable, unit, at); };
    const auto store = [&](Value at, Value value) { store_unit(variable, at, value); };
    b_.stand_in_for(access);
    if (function_.op(access) == Op::LoadVariable) {
      const Type type = function_.type(access);
      function_.replace(access,
                        as_dwords ? load_through_dwords(b_, type, offset, load) : load(offset));
      return;
    }
    const Value value = function_.operand(access, 1);
    if (as_dwords) {
      store_through_dwords(b_, offset, value, load, store);
    } else {
      store(offset, value);
    }
    function_.erase(access);
  }

  /// No clamp is needed: instruction selection keeps any offset within the invocation's own memory.
  Value scratch_address(uint32_t variable, Value offset) {
    return add_constant(b_, offset, plans_[variable].scratch_offset);
  }

  /// Builds `offset == at`. The constant part is taken off both sides, so that accesses to
  /// different members of one array element share their comparisons.
  Value is_at(Value offset, const Candidates& offsets, uint32_t at) {
    if (function_.is_constant(offset)) return b_.boolean(true);
    return b_(Op::IEq, b_(Op::ISub, offset, b_.u32(offsets.bias)), b_.u32(at - offsets.bias));
  }

  Value load_unit(uint32_t variable, Type type, Value offset) {
    if (plans_[variable].in_scratch) {
      return b_.emit(Op::LoadScratch, type, {scratch_address(variable, offset)});
    }
    const Candidates offsets = candidates(offset, type, shader_.variables[variable].size);
    Value result = function_.undef(type);
    for (uint32_t i = 0; i < offsets.count; ++i) {
      const uint32_t at = offsets.first + i * offsets.stride;
      const Value element = b_.emit(Op::LoadVariable, type, {b_.u32(at)}, variable);
      result = i == 0 ? element : b_(Op::Select, is_at(offset, offsets, at), element, result);
    }
    return result;
  }

  void store_unit(uint32_t variable, Value offset, Value value) {
    if (plans_[variable].in_scratch) {
      b_.emit(Op::StoreScratch, Type::Void, {scratch_address(variable, offset), value});
      return;
    }
    const Type type = function_.type(value);
    const Candidates offsets = candidates(offset, type, shader_.variables[variable].size);
    for (uint32_t i = 0; i < offsets.count; ++i) {
      const uint32_t at = offsets.first + i * offsets.stride;
      const Value old = b_.emit(Op::LoadVariable, type, {b_.u32(at)}, variable);
      const Value chosen = b_(Op::Select, is_at(offset, offsets, at), value, old);
      b_.emit(Op::StoreVariable, Type::Void, {b_.u32(at), chosen}, variable);
    }
  }

  Shader& shader_;
  Function& function_ = shader_.function;
  Ranges ranges_;
  Builder b_{function_};
  std::vector<Plan> plans_;
};

}  // namespace

void lower_variables(Shader& shader, const Target& target) {
  promote_variables(shader, target);
  if (shader.variables.empty()) return;
  const auto is_access = [&](Value x) { return is_variable_access(shader.function.op(x)); };
  VariableLowering(shader, target).run(find_all(shader.function, is_access));
  promote_variables(shader, target);
}

}  // namespace genvk::ir
