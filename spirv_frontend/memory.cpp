// Loads and stores, split into the IR's accesses.

#include <algorithm>
#include <array>
#include <cstring>

#include "spirv_frontend/aggregates.h"
#include "spirv_frontend/handlers.h"
#include "spirv_frontend/scalar_math.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t kMaxVector = 4;
/// A descriptor and four coordinates.
constexpr uint32_t kMaxAddress = 5;

struct AccessOps {
  Op load;
  Op store;
};

/// The operations for memory that moves vectors of dwords, and holds a Bool as a dword.
std::optional<AccessOps> vector_ops(Space space) {
  switch (space) {
    case Space::Buffer: return AccessOps{Op::LoadBuffer, Op::StoreBuffer};
    case Space::Global: return AccessOps{Op::LoadGlobal, Op::StoreGlobal};
    case Space::Shared: return AccessOps{Op::LoadShared, Op::StoreShared};
    default: return std::nullopt;
  }
}

/// How many of the leaves, from the first, one access can move.
uint32_t vector_length(std::span<const Leaf> leaves) {
  uint32_t count = 0;
  while (count < leaves.size() && count < kMaxVector && leaves[count].type == ir::Type::B32 &&
         leaves[count].offset == leaves[0].offset + 4 * count) {
    ++count;
  }
  return std::max(count, 1U);
}

ir::Type stored_type(ir::Type type) { return type == ir::Type::Bool ? ir::Type::B32 : type; }

Value from_stored(ir::Builder& b, Value value, ir::Type type) {
  return type == ir::Type::Bool ? b(Op::INe, value, b.u32(0)) : value;
}

Value to_stored(ir::Builder& b, Value value) {
  return type_of(b, value) == ir::Type::Bool ? b(Op::Select, value, b.u32(1), b.u32(0)) : value;
}

uint8_t access_flags(const Origin& origin) {
  if (origin.is_volatile || origin.pointee->has_volatile_member) return ir::kVolatile;
  // NonWritable alone is not enough: programs bind one buffer as both input and output.
  if (!origin.is_non_writable) return 0;
  return origin.is_restrict ? ir::kReadOnly : ir::kNonWritable;
}

std::span<const Leaf> pointee_leaves(Context& context, const Object& pointer) {
  const Type& pointee = *pointer.origin.pointee;
  require(!pointee.is_unsized, "a run-time array cannot be moved whole");
  return leaves_of(context, pointee, layout_of(context, pointer.origin.space));
}

Value load_push_constant(Context& context, const Object& pointer, const Leaf& leaf) {
  uint64_t start = pointer.origin.reach_start;
  uint64_t size = pointer.origin.reach_size;
  if (const std::optional<uint64_t> offset = context.as_constant(pointer[1])) {
    start = static_cast<uint32_t>(*offset + leaf.offset);
    size = ir::size_in_bytes(leaf.type);
    require_within(start + size, limit::kPushConstantBytes, "bytes of push constants");
  }
  require(size != 0, "it indexes an empty array of push constants");
  static_assert(ir::argument::kPushConstants == 0);
  return access(
      context, pointer, leaf.offset,
      {.op = Op::LoadArgument, .type = stored_type(leaf.type), .immediate = start << 32 | size});
}

Value load_table(Context& context, const Object& pointer, const Leaf& leaf) {
  const std::vector<uint8_t>& data = context.shader.interface.constant_data;
  const ir::Type type = stored_type(leaf.type);
  const std::optional<uint64_t> base = context.as_constant(pointer[1]);
  if (!base) return access(context, pointer, leaf.offset, {.op = Op::LoadConstant, .type = type});
  uint64_t bits = 0;
  if (const uint64_t offset = *base + leaf.offset;
      offset + ir::size_in_bytes(type) <= data.size()) {
    std::memcpy(&bits, &data[offset], ir::size_in_bytes(type));
  }
  return context.builder.constant(type, bits);
}

Value load_built_in(Context& context, const Object& pointer, const Leaf& leaf) {
  ir::Builder& b = context.builder;
  const auto built_in = static_cast<spv::BuiltIn>(pointer.origin.number);
  const auto component = [&](uint32_t i) { return built_in_component(context, built_in, i); };
  const Value index = b(Op::UShr, b(Op::IAdd, pointer[1], b.u32(leaf.offset)), b.u32(2));
  const std::optional<uint64_t> known = context.as_constant(index);
  if (known && *known < built_in_size(built_in)) return component(*known);
  return pick(b, context.generate(built_in_size(built_in), component), index);
}

Value load_scalar(Context& context, const Object& pointer, const Leaf& leaf) {
  ir::Builder& b = context.builder;
  switch (pointer.origin.space) {
    case Space::Variable:
      return access(
          context, pointer, leaf.offset,
          {.op = Op::LoadVariable, .type = leaf.type, .immediate = pointer.origin.number});
    case Space::PushConstants:
      return from_stored(b, load_push_constant(context, pointer, leaf), leaf.type);
    case Space::Table: return from_stored(b, load_table(context, pointer, leaf), leaf.type);
    case Space::BuiltIn: return load_built_in(context, pointer, leaf);
    default: fail("its pointer does not point into memory");
  }
}

/// Takes the memory operands from `first` on, and gives the index after them.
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
  // The store that fills a table is already in the constant data.
  if (pointer.origin.space == Space::Table && context.table_contents.contains(instruction[0]))
    return;
  apply_memory_operands(instruction, 2, pointer);
  store_object(context, pointer, object, context.flow.region());
}

void translate_copy(Context& context, const Instruction& instruction) {
  Object target = pointer_operand(context, instruction[0]);
  Object source = pointer_operand(context, instruction[1]);
  require(target.origin.pointee->matches(*source.origin.pointee), "its pointees differ in type");
  const uint32_t second = apply_memory_operands(instruction, 2, target);
  apply_memory_operands(instruction, second < instruction.size() ? second : 2, source);
  store_object(context, target, load_object(context, source), context.flow.region());
}

}  // namespace

Value access(Context& context, const Object& pointer, uint32_t offset, ir::Instruction instruction,
             Scalars values) {
  ir::Builder& b = context.builder;
  std::array<Value, kMaxAddress + kMaxVector> operands;
  auto next = operands.begin();
  // A descriptor, and all but the last coordinate of a texel, come before the position.
  if (pointer.origin.space == Space::Buffer || pointer.origin.space == Space::Texel) {
    next = std::copy(pointer.scalars.begin(), pointer.scalars.end() - 1, next);
  }
  const Value position = pointer.scalars.back();
  *next++ = offset == 0 ? position : b(Op::IAdd, position, integer_like(b, position, offset));
  next = std::ranges::copy(values, next).out;
  return b.emit(instruction, {operands.begin(), next});
}

Scalars load(Context& context, const Object& pointer) {
  ir::Builder& b = context.builder;
  const std::span<const Leaf> leaves = pointee_leaves(context, pointer);
  const std::optional<AccessOps> ops = vector_ops(pointer.origin.space);
  if (!ops) {
    return context.generate(leaves.size(),
                            [&](uint32_t i) { return load_scalar(context, pointer, leaves[i]); });
  }
  const std::span<Value> scalars = context.allocate(leaves.size());
  for (uint32_t i = 0; i < leaves.size();) {
    const Leaf& leaf = leaves[i];
    const uint32_t count = vector_length(leaves.subspan(i));
    const Value loaded = access(context, pointer, leaf.offset,
                                {.op = ops->load,
                                 .type = stored_type(leaf.type),
                                 .components = static_cast<uint8_t>(count),
                                 .flags = access_flags(pointer.origin)});
    for (uint32_t component = 0; component < count; ++component) {
      scalars[i++] = count == 1 ? from_stored(b, loaded, leaf.type)
                                : b.emit(Op::Extract, leaf.type, {loaded}, component);
    }
  }
  return scalars;
}

void store(Context& context, const Object& pointer, const Object& object) {
  const std::span<const Leaf> leaves = pointee_leaves(context, pointer);
  context.writes.note(pointer.origin);
  if (pointer.origin.space == Space::Variable) {
    for (uint32_t i = 0; i < leaves.size(); ++i) {
      access(context, pointer, leaves[i].offset,
             {.op = Op::StoreVariable, .immediate = pointer.origin.number},
             object.scalars.subspan(i, 1));
    }
    return;
  }
  const std::optional<AccessOps> ops = vector_ops(pointer.origin.space);
  const uint8_t flags = access_flags(pointer.origin);
  require(ops && flags != ir::kReadOnly, "it writes to memory that is read-only");
  const Scalars values = context.generate(
      object.size(), [&](uint32_t i) { return to_stored(context.builder, object[i]); });
  for (uint32_t i = 0; i < leaves.size();) {
    const uint32_t count = vector_length(leaves.subspan(i));
    access(context, pointer, leaves[i].offset, {.op = ops->store, .flags = flags},
           values.subspan(i, count));
    i += count;
  }
}

bool translate_memory_access(Context& context, const Instruction& instruction) {
  switch (instruction.op) {
    case OpLoad: translate_load(context, instruction); return true;
    case OpStore: translate_store(context, instruction); return true;
    case OpCopyMemory: translate_copy(context, instruction); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
