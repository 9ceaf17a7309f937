// Conversions with a rounding mode or with saturation, which the IR's own cannot name.
#pragma once

#include <spirv/unified1/spirv.hpp11>

#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv {

/// Converts a float or an integer to a float of `type`.
Real round_to_float(Real x, ir::Type type, spv::FPRoundingMode rounding);
Real round_to_float(Integer x, ir::Type type, spv::FPRoundingMode rounding);

/// Rounds to a whole number, which is still a float.
Real round_to_whole(Real x, spv::FPRoundingMode rounding);
/// Drops the fraction. A number out of range gives the nearest limit, and a NaN gives 0.
Integer to_integer_saturated(Real x, ir::Type type, bool is_signed);

}  // namespace genvk::spirv
