// The steps of a translation, and the instructions, that only a Kernel module has.
#pragma once

#include "abi/opencl_kernel.h"
#include "spirv_frontend/context/context.h"
#include "spirv_frontend/context/kernel_state.h"

namespace genvk::spirv {

// In declarations.cpp.

/// Translates the types, constants and program-scope variables that the kernel uses.
void translate_kernel_declarations(Context& context);
/// Gives the next `bytes` of local memory, and returns their address.
Value add_local_memory(Context& context, uint32_t bytes, uint32_t alignment);

// In signature.cpp. The declarations must have been translated.

abi::KernelSignature signature_of(Context& context, const EntryPoint& entry);
/// The OpFunctionParameters of a function.
std::span<const Instruction> parameters_of(const Module& module, Id function);

// In arguments.cpp.

/// Defines the entry point's parameters as the kernel's arguments, and returns their ids.
std::vector<Id> define_arguments(Context& context, const EntryPoint& entry,
                                 const abi::KernelSignature& signature);
/// The value of a parameter in an inlined call. It is a copy if the argument is passed by value.
Object pass_argument(Context& context, const Instruction& parameter, Object argument);
void translate_private_variable(Context& context, const Instruction& variable);

// Handlers, as in ops/handlers.h. The first calls the others, and is asked before those of ops/.

bool translate_kernel_instruction(Context& context, const Instruction& instruction);
bool translate_kernel_image(Context& context, const Instruction& instruction);
bool translate_group_access(Context& context, const Instruction& instruction);
void translate_printf(Context& context, const Instruction& instruction);

/// The value of an image or a sampler is a dword, its handle. The low half is its element in
/// abi::opencl_set, and the high half is its argument's offset.
constexpr uint32_t make_handle(uint32_t element, uint32_t offset) { return offset << 16 | element; }

/// Builds the descriptor of an element of one of the sets in abi::opencl_set, and declares its
/// binding.
Value opencl_descriptor(Context& context, uint32_t set, Value element, uint32_t binding = 0);

}  // namespace genvk::spirv
