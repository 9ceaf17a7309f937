// Expresses each built-in input by the IR's own operations. A new one needs a case in both
// built_in_size() and built_in_component().

#include "spirv_frontend/memory/built_ins.h"

namespace genvk::spirv {
namespace {

using enum spv::BuiltIn;

Value read(ir::Builder& b, Op op, uint32_t axis = 0) { return b.emit(op, ir::Type::B32, {}, axis); }

/// `first_bits << lane`: a pattern of bits that starts at this lane's bit.
Value lanes_from(ir::Builder& b, uint32_t first_bits) {
  return b(Op::Shl, b.u32(first_bits), read(b, Op::LaneId));
}

}  // namespace

Value subgroup_mask(ir::Builder& b, spv::BuiltIn mask) {
  const auto within_subgroup = [&](Value lanes) {
    const Value missing = b(Op::ISub, b.u32(32), read(b, Op::SubgroupSize));
    return b(Op::And, lanes, b(Op::UShr, b.u32(~0U), missing));
  };
  switch (mask) {
    case SubgroupEqMask: return lanes_from(b, 1);
    case SubgroupGeMask: return within_subgroup(lanes_from(b, ~0U));
    case SubgroupGtMask: return within_subgroup(lanes_from(b, ~1U));
    case SubgroupLeMask: return b(Op::Not, lanes_from(b, ~1U));
    case SubgroupLtMask: return b(Op::Not, lanes_from(b, ~0U));
    default: return within_subgroup(b.u32(~0U));
  }
}

uint32_t built_in_size(spv::BuiltIn built_in) {
  switch (built_in) {
    case LocalInvocationIndex:
    case SubgroupSize:
    case NumSubgroups:
    case SubgroupId:
    case SubgroupLocalInvocationId:
    case DeviceIndex: return 1;
    case NumWorkgroups:
    case WorkgroupSize:
    case WorkgroupId:
    case LocalInvocationId:
    case GlobalInvocationId: return 3;
    case SubgroupEqMask:
    case SubgroupGeMask:
    case SubgroupGtMask:
    case SubgroupLeMask:
    case SubgroupLtMask: return 4;
    default: fail("built-in {} is not supported in a compute shader", name_of(built_in));
  }
}

Value built_in_component(Context& context, spv::BuiltIn built_in, uint32_t component) {
  ir::Builder& b = context.builder;
  const std::array<uint32_t, 3>& local_size = context.shader.interface.local_size;
  const auto local_id = [&] {
    return local_size[component] == 1 ? b.u32(0) : read(b, Op::LocalId, component);
  };
  switch (built_in) {
    case LocalInvocationIndex: return read(b, Op::LocalIndex);
    case SubgroupSize: return read(b, Op::SubgroupSize);
    case NumSubgroups: return read(b, Op::NumSubgroups);
    case SubgroupId: return read(b, Op::SubgroupId);
    case SubgroupLocalInvocationId: return read(b, Op::LaneId);
    case DeviceIndex: return b.u32(0);
    case NumWorkgroups: return read(b, Op::NumWorkgroups, component);
    case WorkgroupSize: return b.u32(local_size[component]);
    case WorkgroupId: return read(b, Op::WorkgroupId, component);
    case LocalInvocationId: return local_id();
    case GlobalInvocationId: {
      const Value group = read(b, Op::WorkgroupId, component);
      const Value first = b(Op::IMul, group, b.u32(local_size[component]));
      return b(Op::IAdd, first, local_id());
    }
    // The subgroup masks remain. No subgroup has more than 32 lanes.
    default: return component == 0 ? subgroup_mask(b, built_in) : b.u32(0);
  }
}

}  // namespace genvk::spirv
