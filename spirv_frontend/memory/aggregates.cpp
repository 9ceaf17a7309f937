// Large arrays and structs as SSA values. SPIR-V can load a whole array, pass it around and store
// it. Splitting that into scalars would give code and register pressure in proportion to its
// length.
//
// So such a load is lazy. It only records the pointer, and leaves a placeholder in the IR, the load
// point. Each use then reads what it needs from the original memory: an extract loads one element,
// and a store copies by a loop.
//
// Invariant: a use reads the original memory only if nothing can have written to it since the load.
// Blocks are translated in topological order, so any write that can run between the load and the
// use has been translated by then, unless the use is in a loop that the load is outside. If there
// is such a write or such a loop, code is inserted back at the load point. It loads the few scalars
// that an extract needs, or else copies the whole value to a temporary, a snapshot:
//
//   %v = OpLoad %a             temporary = a        (inserted when the last line is translated)
//   OpStore %a %w              a = w
//   OpStore %b %v              b = temporary
//
// The result of an insert, a construct or a select lives in a temporary from the start.

#include "spirv_frontend/memory/aggregates.h"

#include <algorithm>
#include <memory>

#include "gen_ir/core/discard.h"
#include "spirv_frontend/memory/constant_tables.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
using Region = Structurizer::Region;

/// Extracts may load this many scalars of one value at its load point, where they occupy registers
/// until they are used. Further extracts read from a snapshot.
constexpr uint32_t kMaxHoistedScalars = 32;
/// An insert copies its composite's list of scalars, so a longer list moves to memory instead.
constexpr uint32_t kMaxEditedScalars = 1024;
/// Up to this size, a copy between two bindings allows for overlap even without Aliased. Above it,
/// a snapshot would cost too much, and SPIR-V's promise that bindings are distinct is trusted.
constexpr uint32_t kMaxGuardedBytes = 16 << 10;

/// Redirects the context's builder to another position until the guard goes out of scope. A Builder
/// holds a reference, so it cannot be assigned and is constructed in place.
class InsertionGuard {
 public:
  InsertionGuard(Context& context, const ir::Builder& at)
      : builder_(context.builder), saved_(builder_) {
    std::construct_at(&builder_, ir::Builder(at));
  }
  InsertionGuard(Context& context, Value before)
      : InsertionGuard(context, ir::Builder(context.shader.function, before)) {}
  InsertionGuard(const InsertionGuard&) = delete;
  InsertionGuard& operator=(const InsertionGuard&) = delete;
  ~InsertionGuard() { std::construct_at(&builder_, saved_); }

 private:
  ir::Builder& builder_;
  ir::Builder saved_;
};

/// A pointer of the front end's own making. It has no SPIR-V pointer type.
Object pointer_into(Context& context, Space space, uint32_t id, uint32_t offset, const Type& type) {
  return {nullptr,
          context.keep({context.builder.u32(0), context.builder.u32(offset)}),
          {.pointee = &type, .space = space, .id = id}};
}

/// Creates a variable whose live range starts here, and returns a pointer to it.
Object add_temporary(Context& context, const Type& type) {
  const uint32_t variable = context.add_variable(type);
  ir::discard_variable(context.builder, variable);
  return pointer_into(context, Space::Variable, variable, 0, type);
}

/// Wraps a MemoryValue as an Object.
Object value_in(Context& context, const MemoryValue& memory) {
  return {.type = memory.pointer.origin.pointee,
          .memory = &(context.allocate<MemoryValue>(1)[0] = memory)};
}

Object snapshot_of(Context& context, const Object& pointer) {
  const Object temporary = add_temporary(context, *pointer.origin.pointee);
  copy_memory(context, temporary, pointer);
  return temporary;
}

/// Whether code appended to `region` now can still read the value through its pointer.
bool is_unclobbered(Context& context, const MemoryValue& memory, Region region) {
  if (!memory.load_point) return true;
  if (!context.flow.dominates(memory.region, region)) return false;
  const Origin& origin = memory.pointer.origin;
  if (origin.space == Space::Table || (origin.is_non_writable && origin.is_restrict)) return true;
  return context.flow.loop_around(memory.region) == context.flow.loop_around(region) &&
         !context.writes.is_written_since(origin, memory.time);
}

/// Copies the value at its load point. All its later uses read the copy.
void move_to_snapshot(Context& context, MemoryValue& memory) {
  const InsertionGuard guard(context, memory.load_point);
  memory = {snapshot_of(context, memory.pointer)};
}

/// How the source and the target of a copy may overlap.
enum class Overlap : uint8_t {
  /// They are identical or disjoint, as two objects of one type in one variable are.
  NoneOrExact,
  /// They may overlap, but have one layout, so comparing their positions gives a safe direction.
  Ordered,
  /// They may overlap in any way, so the copy must go through a temporary.
  Unknown,
};

Overlap overlap_of(const Context& context, const Object& target, const Object& source) {
  const Origin& to = target.origin;
  const Origin& from = source.origin;
  const bool has_one_layout = to.pointee == from.pointee;
  if (to.space == Space::Shared && from.space == Space::Shared &&
      context.shared_layout == kExplicit) {
    return has_one_layout ? Overlap::Ordered : Overlap::Unknown;
  }
  if (!is_in_buffer(to.space) || !is_in_buffer(from.space)) return Overlap::NoneOrExact;
  // Applications bind one buffer twice without saying Aliased, which GLSL cannot express.
  const bool is_guarded =
      !context.shader.has_distinct_bindings || to.pointee->size[kPacked] <= kMaxGuardedBytes;
  if (to.space != from.space) return is_guarded ? Overlap::Unknown : Overlap::NoneOrExact;
  if (to.space == Space::Global) return has_one_layout ? Overlap::Ordered : Overlap::Unknown;
  if (to.id == 0 || from.id == 0) return Overlap::Unknown;
  const bool is_one_buffer = to.id == from.id && target[0] == source[0];
  if (is_one_buffer || (to.id != from.id && (to.is_restrict || from.is_restrict))) {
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

/// Copies as if the whole source were read before any of the target is written, like memmove().
void move_memory(Context& context, const Object& target, const Object& source) {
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

/// Stores a large value that is a list of scalars. Zeros become a fill and other literals a copy
/// from the constant data, so that neither needs an instruction for each scalar.
void store_scalars(Context& context, const Object& target, const Object& list) {
  const ir::Function& function = context.shader.function;
  const auto all_are = [&](const auto& test) { return std::ranges::all_of(list.scalars, test); };
  const auto is_undefined = [&](Value value) { return function.op(value) == Op::Undef; };
  context.spend(list.size() / 16);
  if (all_are(is_undefined)) return;
  if (all_are([&](Value value) { return is_undefined(value) || function.is_constant(value, 0); })) {
    copy_memory(context, target, std::nullopt);
  } else if (all_are([&](Value value) { return function.is_literal(value); })) {
    const uint32_t offset = add_constant_table(context, list);
    copy_memory(context, target, pointer_into(context, Space::Table, 0, offset, *list.type));
  } else {
    store(context, target, list);
  }
}

/// Whether storing `object` overwrites a whole variable without reading from it. The variable's old
/// contents are then dead.
bool replaces_variable(const Context& context, const Origin& target, const Object& object) {
  if (target.space != Space::Variable) return false;
  const Origin source = object.memory != nullptr ? object.memory->pointer.origin : Origin{};
  return (source.space != Space::Variable || source.id != target.id) &&
         target.pointee->size[kPacked] == context.shader.variables[target.id].size;
}

/// Follows the literal indices of an extract or an insert.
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
  return pointer_to_subobject(context, pointer, *type, context.builder.u32(bytes));
}

void extract(Context& context, const Instruction& instruction, MemoryValue& whole) {
  const Type& type = context.type(instruction.type);
  const auto find_subobject = [&] {
    const Object part = pointer_by_indices(context, whole.pointer, instruction.from(1));
    require(part.origin.pointee->matches(type), "its result has the wrong type");
    return part;
  };
  if (is_large(type)) {
    // The result is lazy too, so its pointer is computed at the load point. A value without one has
    // a constant pointer, and nothing is emitted.
    const InsertionGuard guard(context, whole.load_point);
    return context.define(instruction.result, value_in(context, {find_subobject(), whole.load_point,
                                                                 whole.region, whole.time}));
  }
  if (!is_unclobbered(context, whole, context.flow.region())) {
    whole.hoisted_scalars += type.scalars;
    if (whole.hoisted_scalars <= kMaxHoistedScalars) {
      const InsertionGuard guard(context, whole.load_point);
      return context.define(instruction.result, {&type, load(context, find_subobject())},
                            {whole.region, whole.load_point});
    }
    move_to_snapshot(context, whole);
  }
  context.define(instruction, load(context, find_subobject()));
}

/// Whether the composite is a temporary that only this instruction reads, once, so that an insert
/// can update it in place. In another block, the insert might be inside a loop.
bool is_last_use(const Context& context, Id composite) {
  const spv::Op op = context.module.definition(composite).op;
  return (op == OpCompositeInsert || op == OpCompositeConstruct) &&
         context.uses.has_one_use(composite) && context.is_defined_in_this_block(composite);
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

bool has_large_child(const Type& type) {
  if (type.is_array()) return is_large(*type.element);
  return std::ranges::any_of(type.members, [](const Member& each) { return is_large(*each.type); });
}

}  // namespace

Object load_object(Context& context, const Object& pointer) {
  const Origin& origin = pointer.origin;
  const Type& type = *origin.pointee;
  // Push constants are at most 256 bytes, and are read from registers.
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
  if (object.memory != nullptr && !is_unclobbered(context, *object.memory, region)) {
    move_to_snapshot(context, *object.memory);
  }
  if (replaces_variable(context, pointer.origin, object)) {
    ir::discard_variable(context.builder, pointer.origin.id);
    context.writes.note(pointer.origin);
  }
  if (object.memory == nullptr) return store_scalars(context, pointer, object);
  move_memory(context, pointer, object.memory->pointer);
}

void store_variable(Context& context, ir::Builder& at, Region region, uint32_t variable,
                    const Object& object) {
  const InsertionGuard guard(context, at);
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
    if (!has_large_child(type)) return false;
    construct_in_memory(context, instruction, type);
  } else {
    const Object composite = context.value(instruction[1], type);
    if (composite.memory == nullptr && type.scalars <= kMaxEditedScalars &&
        context.value(instruction[0]).memory == nullptr) {
      return false;
    }
    insert(context, instruction, composite);
  }
  return true;
}

}  // namespace genvk::spirv
