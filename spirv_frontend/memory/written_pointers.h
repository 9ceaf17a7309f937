// Finds the private memory of a Kernel module that need not be copied.
#pragma once

#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// Fills KernelState::written_pointers and KernelState::copied_variables.
void find_written_pointers(Context& context);

/// The pointer that a few casts have made `pointer` from, or else `pointer` itself.
Id without_casts(const Module& module, Id pointer);

}  // namespace genvk::spirv
