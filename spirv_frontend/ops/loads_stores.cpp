// OpLoad, OpStore and OpCopyMemory. The accesses themselves are built in memory/.

#include "spirv_frontend/memory/aggregates.h"
#include "spirv_frontend/ops/handlers.h"

namespace genvk::spirv {
namespace {

/// Reads the memory operands that start at index `first`, and marks the pointer volatile if they
/// ask for that or for availability or visibility. Returns the index after them.
uint32_t apply_memory_operands(const Instruction& instruction, uint32_t first, Object& pointer) {
  using enum spv::MemoryAccessMask;
  if (first >= instruction.size()) return first;
  const uint32_t mask = instruction[first];
  pointer.origin.is_volatile |= has_any(mask, Volatile, MakePointerAvailable, MakePointerVisible);
  return first + 1 + has_any(mask, Aligned) + has_any(mask, MakePointerAvailable) +
         has_any(mask, MakePointerVisible);
}

void translate_load(Context& context, const Instruction& instruction) {
  Object pointer = pointer_operand(context, instruction[0]);
  require(pointer.origin.pointee->matches(context.type(instruction.type)),
          "its result has the wrong type");
  apply_memory_operands(instruction, 1, pointer);
  if (pointer.origin.space == Space::Descriptors) {
    return context.define(instruction.result, load_descriptor(context, pointer));
  }
  Object loaded = load_object(context, pointer);
  loaded.type = &context.type(instruction.type);
  context.define(instruction.result, loaded);
}

void translate_store(Context& context, const Instruction& instruction) {
  Object pointer = pointer_operand(context, instruction[0]);
  const Object object = context.value(instruction[1], *pointer.origin.pointee);
  // What is stored to a constant table is in the constant data already.
  if (pointer.origin.space == Space::Table && context.table_contents.contains(instruction[0]))
    return;
  apply_memory_operands(instruction, 2, pointer);
  store_object(context, pointer, object, context.flow.region());
}

void translate_copy(Context& context, const Instruction& instruction) {
  Object target = pointer_operand(context, instruction[0]);
  Object source = pointer_operand(context, instruction[1]);
  require(target.origin.pointee->matches(*source.origin.pointee), "its pointees differ in type");
  // With two sets of memory operands, the second is the source's. A single set applies to both.
  const uint32_t second = apply_memory_operands(instruction, 2, target);
  apply_memory_operands(instruction, second < instruction.size() ? second : 2, source);
  store_object(context, target, load_object(context, source), context.flow.region());
}

}  // namespace

bool translate_memory_access(Context& context, const Instruction& instruction) {
  switch (instruction.op) {
    case spv::Op::OpLoad: translate_load(context, instruction); return true;
    case spv::Op::OpStore: translate_store(context, instruction); return true;
    case spv::Op::OpCopyMemory: translate_copy(context, instruction); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
