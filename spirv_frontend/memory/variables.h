// OpVariable, in every storage class.
#pragma once

#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// Decides how Workgroup variables are laid out. It must run before any function is translated.
void choose_shared_layout(Context& context);
/// Creates a global variable and returns the pointer to it. Its initialization is inserted at the
/// start of the shader. This is the Context's GlobalVariableMaker.
Object translate_global_variable(Context& context, const Instruction& instruction);
void translate_local_variable(Context& context, const Instruction& instruction);
/// Inserts code that clears all shared memory at the start of the shader. It must run last, when
/// the size is known.
void zero_shared_memory(Context& context);

}  // namespace genvk::spirv
