// Gives values to a kernel's arguments, to the parameters of its calls, and to its private
// variables.
//
// A value is read from the dispatch's arguments through a pointer, like any other memory. So a
// struct that is passed by value becomes LoadArguments, at fixed offsets or at run-time ones, for
// argument lowering. It is copied to private memory only if it is written
// (memory/written_pointers.cpp).

#include <algorithm>

#include "abi/arguments.h"
#include "gen_ir/core/pointers.h"
#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/memory/aggregates.h"
#include "spirv_frontend/memory/physical.h"

namespace genvk::spirv {
namespace {

using abi::ArgumentKind;
using RegionKind = ir::Region::Kind;

/// The Origin of a pointer to memory that never changes.
constexpr Origin kImmutable{.is_non_writable = true, .is_restrict = true};

Scalars address_of_new(Context& context, const ir::Region& region) {
  context.shader.regions.push_back(region);
  return context.keep({context.builder.emit(Op::Address, context.kernel->pointer_type, {},
                                            context.shader.regions.size() - 1)});
}

/// A pointer to a whole private object, ready for an access.
Object private_pointer(Object pointer, const Type& pointee) {
  pointer.origin.pointee = &pointee;
  pointer.origin.space = Space::Physical;
  pointer.origin.pointer_spaces = ir::kPrivateSpace;
  pointer.origin.alignment = pointee.c_alignment;
  return pointer;
}

Object argument_value(Context& context, const Type& type, const abi::KernelArgument& argument,
                      uint32_t index) {
  switch (argument.kind) {
    case ArgumentKind::Value: {
      const ir::Region region{RegionKind::Argument, argument.bytes, argument.offset};
      const Object pointer{&type, address_of_new(context, region), kImmutable};
      if (type.kind == Kind::Pointer) return pointer;
      return load_object(context, private_pointer(pointer, type));
    }
    case ArgumentKind::LocalMemory: {
      const std::span<const uint32_t> sizes = context.kernel->options.local_argument_bytes;
      const uint32_t bytes = index < sizes.size() ? sizes[index] : 0;
      return {&type, context.keep({add_local_memory(context, bytes, argument.alignment)})};
    }
    case ArgumentKind::Image:
    case ArgumentKind::Sampler:
      return {&type, context.keep({context.builder.u32(make_handle(index, argument.offset))})};
    default: {
      const bool is_global = argument.kind == ArgumentKind::GlobalBuffer;
      const ir::Region region{is_global ? RegionKind::GlobalBuffer : RegionKind::ConstantBuffer, 0,
                              argument.offset, index, argument.is_restrict};
      return {&type, address_of_new(context, region)};
    }
  }
}

/// A pointer of the type to new private memory for its pointee.
Object add_private_object(Context& context, const Type& type, Id id) {
  require(type.kind == Kind::Pointer && type.storage == spv::StorageClass::Function &&
              type.element != nullptr,
          "its type must be a pointer to private memory");
  const Type& pointee = *type.element;
  const uint32_t alignment =
      std::max<uint32_t>(pointee.c_alignment, context.module.decorations(id).alignment);
  const Value address = add_private_memory(context, pointee.size[kExplicit], alignment);
  return private_pointer({&type, context.keep({address})}, pointee);
}

}  // namespace

std::vector<Id> define_arguments(Context& context, const EntryPoint& entry,
                                 const abi::KernelSignature& signature) {
  // lower_pointers takes a shader without regions for one that has no pointers at all.
  context.shader.regions.push_back({RegionKind::Argument});
  std::vector<Id> ids;
  for (const Instruction& parameter : parameters_of(context.module, entry.function)) {
    context.begin_instruction(parameter);
    context.define(parameter.result, argument_value(context, context.type(parameter.type),
                                                    signature.arguments[ids.size()], ids.size()));
    ids.push_back(parameter.result);
  }
  return ids;
}

Object pass_argument(Context& context, const Instruction& parameter, Object argument) {
  // Pointers match whatever they point to.
  const Type& type = context.type(parameter.type);
  argument.type = &type;
  if (type.kind != Kind::Pointer || type.storage != spv::StorageClass::Function) return argument;
  const bool is_by_value =
      context.call_stack.empty() ||
      context.module.decorations(parameter.result).has(spv::FunctionParameterAttribute::ByVal);
  const bool can_share = argument.origin.is_non_writable &&
                         !context.kernel->written_pointers.contains(parameter.result);
  if (!is_by_value || can_share) return argument;
  const Object copy = add_private_object(context, type, parameter.result);
  const Type& pointee = *type.element;
  copy_bytes(context, copy, private_pointer(argument, pointee),
             context.builder.u32(pointee.size[kExplicit]), &pointee);
  return copy;
}

void translate_private_variable(Context& context, const Instruction& variable) {
  const Type& type = context.type(variable.type);
  const auto& copies = context.kernel->copied_variables;
  if (const auto copy = copies.find(variable.result); copy != copies.end()) {
    const Object source = pointer_operand(context, copy->second);
    require(type.kind == Kind::Pointer && type.scalars == 1 && source.size() == 1,
            "its type must be a pointer to private memory");
    return context.define(variable.result, {&type, source.scalars, kImmutable});
  }
  const Object pointer = add_private_object(context, type, variable.result);
  if (variable.size() > 1) {
    store_object(context, pointer, context.value(variable[1], *type.element),
                 context.flow.region());
  }
  context.define(variable.result, pointer);
}

}  // namespace genvk::spirv
