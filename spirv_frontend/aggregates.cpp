// A large value is not split into scalars. Its OpLoad only notes the pointer and leaves an anchor
// in the IR, and each use reads what it needs: a store copies by a loop, an extract loads one part.
//
// That is right only while the memory still holds the value. Blocks are translated in topological
// order, so a write that can run between the load and a use has been seen by then, unless a loop
// begins between them. If one has, or a loop does, the use goes back to the anchor, and there loads
// its part or takes a snapshot into a temporary variable:
//
//   %v = OpLoad %a             temporary = a        (made when the last line is reached)
//   OpStore %a %w              a = w
//   OpStore %b %v              b = temporary
//
// A value that is put together from large parts lives in a temporary from the start.

#include "spirv_frontend/aggregates.h"

#include <algorithm>
#include <memory>

#include "gen_ir/discard.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using Region = Structurizer::Region;

/// Extracts may hold this many scalars of a value in registers. The rest come from a snapshot.
constexpr uint32_t kMostEarlyScalars = 32;
/// Inserting into a list of scalars copies the list, so a longer one moves to memory.
constexpr uint32_t kLongestEditedList = 1024;
/// Past this size, SPIR-V's promise that two bindings do not overlap is taken at its word.
constexpr uint32_t kMostGuardedBytes = 16 << 10;

/// Sends the context's instructions elsewhere for as long as it lives.
class Detour {
 public:
  Detour(Context& context, const ir::Builder& at) : builder_(context.builder), saved_(builder_) {
    std::construct_at(&builder_, ir::Builder(at));
  }
  Detour(Context& context, Value before)
      : Detour(context, ir::Builder(context.shader.function, before)) {}
  Detour(const Detour&) = delete;
  Detour& operator=(const Detour&) = delete;
  ~Detour() { std::construct_at(&builder_, saved_); }

 private:
  ir::Builder& builder_;
  ir::Builder saved_;
};

Object pointer_into(Context& context, Space space, uint32_t number, uint32_t offset,
                    const Type& type) {
  return {nullptr,
          context.keep({context.builder.u32(0), context.builder.u32(offset)}),
          {.pointee = &type, .space = space, .number = number}};
}

Object add_temporary(Context& context, const Type& type) {
  const uint32_t variable = context.add_variable(type);
  ir::discard_variable(context.builder, variable);
  return pointer_into(context, Space::Variable, variable, 0, type);
}

Object value_in(Context& context, const MemoryValue& memory) {
  return {.type = memory.pointer.origin.pointee,
          .memory = &(context.allocate<MemoryValue>(1)[0] = memory)};
}

Object snapshot_of(Context& context, const Object& pointer) {
  const Object temporary = add_temporary(context, *pointer.origin.pointee);
  copy_memory(context, temporary, pointer);
  return temporary;
}

/// Whether code in `region`, made at this point of the translation, finds the value in its memory.
bool is_intact(const Context& context, const MemoryValue& memory, Region region) {
  if (!memory.anchor) return true;
  if (!context.flow.dominates(memory.region, region)) return false;
  const Origin& origin = memory.pointer.origin;
  if (origin.space == Space::Table || (origin.is_non_writable && origin.is_restrict)) return true;
  return context.flow.loop_around(memory.region) == context.flow.loop_around(region) &&
         context.writes.latest(origin) <= memory.time;
}

void move_to_snapshot(Context& context, MemoryValue& memory) {
  const Detour detour(context, memory.anchor);
  memory = {snapshot_of(context, memory.pointer)};
}

enum class Overlap : uint8_t {
  /// They are the same or disjoint, as two objects of one type in one variable are.
  NoneOrExact,
  /// They have one layout and comparable addresses, so one order of copying is safe.
  Ordered,
  Unknown,
};

Overlap overlap_of(const Context& context, const Object& target, const Object& source) {
  const Origin& to = target.origin;
  const Origin& from = source.origin;
  const auto is_in_buffer = [](const Origin& origin) {
    return origin.space == Space::Buffer || origin.space == Space::Global;
  };
  const bool has_one_layout = to.pointee == from.pointee;
  if (to.space == Space::Shared && from.space == Space::Shared &&
      context.shared_layout == kExplicit) {
    return has_one_layout ? Overlap::Ordered : Overlap::Unknown;
  }
  if (!is_in_buffer(to) || !is_in_buffer(from)) return Overlap::NoneOrExact;
  // Programs bind one buffer twice without saying Aliased, which GLSL has no word for.
  const bool is_guarded =
      !context.shader.has_distinct_bindings || to.pointee->size[kPacked] <= kMostGuardedBytes;
  if (to.space != from.space) return is_guarded ? Overlap::Unknown : Overlap::NoneOrExact;
  if (to.space == Space::Global) return has_one_layout ? Overlap::Ordered : Overlap::Unknown;
  if (to.number == 0 || from.number == 0) return Overlap::Unknown;
  const bool is_one_buffer = to.number == from.number && target[0] == source[0];
  if (is_one_buffer || (to.number != from.number && (to.is_restrict || from.is_restrict))) {
    return Overlap::NoneOrExact;
  }
  if (is_guarded) return Overlap::Unknown;
  return has_one_layout ? Overlap::Ordered : Overlap::NoneOrExact;
}

void branch(ir::Builder& b, Value condition, const auto& if_true, const auto& if_false) {
  b.emit(Op::If, ir::Type::Void, {condition});
  if_true();
  b.emit(Op::Else, ir::Type::Void);
  if_false();
  b.emit(Op::EndIf, ir::Type::Void);
}

void copy_as_if_at_once(Context& context, const Object& target, const Object& source) {
  switch (overlap_of(context, target, source)) {
    case Overlap::NoneOrExact: return copy_memory(context, target, source);
    case Overlap::Unknown: return copy_memory(context, target, snapshot_of(context, source));
    case Overlap::Ordered:
      branch(
          context.builder, context.builder(Op::ULt, source.scalars.back(), target.scalars.back()),
          [&] { copy_memory(context, target, source, true); },
          [&] { copy_memory(context, target, source, false); });
  }
}

/// Stores a large list of scalars. Literals come from a table or a fill, and need no code each.
void store_list(Context& context, const Object& target, const Object& list) {
  const ir::Function& function = context.shader.function;
  const auto all_are = [&](const auto& test) { return std::ranges::all_of(list.scalars, test); };
  const auto is_undefined = [&](Value value) { return function.op(value) == Op::Undef; };
  context.spend(list.size() / 16);
  if (all_are(is_undefined)) return;
  if (all_are([&](Value value) { return is_undefined(value) || function.is_constant(value, 0); })) {
    copy_memory(context, target, std::nullopt);
  } else if (all_are([&](Value value) { return function.is_literal(value); })) {
    const uint32_t offset = place_table(context, list);
    copy_memory(context, target, pointer_into(context, Space::Table, 0, offset, *list.type));
  } else {
    store(context, target, list);
  }
}

/// Whether a store through `target` replaces a whole variable with something from outside it.
bool replaces_variable(const Context& context, const Origin& target, const Object& object) {
  if (target.space != Space::Variable) return false;
  const Origin source = object.memory != nullptr ? object.memory->pointer.origin : Origin{};
  return (source.space != Space::Variable || source.number != target.number) &&
         target.pointee->size[kPacked] == context.shader.variables[target.number].size;
}

Object pointer_by_indices(Context& context, Object pointer, std::span<const uint32_t> indices) {
  const Layout layout = layout_of(context, pointer.origin.space);
  const Type* type = pointer.origin.pointee;
  uint32_t bytes = 0;
  for (const uint32_t index : indices) {
    if (index >= type->length) fail("index {} is out of range", index);
    const bool is_struct = type->kind == Kind::Struct;
    bytes += is_struct ? type->members[index].offset[layout] : index * type->stride[layout];
    type = is_struct ? type->members[index].type : type->element;
  }
  return pointer_to_part(context, pointer, *type, context.builder.u32(bytes));
}

void extract(Context& context, const Instruction& instruction, MemoryValue& whole) {
  const Type& type = context.type(instruction.type);
  const auto find_part = [&] {
    const Object part = pointer_by_indices(context, whole.pointer, instruction.from(1));
    require(part.origin.pointee->matches(type), "its result has the wrong type");
    return part;
  };
  if (is_large(type)) {
    const Detour detour(context, whole.anchor);  // Without an anchor, the pointer is a constant.
    return context.define(instruction.result,
                          value_in(context, {find_part(), whole.anchor, whole.region, whole.time}));
  }
  if (!is_intact(context, whole, context.flow.region())) {
    whole.early_scalars += type.scalars;
    if (whole.early_scalars <= kMostEarlyScalars) {
      const Detour detour(context, whole.anchor);
      return context.define(instruction.result, {&type, load(context, find_part())},
                            {whole.region, whole.anchor});
    }
    move_to_snapshot(context, whole);
  }
  context.define(instruction, load(context, find_part()));
}

/// Whether the composite is a temporary that nothing else reads, so that it can change in place.
bool is_last_use(const Context& context, Id composite) {
  const spv::Op op = context.module.definition(composite).op;
  return (op == OpCompositeInsert || op == OpCompositeConstruct) &&
         context.reach.has_one_use(composite) && context.is_defined_in_this_block(composite);
}

void insert(Context& context, const Instruction& instruction, const Object& composite) {
  const Region region = context.flow.region();
  const bool in_place = composite.memory != nullptr && is_last_use(context, instruction[1]);
  const Object whole =
      in_place ? composite.memory->pointer : add_temporary(context, *composite.type);
  if (!in_place) store_object(context, whole, composite, region);
  const Object part = pointer_by_indices(context, whole, instruction.from(2));
  store_object(context, part, context.value(instruction[0], *part.origin.pointee), region);
  context.define(instruction.result, value_in(context, {whole}));
}

void construct_in_memory(Context& context, const Instruction& instruction, const Type& type) {
  require(instruction.size() == type.length, "the number of constituents is wrong");
  const Object whole = add_temporary(context, type);
  for (uint32_t i = 0; i < type.length; ++i) {
    const Object part = pointer_by_indices(context, whole, {&i, 1});
    store_object(context, part, context.value(instruction[i], *part.origin.pointee),
                 context.flow.region());
  }
  context.define(instruction.result, value_in(context, {whole}));
}

void select(Context& context, const Instruction& instruction, const Type& type) {
  const Value condition = context.scalar(instruction[0], Kind::Bool);
  const Object if_true = context.value(instruction[1], type);
  const Object if_false = context.value(instruction[2], type);
  const Object chosen = add_temporary(context, type);
  branch(
      context.builder, condition,
      [&] { store_object(context, chosen, if_true, context.flow.region()); },
      [&] { store_object(context, chosen, if_false, context.flow.region()); });
  context.define(instruction.result, value_in(context, {chosen}));
}

bool has_large_part(const Type& type) {
  return type.is_array() ? is_large(*type.element)
                         : std::ranges::any_of(type.members, [](const Member& member) {
                             return is_large(*member.type);
                           });
}

}  // namespace

Object load_object(Context& context, const Object& pointer) {
  const Origin& origin = pointer.origin;
  const Type& type = *origin.pointee;
  // Push constants are few, and in registers already.
  if (!is_large(type) || origin.space == Space::PushConstants) {
    return {&type, load(context, pointer)};
  }
  require(!type.is_unsized, "a run-time array cannot be moved whole");
  require_within(type.scalars, limit::kScalarsInValue, "scalars in one value");
  return value_in(
      context, {pointer, context.add_placeholder(), context.flow.region(), context.writes.now()});
}

void store_object(Context& context, const Object& pointer, const Object& object, Region region) {
  if (!is_large(*object.type)) return store(context, pointer, object);
  if (object.memory != nullptr && !is_intact(context, *object.memory, region)) {
    move_to_snapshot(context, *object.memory);
  }
  if (replaces_variable(context, pointer.origin, object)) {
    ir::discard_variable(context.builder, pointer.origin.number);
    context.writes.note(pointer.origin);
  }
  if (object.memory == nullptr) return store_list(context, pointer, object);
  copy_as_if_at_once(context, pointer, object.memory->pointer);
}

void store_variable(Context& context, ir::Builder& at, Region region, uint32_t variable,
                    const Object& object) {
  const Detour detour(context, at);
  store_object(context, pointer_into(context, Space::Variable, variable, 0, *object.type), object,
               region);
}

Object load_variable(Context& context, uint32_t variable, const Type& type, bool is_rewritten) {
  const Object pointer = pointer_into(context, Space::Variable, variable, 0, type);
  if (!is_large(type)) return {&type, load(context, pointer)};
  return value_in(context, {is_rewritten ? snapshot_of(context, pointer) : pointer});
}

bool translate_aggregate(Context& context, const Instruction& instruction) {
  if (instruction.op == OpCompositeExtract) {
    MemoryValue* whole = context.value(instruction[0]).memory;
    if (whole != nullptr) extract(context, instruction, *whole);
    return whole != nullptr;
  }
  if (instruction.op != OpCompositeInsert && instruction.op != OpCompositeConstruct &&
      instruction.op != OpSelect) {
    return false;
  }
  const Type& type = context.type(instruction.type);
  if (!is_large(type)) return false;
  if (instruction.op == OpSelect) {
    select(context, instruction, type);
  } else if (instruction.op == OpCompositeConstruct) {
    if (!has_large_part(type)) return false;
    construct_in_memory(context, instruction, type);
  } else {
    const Object composite = context.value(instruction[1], type);
    if (composite.memory == nullptr && type.scalars <= kLongestEditedList &&
        context.value(instruction[0]).memory == nullptr) {
      return false;
    }
    insert(context, instruction, composite);
  }
  return true;
}

}  // namespace genvk::spirv
