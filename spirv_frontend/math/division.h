// Float division over the whole range of its operands, as OpenCL requires.
#pragma once

#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv {

/// x / y within 2.5 ulp, and correctly rounded for doubles. The IR's FDiv of B32 is x * (1 / y),
/// which gives 0 where 1 / y is a denormal.
Real divide_in_full_range(Real x, Real y);

}  // namespace genvk::spirv
