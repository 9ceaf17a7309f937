// The instructions in which a group moves data together: a work-group's asynchronous copies, and
// the block accesses and two-source shuffles of SPV_INTEL_subgroups.
//
// The GPU has no engine for a copy to run on. So the work-items share its elements out and copy
// them at once, and waiting for any event is a barrier.

#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/math/scalar_math.h"
#include "spirv_frontend/memory/physical.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

Value read(ir::Builder& b, Op built_in) { return b.emit(built_in, ir::Type::B32); }

bool has_workgroup_scope(Context& context, Id scope) {
  return context.constant(scope) == static_cast<uint32_t>(spv::Scope::Workgroup);
}

/// In a work-group of n items, item i copies elements i, i + n, i + 2n and so on.
void translate_async_copy(Context& context, const Instruction& in) {
  ir::Builder& b = context.builder;
  require(has_workgroup_scope(context, in[0]), "its scope must be Workgroup");
  const Object target = pointer_operand(context, in[1]);
  const Object source = pointer_operand(context, in[2]);
  const Type& element = *target.origin.pointee;
  require(target.origin.space == Space::Physical && source.origin.space == Space::Physical &&
              element.matches(*source.origin.pointee),
          "its pointers must point to one type");
  const Value count = context.dword(in[3]);
  const Value size = b.u32(element.size[kExplicit]);
  const Value global_step = b(Op::IMul, context.dword(in[4]), size);
  const Value first = read(b, Op::LocalIndex);

  b.emit(Op::Loop, ir::Type::Void);
  const Value index = b.emit(Op::Phi, ir::Type::B32, {first, Value{}});
  b.emit(Op::BreakIf, ir::Type::Void, {b(Op::UGe, index, count)});
  const auto element_of = [&](const Object& array) {
    const bool is_local = array.type->storage == spv::StorageClass::Workgroup;
    return pointer_to_subobject(context, array, element,
                                b(Op::IMul, index, is_local ? size : global_step));
  };
  const Object to = element_of(target);
  copy_bytes(context, to, element_of(source), size, &element);
  b.function().set_operand(index, 1,
                           b(Op::IAdd, index, b.u32(context.shader.interface.invocations())));
  b.emit(Op::EndLoop, ir::Type::Void);
  context.define(in, context.object(in[5], context.type(in.type)).scalars);
}

void translate_wait(Context& context, const Instruction& in) {
  require(has_workgroup_scope(context, in[0]), "its scope must be Workgroup");
  context.builder.emit(Op::MemoryBarrier, ir::Type::Void, {},
                       ir::kBufferMemory | ir::kSharedMemory);
  context.builder.emit(Op::ControlBarrier, ir::Type::Void);
  context.writes.note_synchronization();
}

/// Component i of a block lies at element `lane + i * subgroup size`.
Value block_index(ir::Builder& b, uint32_t component) {
  const Value row = b(Op::IMul, read(b, Op::SubgroupSize), b.u32(component));
  return b(Op::IAdd, read(b, Op::LaneId), row);
}

void translate_block_read(Context& context, const Instruction& in) {
  context.define_each(in, [&](uint32_t i) {
    return load_elements(context, in[0], block_index(context.builder, i), 1)[0];
  });
}

void translate_block_write(Context& context, const Instruction& in) {
  const Object block = context.numbers(in[1], Kind::Int);
  for (uint32_t i = 0; i < block.size(); ++i) {
    store_elements(context, in[0], block_index(context.builder, i), block.scalars.subspan(i, 1));
  }
}

/// The two operands are two subgroups' worth of values, the first before the second. A shuffle down
/// counts forwards from the lane's place in the first, and a shuffle up backwards from the second.
void translate_two_source_shuffle(Context& context, const Instruction& in) {
  ir::Builder& b = context.builder;
  const Type& type = context.type(in.type);
  require(type.holds(Kind::Int) || type.holds(Kind::Float), "it takes a scalar or a vector");
  const Object first = context.object(in[0], type);
  const Object second = context.object(in[1], type);
  const Value delta = context.dword(in[2]);
  const Value size = read(b, Op::SubgroupSize);
  const Value step = in.op == OpSubgroupShuffleDownINTEL ? delta : b(Op::ISub, size, delta);
  const Value place = b(Op::IAdd, read(b, Op::LaneId), step);
  const Value lane = b(Op::And, place, b(Op::ISub, size, b.u32(1)));
  const Value is_in_first = b(Op::ULt, place, size);
  context.define_each(in, [&](uint32_t i) {
    const Value from_first = b(Op::Shuffle, first[i], lane);
    return b(Op::Select, is_in_first, from_first, b(Op::Shuffle, second[i], lane));
  });
}

}  // namespace

bool translate_group_access(Context& context, const Instruction& in) {
  switch (in.op) {
    case OpGroupAsyncCopy: translate_async_copy(context, in); return true;
    case OpGroupWaitEvents: translate_wait(context, in); return true;
    case OpSubgroupBlockReadINTEL: translate_block_read(context, in); return true;
    case OpSubgroupBlockWriteINTEL: translate_block_write(context, in); return true;
    case OpSubgroupShuffleDownINTEL:
    case OpSubgroupShuffleUpINTEL: translate_two_source_shuffle(context, in); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
