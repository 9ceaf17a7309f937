#include "spirv_frontend/context.h"

#include <algorithm>

#include "gen_ir/discard.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

constexpr size_t kFirstArenaBytes = 16 << 10;

const char* plural_of(Kind number) {
  if (number == Kind::Bool) return "Booleans";
  return number == Kind::Int ? "integers" : "floats";
}

}  // namespace

uint64_t WriteClock::latest(const Origin& origin) const {
  if (origin.space != Space::Variable) return origin.space == Space::Shared ? shared_ : buffers_;
  return origin.number < variables_.size() ? variables_[origin.number] : 0;
}

void WriteClock::note(const Origin& origin) {
  if (origin.space != Space::Variable) {
    (origin.space == Space::Shared ? shared_ : buffers_) = ++now_;
    return;
  }
  if (origin.number >= variables_.size()) variables_.resize(2 * origin.number + 1);
  variables_[origin.number] = ++now_;
}

Context::Context(const Module& module, const Reach& reach, const Options& options,
                 ir::Shader& shader)
    : module(module),
      reach(reach),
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

Object Context::value(Id id) { return object_at(id, {block, {flow.region()}}, builder); }

Object Context::value(Id id, const Type& expected) {
  const Object found = value(id);
  if (!found.type->matches(expected)) fail("%{} has the wrong type", id);
  return found;
}

Object Context::object(Id id) {
  const Object found = value(id);
  if (found.memory != nullptr) fail("%{} has the wrong type", id);
  return found;
}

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
  if (entry.object.memory != nullptr ||
      flow.dominates(entry.place.point.region, place.point.region)) {
    return entry.object;
  }
  return carry(entry, builder_there);
}

Object Context::carry(Entry& entry, ir::Builder& builder_there) {
  Object object = entry.object;
  const ir::Function& function = shader.function;
  if (std::ranges::all_of(object.scalars, [&](Value v) { return function.is_literal(v); })) {
    spend(object.size() / 16);
    return object;
  }
  const std::span<const Leaf> leaves = leaves_of(*this, *object.type, kPacked);
  if (entry.carrier == kNoVariable) {
    entry.carrier = add_local_variable(*object.type, entry.place.point.region);
    ir::Builder at = flow.builder_at(entry.place.point);
    for (uint32_t i = 0; i < object.size(); ++i) {
      if (function.is_literal(object[i])) continue;
      at.emit(Op::StoreVariable, ir::Type::Void, {at.u32(leaves[i].offset), object[i]},
              entry.carrier);
    }
  }
  object.scalars = generate(object.size(), [&](uint32_t i) {
    if (function.is_literal(entry.object[i])) return entry.object[i];
    return builder_there.emit(Op::LoadVariable, leaves[i].type,
                              {builder_there.u32(leaves[i].offset)}, entry.carrier);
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

void Context::define(Id id, const Object& object, Structurizer::Point point) {
  Entry& entry = entries_[module.index_of(id)];
  entry.object = object;
  entry.place = {block, point};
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
  shader.variables.push_back({.size = align_up(std::max(size, 1U), 4)});
  return shader.variables.size() - 1;
}

uint32_t Context::add_local_variable(const Type& type, Structurizer::Region region) {
  const uint32_t variable = add_variable(type);
  // Without the discard, a variable that is written under a condition is live around the loop.
  if (const Value loop = flow.loop_around(region)) discards_.emplace_back(loop, variable);
  return variable;
}

Value Context::add_placeholder() {
  return placeholders_.emplace_back(builder.emit(Op::Keep, ir::Type::Void));
}

void Context::finish() {
  for (const Value placeholder : placeholders_) shader.function.erase(placeholder);
  for (const auto& [loop, variable] : discards_) {
    ir::Builder at = flow.builder_at({.after = loop});
    ir::discard_variable(at, variable);
  }
}

}  // namespace genvk::spirv
