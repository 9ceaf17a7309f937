// Splits a load or a store of any type into the IR's accesses.
//
// The pointee is flattened into its scalars (leaves), each with a byte offset. In buffers and
// shared memory, up to four adjacent dwords go in one access: a struct of a vec3 and a float takes
// one. Every other memory is accessed one scalar at a time, by an operation of its own.

#include "spirv_frontend/memory/access.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "abi/arguments.h"
#include "spirv_frontend/math/scalar_math.h"
#include "spirv_frontend/memory/booleans.h"
#include "spirv_frontend/memory/built_ins.h"
#include "spirv_frontend/memory/kernel_built_ins.h"
#include "spirv_frontend/memory/physical.h"
#include "support/invariant.h"

namespace genvk::spirv {
namespace {

/// The dwords that one access can move.
constexpr uint32_t kMaxVector = 4;
/// The operands of the longest address: a descriptor and four coordinates.
constexpr uint32_t kMaxAddress = 5;

struct AccessOps {
  Op load;
  Op store;
};

/// The operations for a memory that is accessed in vectors of dwords. Empty for other memories.
std::optional<AccessOps> vector_ops(Space space) {
  switch (space) {
    case Space::Buffer: return AccessOps{Op::LoadBuffer, Op::StoreBuffer};
    case Space::Global: return AccessOps{Op::LoadGlobal, Op::StoreGlobal};
    case Space::Shared: return AccessOps{Op::LoadShared, Op::StoreShared};
    default: return std::nullopt;
  }
}

/// The number of leaves, from the first, that one access can move.
uint32_t vector_length(std::span<const Leaf> leaves) {
  uint32_t count = 0;
  while (count < leaves.size() && count < kMaxVector && leaves[count].type == ir::Type::B32 &&
         leaves[count].offset == leaves[0].offset + 4 * count) {
    ++count;
  }
  return std::max(count, 1U);
}

uint8_t access_flags(const Origin& origin) {
  if (origin.is_volatile || origin.pointee->has_volatile_member) return ir::kVolatile;
  // Read-only needs Restrict as well: applications bind one buffer as both input and output.
  if (!origin.is_non_writable) return 0;
  return origin.is_restrict ? ir::kReadOnly : ir::kNonWritable;
}

std::span<const Leaf> pointee_leaves(Context& context, const Object& pointer) {
  const Type& pointee = *pointer.origin.pointee;
  require(!pointee.is_unsized, "a run-time array cannot be moved whole");
  return context.leaves_of(pointee, layout_of(context, pointer.origin.space));
}

/// A LoadArgument names the range of bytes that it may read, so that only those need be pushed.
Value load_push_constant(Context& context, const Object& pointer, const Leaf& leaf) {
  uint64_t start = pointer.origin.push_start;
  uint64_t size = pointer.origin.push_size;
  if (const std::optional<uint64_t> offset = context.as_constant(pointer[1])) {
    start = static_cast<uint32_t>(*offset + leaf.offset);
    size = ir::size_in_bytes(leaf.type);
    require_within(start + size, limit::kPushConstantBytes, "bytes of push constants");
  }
  require(size != 0, "it indexes an empty array of push constants");
  static_assert(abi::argument::kPushConstants == 0);
  return access(
      context, pointer, leaf.offset,
      {.op = Op::LoadArgument, .type = stored_type(leaf.type), .immediate = start << 32 | size});
}

/// Loads from the constant data. At a constant offset, the result is a constant: 0 if out of range.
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

/// A built-in has no memory, so a run-time index selects among its components.
Value load_built_in(Context& context, const Object& pointer, const Leaf& leaf) {
  ir::Builder& b = context.builder;
  const auto built_in = static_cast<spv::BuiltIn>(pointer.origin.id);
  const bool is_kernel = context.kernel != nullptr;
  const uint32_t size = is_kernel ? kernel_built_in_size(built_in) : built_in_size(built_in);
  const auto component = [&](uint32_t i) {
    return is_kernel ? b.resize(leaf.type, kernel_built_in(context, built_in, i))
                     : built_in_component(context, built_in, i);
  };
  const Value index = b(Op::UShr, b(Op::IAdd, pointer[1], b.u32(leaf.offset)),
                        b.u32(std::countr_zero(ir::size_in_bytes(leaf.type))));
  const std::optional<uint64_t> known = context.as_constant(index);
  if (known && *known < size) return component(*known);
  return pick(b, context.generate(size, component), index);
}

Value load_scalar(Context& context, const Object& pointer, const Leaf& leaf) {
  ir::Builder& b = context.builder;
  switch (pointer.origin.space) {
    case Space::Variable:
      return access(context, pointer, leaf.offset,
                    {.op = Op::LoadVariable, .type = leaf.type, .immediate = pointer.origin.id});
    case Space::PushConstants:
      return from_stored(b, load_push_constant(context, pointer, leaf), leaf.type);
    case Space::Table: return from_stored(b, load_table(context, pointer, leaf), leaf.type);
    case Space::BuiltIn: return load_built_in(context, pointer, leaf);
    default: fail("its pointer does not point into memory");
  }
}

}  // namespace

Value access(Context& context, const Object& pointer, uint32_t offset, ir::Instruction instruction,
             Scalars values) {
  ir::Builder& b = context.builder;
  invariant(pointer.size() <= kMaxAddress && values.size() <= kMaxVector, "an access fits");
  std::array<Value, kMaxAddress + kMaxVector> operands;
  auto next = operands.begin();
  // Only buffers and texels have operands before the position: a descriptor, and coordinates.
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
  if (pointer.origin.space == Space::Physical) return load_physical(context, pointer, leaves);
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
  if (pointer.origin.space == Space::Physical) {
    return store_physical(context, pointer, leaves, object.scalars);
  }
  context.writes.note(pointer.origin);
  if (pointer.origin.space == Space::Variable) {
    for (uint32_t i = 0; i < leaves.size(); ++i) {
      access(context, pointer, leaves[i].offset,
             {.op = Op::StoreVariable, .immediate = pointer.origin.id},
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

}  // namespace genvk::spirv
