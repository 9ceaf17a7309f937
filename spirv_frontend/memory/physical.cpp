// Loads, stores and copies through the pointers of a Kernel module.
//
// The IR's accesses must be aligned, and C's need not be. So what is known of a pointer's alignment
// decides how each scalar moves:
//
//   an int in a packed struct       four bytes
//   a uchar4 at a multiple of 4     one dword, unless it may be private
//   a float4                        four dwords, which combine_accesses joins into one message

#include "spirv_frontend/memory/physical.h"

#include <algorithm>
#include <array>
#include <bit>

#include "gen_ir/core/pointers.h"
#include "spirv_frontend/context/kernel_state.h"
#include "spirv_frontend/memory/booleans.h"

namespace genvk::spirv {
namespace {

/// A copy of up to this many scalars has no loop, so that its offsets are constants.
constexpr uint32_t kMaxUnrolledScalars = 256;
/// A copy loads this many scalars before it stores them.
constexpr uint32_t kScalarsAtOnce = 16;

ir::Type type_of_size(uint32_t bytes) {
  return bytes == 1 ? ir::Type::B8 : bytes == 2 ? ir::Type::B16 : ir::Type::B32;
}

class Accessor {
 public:
  Accessor(Context& context, const Object& pointer)
      : b_(context.builder), pointer_(pointer[0]), origin_(pointer.origin) {}

  /// How many of the first leaves, each under a dword, one aligned access moves.
  uint32_t leaves_in_unit(std::span<const Leaf> leaves) const {
    const uint32_t size = ir::size_in_bytes(leaves[0].type);
    if (size >= 4 || (origin_.pointer_spaces & ir::kPrivateSpace) != 0) return 1;
    const uint32_t most = std::min<uint32_t>(alignment(leaves[0].offset), 4) / size;
    uint32_t count = 1;
    while (count < most && count < leaves.size() && leaves[count].type == leaves[0].type &&
           leaves[count].offset == leaves[0].offset + count * size) {
      ++count;
    }
    return std::bit_floor(count);
  }

  /// Both of these recurse on the halves of a scalar that is not aligned.
  Value load(ir::Type type, uint32_t offset) {
    const uint32_t size = ir::size_in_bytes(type);
    if (alignment(offset) >= size) return emit(Op::LoadPointer, type, offset, {});
    const std::array halves{load(type_of_size(size / 2), offset),
                            load(type_of_size(size / 2), offset + size / 2)};
    return pack(b_, halves, type);
  }

  void store(Value value, uint32_t offset) {
    const uint32_t size = ir::size_in_bytes(type_of(b_, value));
    if (alignment(offset) >= size) {
      emit(Op::StorePointer, ir::Type::Void, offset, value);
      return;
    }
    for (const uint32_t half : {0, 1}) {
      store(b_.unpack(type_of_size(size / 2), value, half), offset + half * size / 2);
    }
  }

 private:
  uint32_t alignment(uint32_t offset) const { return alignment_at(origin_.alignment, offset); }

  Value emit(Op op, ir::Type type, uint32_t offset, Value stored) {
    const std::array operands{offset_pointer(b_, pointer_, b_.u32(offset)), stored};
    return b_.emit({.op = op,
                    .type = type,
                    .flags = origin_.is_volatile ? uint8_t{ir::kVolatile} : uint8_t{0},
                    .immediate = ir::PointerAccess{.spaces = origin_.pointer_spaces}.immediate()},
                   std::span(operands).first(stored ? 2 : 1));
  }

  ir::Builder& b_;
  Value pointer_;
  const Origin& origin_;
};

/// The pointer, moved by `bytes`, which are a multiple of `multiple`.
Object moved(Context& context, Object pointer, Value bytes, uint32_t multiple) {
  pointer.origin.alignment = alignment_at(pointer.origin.alignment, multiple);
  return with_position(context, pointer, offset_pointer(context.builder, pointer[0], bytes));
}

/// A pointer to element `first` of an array of scalars, and the leaves of `count` elements there.
std::pair<Object, std::span<const Leaf>> elements_at(Context& context, Id id, Value first,
                                                     uint32_t count, uint32_t alignment) {
  ir::Builder& b = context.builder;
  Object pointer = pointer_operand(context, id);
  const Type& element = *pointer.origin.pointee;
  if (pointer.origin.space != Space::Physical ||
      (element.kind != Kind::Int && element.kind != Kind::Float)) {
    fail("%{} must point to integers or floats", id);
  }
  const uint32_t size = element.size[kExplicit];
  const Value index = b.resize(context.type_of(pointer[0]), first);
  pointer = moved(context, pointer, b(Op::IMul, index, integer_like(b, index, size)), size);
  pointer.origin.alignment = alignment_at(0, alignment != 0 ? alignment : size);
  const std::span<Leaf> leaves = context.allocate<Leaf>(count);
  for (uint32_t i = 0; i < count; ++i) leaves[i] = {i * size, element.scalar};
  return {pointer, leaves};
}

/// Appends the fewest aligned leaves, of up to a dword each, that cover the bytes up to `end`.
void cover(std::vector<Leaf>& leaves, uint32_t offset, uint32_t end) {
  while (offset < end) {
    const uint32_t size = std::min<uint32_t>(alignment_at(4, offset), std::bit_floor(end - offset));
    leaves.push_back({offset, type_of_size(size)});
    offset += size;
  }
}

/// The leaves of a copy. A union's members may lie in the padding of its type, so that is included.
std::vector<Leaf> leaves_to_copy(Context& context, uint32_t bytes, const Type* shape) {
  std::vector<Leaf> leaves;
  uint32_t end = 0;
  if (shape != nullptr && shape->scalars <= kMaxUnrolledScalars) {
    for (const Leaf& leaf : context.leaves_of(*shape, kExplicit)) {
      cover(leaves, end, leaf.offset);
      leaves.push_back({leaf.offset, stored_type(leaf.type)});
      end = leaf.offset + ir::size_in_bytes(leaf.type);
    }
  }
  cover(leaves, end, bytes);
  return leaves;
}

void copy_leaves(Context& context, const Object& target, const Object& source,
                 std::span<const Leaf> leaves) {
  while (!leaves.empty()) {
    const auto some = leaves.first(std::min<size_t>(leaves.size(), kScalarsAtOnce));
    store_physical(context, target, some, load_physical(context, source, some));
    leaves = leaves.subspan(some.size());
  }
}

/// Copies the bytes from `start` up to `end` by a loop, `step` of them at a time.
void copy_in_loop(Context& context, const Object& target, const Object& source, Value start,
                  Value end, uint32_t step) {
  ir::Builder& b = context.builder;
  b.emit(Op::Loop, ir::Type::Void);
  const Value done = b.emit(Op::Phi, ir::Type::B32, {start, Value{}});
  b.emit(Op::BreakIf, ir::Type::Void, {b(Op::UGe, done, end)});
  const Object to = moved(context, target, done, step);
  copy_leaves(context, to, moved(context, source, done, step),
              leaves_to_copy(context, step, nullptr));
  b.function().set_operand(done, 1, b(Op::IAdd, done, b.u32(step)));
  b.emit(Op::EndLoop, ir::Type::Void);
}

}  // namespace

Value offset_pointer(ir::Builder& b, Value pointer, Value bytes) {
  const ir::Function& function = b.function();
  bytes = b.resize(function.type(pointer), bytes, true);
  // The sum of two constants is folded, which a constant that is a pointer needs.
  const bool folds = function.is_constant(bytes, 0) ||
                     (function.is_constant(bytes) && function.is_constant(pointer));
  return b(folds ? Op::IAdd : Op::PointerAdd, pointer, bytes);
}

Scalars load_physical(Context& context, const Object& pointer, std::span<const Leaf> leaves) {
  ir::Builder& b = context.builder;
  Accessor memory(context, pointer);
  const std::span<Value> scalars = context.allocate(leaves.size());
  for (uint32_t i = 0; i < leaves.size();) {
    const Leaf& leaf = leaves[i];
    const uint32_t count = memory.leaves_in_unit(leaves.subspan(i));
    if (count == 1) {
      scalars[i++] = from_stored(b, memory.load(stored_type(leaf.type), leaf.offset), leaf.type);
      continue;
    }
    const Value unit = memory.load(type_of_size(count * ir::size_in_bytes(leaf.type)), leaf.offset);
    for (uint32_t part = 0; part < count; ++part) scalars[i++] = b.unpack(leaf.type, unit, part);
  }
  return scalars;
}

void store_physical(Context& context, const Object& pointer, std::span<const Leaf> leaves,
                    Scalars values) {
  ir::Builder& b = context.builder;
  require(values.size() == leaves.size(), "it stores a value of the wrong type");
  context.writes.note(pointer.origin);
  Accessor memory(context, pointer);
  for (uint32_t i = 0; i < leaves.size();) {
    const Leaf& leaf = leaves[i];
    const uint32_t count = memory.leaves_in_unit(leaves.subspan(i));
    const ir::Type unit = type_of_size(count * ir::size_in_bytes(leaf.type));
    memory.store(count == 1 ? to_stored(b, values[i]) : pack(b, values.subspan(i, count), unit),
                 leaf.offset);
    i += count;
  }
}

Scalars load_elements(Context& context, Id pointer, Value first, uint32_t count,
                      uint32_t alignment) {
  const auto [start, leaves] = elements_at(context, pointer, first, count, alignment);
  return load_physical(context, start, leaves);
}

void store_elements(Context& context, Id pointer, Value first, Scalars values, uint32_t alignment) {
  const auto [start, leaves] = elements_at(context, pointer, first, values.size(), alignment);
  for (const Value value : values) {
    require(context.type_of(value) == leaves[0].type, "it stores a value of the wrong type");
  }
  store_physical(context, start, leaves, values);
}

void copy_bytes(Context& context, const Object& target, const Object& source, Value bytes,
                const Type* shape) {
  constexpr uint32_t kStep = 16;
  ir::Builder& b = context.builder;
  const Value size = b.resize(ir::Type::B32, bytes);
  const std::optional<uint64_t> known = context.as_constant(size);
  if (known && *known <= 4 * kMaxUnrolledScalars) {
    return copy_leaves(context, target, source, leaves_to_copy(context, *known, shape));
  }
  const Value looped = b(Op::And, size, b.u32(-kStep));
  copy_in_loop(context, target, source, b.u32(0), looped, kStep);
  if (!known) return copy_in_loop(context, target, source, looped, size, 1);
  const Object rest = moved(context, target, looped, kStep);
  copy_leaves(context, rest, moved(context, source, looped, kStep),
              leaves_to_copy(context, *known % kStep, nullptr));
}

uint8_t pointer_spaces_of(spv::StorageClass storage) {
  using enum spv::StorageClass;
  switch (storage) {
    case Function: return ir::kPrivateSpace;
    case Workgroup: return ir::kLocalSpace;
    case CrossWorkgroup: return ir::kGlobalSpace;
    case UniformConstant: return ir::kConstantSpace;
    case Generic: return ir::kPrivateSpace | ir::kLocalSpace | ir::kGlobalSpace;
    default: fail("storage class {} is not supported in a kernel", name_of(storage));
  }
}

Value add_private_memory(Context& context, uint32_t bytes, uint32_t alignment) {
  ir::Builder& b = context.builder;
  require_within(std::max(bytes, alignment), limit::kVariableBytes, "bytes in a private variable");
  std::vector<ir::Region>& regions = context.shader.regions;
  // A region is aligned as its size allows.
  regions.push_back({.size = align_up(std::max(bytes, 1U), std::max(alignment, 1U))});
  const Value address = b.emit(Op::Address, context.kernel->pointer_type, {}, regions.size() - 1);
  if (context.flow.loop_around(context.flow.region())) {
    const ir::PointerAccess discard{.spaces = ir::kPrivateSpace, .is_discard = true};
    b.emit(Op::StorePointer, ir::Type::Void, {address, b.function().undef(ir::Type::B32)},
           discard.immediate());
  }
  return address;
}

}  // namespace genvk::spirv
