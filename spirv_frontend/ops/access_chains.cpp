// Pointer arithmetic: access chains, OpArrayLength, and the comparisons of pointers.
//
// An access chain adds to the pointer's position, which is its byte offset or its address. Constant
// steps are summed at compile time and added last, so that neighbouring accesses share one base.
// With 32-byte elements, `a[i].y` and `a[i].z` become `(base + 32 * i) + 4` and `(base + 32 * i) +
// 8`.

#include "spirv_frontend/memory/physical.h"
#include "spirv_frontend/ops/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// Applies the indices of one access chain, keeping the pointer's Origin up to date.
class AccessChain {
 public:
  AccessChain(Context& context, const Object& base)
      : context_(context), b_(context.builder), pointer_(base), position_(base.scalars.back()) {}

  /// Applies OpPtrAccessChain's Element, which moves to a neighbour of the pointee.
  void step_over(Id element) {
    const Space space = origin().space;
    if (context_.kernel != nullptr) {
      return advance(index_operand(element), origin().pointee->size[layout_of(context_, space)]);
    }
    require(is_in_buffer(space) || space == Space::Shared || space == Space::Variable,
            "its pointer does not point into memory that it can step through");
    const uint32_t stride = pointer_.type->stride[layout_of(context_, space)];
    const Value index = index_operand(element);
    require(stride != 0 || context_.as_constant(index) == 0, "its pointer type has no ArrayStride");
    require(stride % origin().pointee->alignment == 0,
            "its pointer type's ArrayStride is misaligned");
    advance(index, stride);
  }

  /// Applies one index, which selects a member or an element of the pointee.
  void step_into(Id index) {
    const Type& type = *origin().pointee;
    const Layout layout = layout_of(context_, origin().space);
    if (type.kind == Kind::Struct) return step_into_member(context_.constant(index), layout);
    require(type.has_elements(), "it has more indices than its type has levels");

    const Value element = index_operand(index);
    if (origin().space == Space::PushConstants) bound_push_range(element, type);
    origin().pointee = type.element;
    if (origin().space == Space::Descriptors) {
      // In an array of descriptors, the position counts descriptors rather than bytes.
      advance(element, descriptors_in(*type.element));
      pointer_ = resolve_buffer(context_, b_, finish());
      position_ = pointer_.scalars.back();
    } else {
      advance(element, type.stride[layout]);
    }
  }

  /// Adds the constant steps, and returns the pointer.
  Object finish() {
    move_by(b_.constant(context_.type_of(position_), constant_));
    constant_ = 0;
    return with_position(context_, pointer_, position_);
  }

 private:
  Origin& origin() { return pointer_.origin; }

  Value index_operand(Id id) {
    return b_.resize(context_.type_of(position_), context_.scalar(id, Kind::Int), true);
  }

  void move_by(Value bytes) {
    position_ = origin().space == Space::Physical ? offset_pointer(b_, position_, bytes)
                                                  : b_(Op::IAdd, position_, bytes);
  }

  void advance(Value index, uint32_t stride) {
    if (const std::optional<uint64_t> known = context_.as_constant(index)) {
      constant_ += *known * stride;
    } else {
      move_by(b_(Op::IMul, index, b_.constant(context_.type_of(index), stride)));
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

  /// At the first index that is not a constant, records that the pointer may address the whole
  /// array. Later indices stay inside that range.
  void bound_push_range(Value index, const Type& array) {
    const std::optional<uint64_t> base = context_.as_constant(position_);
    if (!base || context_.as_constant(index)) return;
    const uint64_t start = static_cast<uint32_t>(*base + constant_);
    require_within(start + array.size[kExplicit], limit::kPushConstantBytes,
                   "bytes of push constants");
    origin().push_start = start;
    origin().push_size = array.size[kExplicit];
  }

  Context& context_;
  ir::Builder& b_;
  Object pointer_;
  /// The pointer's position is `position_ + constant_`.
  Value position_;
  uint64_t constant_ = 0;
};

void translate_access_chain(Context& context, const Instruction& instruction, bool steps_over) {
  Object base = pointer_operand(context, instruction[0]);
  const Type& type = context.type(instruction.type);
  // In a constant, llvm-spirv 19 steps through bytes without casting the base to a pointer to them.
  if (base.origin.space == Space::Physical && steps_over && instruction.size() == 2 &&
      type.kind == Kind::Pointer && type.element != nullptr) {
    base.origin.pointee = type.element;
  }
  require(base.origin.space != Space::Texel, "a texel pointer cannot be indexed");
  AccessChain chain(context, base);
  if (steps_over) chain.step_over(instruction[1]);
  for (const Id index : instruction.from(steps_over ? 2 : 1)) chain.step_into(index);

  Object result = chain.finish();
  require(type.kind == Kind::Pointer && type.storage == base.type->storage &&
              type.element != nullptr && type.element->matches(*result.origin.pointee),
          "its result has the wrong type");
  result.type = &type;
  context.define(instruction.result, result);
}

/// (buffer size - array's offset) / stride, or 0 if the buffer ends before the array.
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
  // Pointers into different IR variables may have the same scalars, but are never equal.
  Value equal = b.boolean(x.origin.space != Space::Variable || x.origin.id == y.origin.id);
  for (uint32_t i = 0; i < x.size(); ++i) equal = b(Op::And, equal, b(Op::IEq, x[i], y[i]));
  context.define(instruction, instruction.op == OpPtrEqual ? equal : b(Op::Not, equal));
}

}  // namespace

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
