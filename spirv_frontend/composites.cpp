// Instructions that only rearrange scalars.

#include <algorithm>

#include "spirv_frontend/handlers.h"
#include "spirv_frontend/scalar_math.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t kUndefinedComponent = 0xffffffff;

struct Part {
  const Type* type = nullptr;
  uint32_t first_scalar = 0;
};

Part find_part(const Type& composite, std::span<const uint32_t> indices) {
  Part part{&composite};
  for (const uint32_t index : indices) {
    const Type& type = *part.type;
    if (index >= type.length) fail("index {} is out of range", index);
    if (type.kind == Kind::Struct) {
      part = {type.members[index].type, part.first_scalar + type.members[index].first_scalar};
    } else {
      part = {type.element, part.first_scalar + index * type.element->scalars};
    }
  }
  return part;
}

void extract(Context& context, const Instruction& instruction) {
  const Object composite = context.object(instruction[0]);
  const Part part = find_part(*composite.type, instruction.from(1));
  require(part.type->matches(context.type(instruction.type)), "its result has the wrong type");
  // An element of an array of images or samplers stays with its descriptor.
  context.define(
      instruction.result,
      {&context.type(instruction.type),
       composite.scalars.subspan(part.first_scalar, part.type->scalars), composite.origin});
}

void insert(Context& context, const Instruction& instruction) {
  const Object composite = context.object(instruction[1], context.type(instruction.type));
  const Part part = find_part(*composite.type, instruction.from(2));
  const Object object = context.object(instruction[0], *part.type);
  context.define_each(instruction, [&](uint32_t i) {
    return i - part.first_scalar < object.size() ? object[i - part.first_scalar] : composite[i];
  });
}

Object vector_operand(Context& context, Id id, Kind number) {
  const Object vector = context.numbers(id, number);
  if (vector.type->kind != Kind::Vector) fail("%{} is not a vector", id);
  return vector;
}

void shuffle(Context& context, const Instruction& instruction) {
  const Type& type = context.type(instruction.type);
  require(type.kind == Kind::Vector, "its result is not a vector");
  const Object first = vector_operand(context, instruction[0], type.number);
  const Object second = vector_operand(context, instruction[1], type.number);
  context.define_each(instruction, [&](uint32_t i) {
    const uint32_t index = instruction[2 + i];
    if (index == kUndefinedComponent) return context.shader.function.undef(type.scalar);
    if (index >= first.size() + second.size()) fail("component {} is out of range", index);
    return index < first.size() ? first[index] : second[index - first.size()];
  });
}

void extract_dynamic(Context& context, const Instruction& instruction) {
  const Object vector =
      vector_operand(context, instruction[0], context.type(instruction.type).kind);
  context.define(instruction, pick(context.builder, vector.scalars, context.dword(instruction[1])));
}

void insert_dynamic(Context& context, const Instruction& instruction) {
  ir::Builder& b = context.builder;
  const Type& type = context.type(instruction.type);
  require(type.kind == Kind::Vector, "its result is not a vector");
  const Object vector = context.object(instruction[0], type);
  const Value component = context.object(instruction[1], *type.element)[0];
  const Value index = context.dword(instruction[2]);
  context.define_each(instruction, [&](uint32_t i) {
    return b(Op::Select, b(Op::IEq, index, b.u32(i)), component, vector[i]);
  });
}

void select(Context& context, const Instruction& instruction) {
  const Type& type = context.type(instruction.type);
  const Object condition = context.numbers(instruction[0], Kind::Bool);
  require(condition.size() == 1 || (type.kind == Kind::Vector && condition.size() == type.length),
          "its condition has the wrong number of components");
  const Object if_true = context.object(instruction[1], type);
  const Object if_false = context.object(instruction[2], type);
  context.define_each(instruction, [&](uint32_t i) {
    return context.builder(Op::Select, condition[i % condition.size()], if_true[i], if_false[i]);
  });
}

void copy(Context& context, const Instruction& instruction) {
  const Type& type = context.type(instruction.type);
  Object object = context.value(instruction[0]);
  // A texel pointer keeps a type of its own, which counts its coordinates.
  const bool is_texel = object.origin.space == Space::Texel;
  const bool fits = is_texel ? type.kind == Kind::Pointer && type.element != nullptr &&
                                   type.element->matches(*object.origin.pointee)
                             : type.matches(*object.type);
  if (!fits) fail("%{} has the wrong type", instruction[0]);
  if (!is_texel) object.type = &type;
  context.define(instruction.result, object);
}

}  // namespace

Scalars construct(Context& context, const Type& type, std::span<const Id> constituents) {
  require(type.kind == Kind::Struct || type.has_elements(), "its type is not a composite");
  require(type.kind == Kind::Vector || constituents.size() == type.length,
          "the number of constituents is wrong");
  const std::span<Value> scalars = context.allocate(type.scalars);
  uint32_t filled = 0;
  for (uint32_t i = 0; i < constituents.size(); ++i) {
    const Object part =
        type.kind == Kind::Vector
            ? context.numbers(constituents[i], type.number)
            : context.object(constituents[i],
                             type.kind == Kind::Struct ? *type.members[i].type : *type.element);
    require(filled + part.size() <= scalars.size(), "it has too many components");
    std::ranges::copy(part.scalars, scalars.begin() + filled);
    filled += part.size();
  }
  require(filled == scalars.size(), "it has too few components");
  return scalars;
}

bool translate_composite(Context& context, const Instruction& in) {
  switch (in.op) {
    case OpCompositeConstruct:
      context.define(in, construct(context, context.type(in.type), in.operands));
      return true;
    case OpUndef: context.define(in, undefined_value(context, context.type(in.type))); return true;
    case OpCompositeExtract: extract(context, in); return true;
    case OpCompositeInsert: insert(context, in); return true;
    case OpVectorShuffle: shuffle(context, in); return true;
    case OpVectorExtractDynamic: extract_dynamic(context, in); return true;
    case OpVectorInsertDynamic: insert_dynamic(context, in); return true;
    case OpSelect: select(context, in); return true;
    case OpCopyObject:
    case OpCopyLogical:
    case OpExpectKHR: copy(context, in); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
