// The entry points to OpenCL's built-in functions and conversions, for Kernel modules.
#pragma once

#include "spirv_frontend/extended/extended.h"

namespace genvk::spirv {

/// Translates any instruction of OpenCL.std but printf and prefetch, and defines its result if it
/// has one.
void translate_opencl_std(const ExtendedCall& call);

/// Is offered each instruction of a Kernel module before the core handlers, also from an
/// OpSpecConstantOp. It takes those whose meaning in OpenCL they lack, such as a conversion that
/// saturates or has a rounding mode. Returns false, having done nothing, for any other.
bool translate_opencl_numeric(Context& context, const Instruction& instruction);

}  // namespace genvk::spirv
