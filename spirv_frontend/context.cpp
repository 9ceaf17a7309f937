#include "spirv_frontend/context.h"

#include <algorithm>

#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

constexpr size_t kFirstArenaBytes = 16 << 10;

const char* plural_of(Kind number) {
  if (number == Kind::Bool) return "Booleans";
  return number == Kind::Int ? "integers" : "floats";
}

}  // namespace

Context::Context(const Module& module, const Options& options, ir::Shader& shader)
    : module(module),
      options(options),
      shader(shader),
      builder(shader.function),
      flow(shader, builder),
      arena_(kFirstArenaBytes),
      entries_(module.instructions().size()) {}

Scalars Context::keep(std::initializer_list<Value> values) {
  return generate(values.size(), [&](uint32_t i) { return values.begin()[i]; });
}

const Type& Context::type(Id id) const {
  const Type* type = entries_[module.index_of(id)].declared_type;
  if (type == nullptr) fail("%{} is not a type declared before it", id);
  return *type;
}

const Type& Context::type(Id id, Kind number) const {
  const Type& found = type(id);
  if (!found.holds(number)) fail("its result must be made of {}", plural_of(number));
  return found;
}

void Context::define_type(Id id, const Type& type) {
  Type*& declared = entries_[module.index_of(id)].declared_type;
  if (declared == nullptr) {
    declared = &keep(type);
    return;
  }
  require(declared->element == nullptr && declared->matches(type),
          "it disagrees with an OpTypeForwardPointer");
  *declared = type;
}

Object Context::object(Id id) { return object_at(id, {block, {flow.region()}}, builder); }

Object Context::object(Id id, const Type& expected) {
  const Object found = object(id);
  if (!found.type->matches(expected)) fail("%{} has the wrong type", id);
  return found;
}

Object Context::object_at(Id id, const Place& place, ir::Builder& builder_there) {
  const uint32_t index = module.index_of(id);
  Entry& entry = entries_[index];
  if (entry.object.type == nullptr) {
    const Instruction& definition = module.instructions()[index];
    if (definition.op != spv::Op::OpVariable || index >= module.declarations().size() ||
        call_stack.empty()) {
      fail("%{} is not a value defined before it", id);
    }
    entry.object = translate_global_variable(*this, definition);
  }
  if (!dominators.encloses(entry.place.block, place.block)) {
    fail("the definition of %{} does not dominate it", id);
  }
  if (flow.dominates(entry.place.point.region, place.point.region)) return entry.object;
  return carry(entry, builder_there);
}

Object Context::carry(Entry& entry, ir::Builder& builder_there) {
  Object object = entry.object;
  if (entry.carrier == kNoVariable) {
    entry.carrier = add_variable(*object.type);
    ir::Builder at_definition = flow.builder_at(entry.place.point);
    store_variable(at_definition, entry.carrier, object);
  }
  const Scalars loaded = load_variable(builder_there, entry.carrier, *object.type);
  object.scalars = generate(object.size(), [&](uint32_t i) {
    return as_constant(entry.object[i]) ? entry.object[i] : loaded[i];
  });
  return object;
}

Object Context::numbers(Id id, Kind number, uint32_t count) {
  const Object found = object(id);
  if (!found.type->holds(number)) fail("%{} must be made of {}", id, plural_of(number));
  if (count != 0 && found.size() != count) {
    fail("%{} has {} components instead of {}", id, found.size(), count);
  }
  return found;
}

Value Context::dword(Id id) { return builder.resize(ir::Type::B32, scalar(id, Kind::Int)); }

uint64_t Context::constant(Id id) {
  const std::optional<uint64_t> value = as_constant(scalar(id, Kind::Int));
  if (!value) fail("%{} is not a constant", id);
  return *value;
}

void Context::define(Id id, const Object& object) {
  Entry& entry = entries_[module.index_of(id)];
  entry.object = object;
  entry.place = here();
  entry.carrier = kNoVariable;
}

void Context::define(const Instruction& result, Scalars scalars) {
  const Type& declared = type(result.type);
  const auto fits = [&](Value value) { return type_of(value) == declared.scalar; };
  require(scalars.size() == declared.scalars &&
              (declared.scalar == ir::Type::Void || std::ranges::all_of(scalars, fits)),
          "its result has the wrong type");
  define(result.result, {&declared, scalars});
}

uint32_t Context::add_variable(const Type& type) {
  const uint32_t size = type.size[kPacked];
  require_within(size, limit::kVariableBytes, "bytes in a Function or Private variable");
  variable_bytes_ += size;
  require_within(variable_bytes_, limit::kAllVariableBytes, "bytes in all variables");
  shader.variables.push_back({.size = align_up(std::max(size, 1U), 4)});
  return shader.variables.size() - 1;
}

void Context::store_variable(ir::Builder& at, uint32_t variable, const Object& object) {
  const std::span<const Leaf> leaves = leaves_of(*this, *object.type, kPacked);
  for (uint32_t i = 0; i < leaves.size(); ++i) {
    at.emit(Op::StoreVariable, ir::Type::Void, {at.u32(leaves[i].offset), object[i]}, variable);
  }
}

Scalars Context::load_variable(ir::Builder& at, uint32_t variable, const Type& type) {
  const std::span<const Leaf> leaves = leaves_of(*this, type, kPacked);
  return generate(leaves.size(), [&](uint32_t i) {
    return at.emit(Op::LoadVariable, leaves[i].type, {at.u32(leaves[i].offset)}, variable);
  });
}

}  // namespace genvk::spirv
