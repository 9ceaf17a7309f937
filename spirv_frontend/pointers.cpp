// Access chains, and the other instructions that compute with pointers.

#include <algorithm>

#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// All that its type says about a pointer that came from a phi, a select or memory.
Origin origin_from_type(const Context& context, const Type& pointer) {
  using enum spv::StorageClass;
  require(pointer.element != nullptr, "a pointer's type was only declared forward");
  Origin origin{.pointee = pointer.element,
                .is_volatile = context.reach.uses(spv::Decoration::Volatile) ||
                               context.reach.uses(spv::Decoration::Coherent)};
  switch (pointer.storage) {
    case Uniform:
    case StorageBuffer: origin.space = Space::Buffer; return origin;
    case Workgroup: origin.space = Space::Shared; return origin;
    case PhysicalStorageBuffer:
      // Its pointee's members say for themselves whether they are coherent.
      return {.pointee = pointer.element, .space = Space::Global};
    default: fail("a {} pointer cannot be chosen at run time", name_of(pointer.storage));
  }
}

/// Follows indices into a pointer's pointee. The constant steps are summed and added last, so that
/// neighbouring accesses share a base.
class AccessChain {
 public:
  AccessChain(Context& context, const Object& base)
      : context_(context), b_(context.builder), pointer_(base), position_(base.scalars.back()) {}

  /// OpPtrAccessChain's first index, which moves to a neighbour of the pointee.
  void step_over(Id element) {
    const Space space = origin().space;
    require(space == Space::Buffer || space == Space::Global || space == Space::Shared ||
                space == Space::Variable,
            "its pointer does not point into memory that it can step through");
    const uint32_t stride = pointer_.type->stride[layout_of(context_, space)];
    const Value index = index_operand(element);
    require(stride != 0 || context_.as_constant(index) == 0, "its pointer type has no ArrayStride");
    require(stride % origin().pointee->alignment == 0,
            "its pointer type's ArrayStride is misaligned");
    advance(index, stride);
  }

  void step_into(Id index) {
    const Type& type = *origin().pointee;
    const Layout layout = layout_of(context_, origin().space);
    if (type.kind == Kind::Struct) return step_into_member(context_.constant(index), layout);
    require(type.has_elements(), "it has more indices than its type has levels");

    const Value element = index_operand(index);
    if (origin().space == Space::PushConstants) note_reach(element, type);
    origin().pointee = type.element;
    if (origin().space == Space::Descriptors) {
      advance(element, descriptors_in(*type.element));
      pointer_ = enter_buffer(context_, b_, finish());
      position_ = pointer_.scalars.back();
    } else {
      advance(element, type.stride[layout]);
    }
  }

  Object finish() {
    position_ = b_(Op::IAdd, position_, b_.constant(context_.type_of(position_), constant_));
    constant_ = 0;
    pointer_.scalars =
        pointer_.size() == 1 ? context_.keep({position_}) : context_.keep({pointer_[0], position_});
    return pointer_;
  }

 private:
  Origin& origin() { return pointer_.origin; }

  Value index_operand(Id id) {
    return b_.resize(context_.type_of(position_), context_.scalar(id, Kind::Int), true);
  }

  void advance(Value index, uint32_t stride) {
    if (const std::optional<uint64_t> known = context_.as_constant(index)) {
      constant_ += *known * stride;
    } else {
      const Value bytes = b_(Op::IMul, index, b_.constant(context_.type_of(index), stride));
      position_ = b_(Op::IAdd, position_, bytes);
    }
  }

  void step_into_member(uint64_t index, Layout layout) {
    const std::span<const Member> members = origin().pointee->members;
    if (index >= members.size()) fail("member {} is out of range", index);
    const Member& member = members[index];
    origin().pointee = member.type;
    origin().is_volatile |= member.is_volatile;
    origin().is_non_writable |= member.is_non_writable;
    origin().is_restrict |= member.is_restrict;
    constant_ += member.offset[layout];
  }

  /// The first index that is not a constant can reach the whole array that it indexes.
  void note_reach(Value index, const Type& array) {
    const std::optional<uint64_t> base = context_.as_constant(position_);
    if (!base || context_.as_constant(index)) return;
    const uint64_t start = static_cast<uint32_t>(*base + constant_);
    require_within(start + array.size[kExplicit], limit::kPushConstantBytes,
                   "bytes of push constants");
    origin().reach_start = start;
    origin().reach_size = array.size[kExplicit];
  }

  Context& context_;
  ir::Builder& b_;
  Object pointer_;
  /// The pointer's offset or address, but for `constant_`.
  Value position_;
  uint64_t constant_ = 0;
};

void translate_access_chain(Context& context, const Instruction& instruction, bool steps_over) {
  const Object base = pointer_operand(context, instruction[0]);
  require(base.origin.space != Space::Texel, "a texel pointer cannot be indexed");
  AccessChain chain(context, base);
  if (steps_over) chain.step_over(instruction[1]);
  for (const Id index : instruction.from(steps_over ? 2 : 1)) chain.step_into(index);

  Object result = chain.finish();
  const Type& type = context.type(instruction.type);
  require(type.kind == Kind::Pointer && type.storage == base.type->storage &&
              type.element != nullptr && type.element->matches(*result.origin.pointee),
          "its result has the wrong type");
  result.type = &type;
  context.define(instruction.result, result);
}

void translate_array_length(Context& context, const Instruction& instruction) {
  ir::Builder& b = context.builder;
  const Object pointer = pointer_operand(context, instruction[0]);
  const std::span<const Member> members = pointer.origin.pointee->members;
  require(pointer.origin.space == Space::Buffer && instruction[1] < members.size() &&
              members[instruction[1]].type->kind == Kind::RuntimeArray,
          "it must name a run-time array in a buffer");
  const Member& array = members[instruction[1]];
  const Value start = b(Op::IAdd, pointer[1], b.u32(array.offset[kExplicit]));
  const Value end = b(Op::UMax, b.emit(Op::BufferSize, ir::Type::B32, {pointer[0]}), start);
  context.define(instruction,
                 b(Op::UDiv, b(Op::ISub, end, start), b.u32(array.type->stride[kExplicit])));
}

void translate_comparison(Context& context, const Instruction& instruction) {
  ir::Builder& b = context.builder;
  const Object x = pointer_operand(context, instruction[0]);
  const Object y = context.object(instruction[1], *x.type);
  if (instruction.op == OpPtrDiff) {
    const Layout layout = layout_of(context, x.origin.space);
    // Khronos's own tests leave out the ArrayStride where the elements have no padding.
    const uint32_t declared = x.type->stride[layout];
    const uint32_t stride = declared != 0 ? declared : x.origin.pointee->size[layout];
    require(stride != 0, "its pointer type has no ArrayStride");
    const Value bytes = b(Op::ISub, x.scalars.back(), y.scalars.back());
    const Value elements = b(Op::SDiv, bytes, b.constant(context.type_of(bytes), stride));
    const ir::Type type = context.type(instruction.type, Kind::Int).scalar;
    return context.define(instruction, b.resize(type, elements, true));
  }
  Value equal = b.boolean(x.origin.space != Space::Variable || x.origin.number == y.origin.number);
  for (uint32_t i = 0; i < x.size(); ++i) equal = b(Op::And, equal, b(Op::IEq, x[i], y[i]));
  context.define(instruction, instruction.op == OpPtrEqual ? equal : b(Op::Not, equal));
}

}  // namespace

Object pointer_operand(Context& context, Id id) {
  Object pointer = context.object(id);
  if (pointer.type->kind != Kind::Pointer) fail("%{} is not a pointer", id);
  if (pointer.origin.space == Space::Unknown) {
    pointer.origin = origin_from_type(context, *pointer.type);
  }
  if (layout_of(context, pointer.origin.space) == kExplicit &&
      !pointer.origin.pointee->has_explicit_layout) {
    fail("what %{} points to has a missing or misaligned Offset, ArrayStride or MatrixStride", id);
  }
  return pointer;
}

uint32_t descriptors_in(const Type& type) {
  uint64_t count = 1;
  for (const Type* level = &type; level->is_array(); level = level->element) {
    count *= std::max(level->length, 1U);
    require_within(count, limit::kDescriptorsInBinding, "descriptors in a binding");
  }
  return count;
}

Value descriptor_of(const Context& context, ir::Builder& at, Op op, Id variable, Value element) {
  const Decorations& place = context.module.decorations(variable);
  return at.emit(op, ir::Type::B32, {element}, uint64_t{place.set} << 32 | place.binding);
}

Object enter_buffer(Context& context, ir::Builder& at, Object pointer) {
  const Type& pointee = *pointer.origin.pointee;
  if (pointee.kind != Kind::Struct) return pointer;
  require(pointee.has_explicit_layout,
          "a buffer has a missing or misaligned Offset, ArrayStride or MatrixStride");
  const Value descriptor =
      descriptor_of(context, at, Op::Descriptor, pointer.origin.number, pointer[1]);
  pointer.scalars = context.keep({descriptor, at.u32(0)});
  pointer.origin.space = Space::Buffer;
  return pointer;
}

Layout layout_of(const Context& context, Space space) {
  switch (space) {
    case Space::Buffer:
    case Space::Global:
    case Space::PushConstants: return kExplicit;
    case Space::Shared: return context.shared_layout;
    default: return kPacked;
  }
}

bool translate_pointer(Context& context, const Instruction& instruction) {
  switch (instruction.op) {
    case OpAccessChain:
    case OpInBoundsAccessChain: translate_access_chain(context, instruction, false); return true;
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain: translate_access_chain(context, instruction, true); return true;
    case OpArrayLength: translate_array_length(context, instruction); return true;
    case OpPtrEqual:
    case OpPtrNotEqual:
    case OpPtrDiff: translate_comparison(context, instruction); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
