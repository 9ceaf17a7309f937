// Those built-ins that OpenCL adds to Vulkan's, or defines differently. Ids are computed in 32 bits
// unless the driver says that they may not fit, so that later passes see their range.

#include "spirv_frontend/memory/kernel_built_ins.h"

#include "abi/arguments.h"
#include "gen_ir/core/edits.h"
#include "spirv_frontend/context/kernel_state.h"
#include "spirv_frontend/memory/built_ins.h"

namespace genvk::spirv {
namespace {

using enum spv::BuiltIn;

class WorkItem {
 public:
  explicit WorkItem(Context& context)
      : context_(context),
        b_(context.builder),
        type_(context.kernel->options.has_wide_global_ids ? ir::Type::B64 : ir::Type::B32) {}

  Value global_offset(uint32_t axis) {
    const uint64_t offset = abi::argument::kGlobalOffset + 8 * axis;
    return b_.emit(Op::LoadArgument, type_, {b_.u32(offset)}, offset << 32 | 8);
  }
  Value global_size(uint32_t axis) {
    const Value groups = read(NumWorkgroups, axis);
    return b_(Op::IMul, groups, read(WorkgroupSize, axis));
  }
  /// The id of the work-group's first item, without the offset.
  Value group_start(uint32_t axis) {
    const Value group = read(WorkgroupId, axis);
    return b_(Op::IMul, group, read(WorkgroupSize, axis));
  }
  Value global_id(uint32_t axis) {
    const Value start = group_start(axis);
    const Value uniform = b_(Op::IAdd, start, global_offset(axis));
    return b_(Op::IAdd, uniform, read(LocalInvocationId, axis));
  }
  Value global_linear_id() {
    const ir::Type wide = context_.kernel->pointer_type;
    Value id = b_.constant(wide, 0);
    for (uint32_t axis = 3; axis-- > 0;) {
      id = b_(Op::IMul, b_.resize(wide, global_size(axis)), id);
      const Value start = group_start(axis);
      id = b_(Op::IAdd, id, b_.resize(wide, b_(Op::IAdd, start, read(LocalInvocationId, axis))));
    }
    return id;
  }

 private:
  Value read(spv::BuiltIn built_in, uint32_t axis) {
    return b_.resize(type_, built_in_component(context_, built_in, axis));
  }

  Context& context_;
  ir::Builder& b_;
  ir::Type type_;
};

/// The last subgroup of a work-group may be smaller than the others.
Value own_subgroup_size(Context& context) {
  ir::Builder& b = context.builder;
  const Value width = built_in_component(context, SubgroupSize, 0);
  const uint32_t invocations = context.shader.interface.invocations();
  if (invocations % abi::kReportedSubgroupSize == 0) return width;
  const Value first = b(Op::IMul, built_in_component(context, SubgroupId, 0), width);
  return b(Op::UMin, width, b(Op::ISub, b.u32(invocations), first));
}

}  // namespace

uint32_t kernel_built_in_size(spv::BuiltIn built_in) {
  switch (built_in) {
    case WorkDim:
    case GlobalLinearId:
    case SubgroupMaxSize:
    case NumEnqueuedSubgroups: return 1;
    case GlobalSize:
    case GlobalOffset:
    case EnqueuedWorkgroupSize: return 3;
    default: return built_in_size(built_in);
  }
}

Value kernel_built_in(Context& context, spv::BuiltIn built_in, uint32_t component) {
  switch (built_in) {
    case WorkDim: return ir::read_argument(context.builder, abi::argument::kWorkDimensions);
    case GlobalOffset: return WorkItem(context).global_offset(component);
    case GlobalSize: return WorkItem(context).global_size(component);
    case GlobalInvocationId: return WorkItem(context).global_id(component);
    case GlobalLinearId: return WorkItem(context).global_linear_id();
    case EnqueuedWorkgroupSize: return built_in_component(context, WorkgroupSize, component);
    case SubgroupSize: return own_subgroup_size(context);
    case SubgroupMaxSize: return built_in_component(context, SubgroupSize, 0);
    case NumEnqueuedSubgroups: return built_in_component(context, NumSubgroups, 0);
    default: return built_in_component(context, built_in, component);
  }
}

}  // namespace genvk::spirv
