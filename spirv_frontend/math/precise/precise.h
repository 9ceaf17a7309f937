// C's mathematical functions, within the error bounds of OpenCL's full profile and with its results
// for zeros, infinities and NaNs. Each has OpenCL C's name and meaning.
//
// One formula serves floats and doubles, with its own coefficients for each. Halves must be widened
// first. The builder must have the flag kExact, since the formulas rely on each rounding being as
// written. They assume that denormal floats are flushed, and that denormal doubles are not.
//
// The math unit is trusted only as far as the Ivy Bridge manual promises (volume 4 part 3, 6.41):
// 1 ulp for a reciprocal or a square root, 3 ulp for exp2 or an inverse square root, 2^-21 for
// log2, and nothing useful for a sine.
#pragma once

#include <optional>
#include <vector>

#include "spirv_frontend/math/operators.h"

namespace genvk::spirv::precise {

// exponential.cpp
Real exp(Real x);
Real exp2(Real x);
Real exp10(Real x);
Real expm1(Real x);
Real sinh(Real x);
Real cosh(Real x);
Real tanh(Real x);

// logarithm.cpp
Real log(Real x);
Real log2(Real x);
Real log10(Real x);
Real log1p(Real x);
Real asinh(Real x);
Real acosh(Real x);
Real atanh(Real x);

// power.cpp
Real pow(Real x, Real y);
Real powr(Real x, Real y);
Real pown(Real x, Integer n);
Real rootn(Real x, Integer n);
/// x^y as a few products, if y is a constant that allows that. They are quicker and closer.
std::optional<Real> small_whole_power(Real x, Real y);

// roots.cpp
/// This is sqrt, whose name the bare IR operation has.
Real square_root(Real x);
Real rsqrt(Real x);
Real cbrt(Real x);
Real hypot(Real x, Real y);
/// It may overflow and underflow, which the next two do not.
Real sum_of_squares(const std::vector<Real>& vector);
Real length(const std::vector<Real>& vector);
std::vector<Real> normalize(const std::vector<Real>& vector);

// trigonometric.cpp
/// The moderate range ends at 2^17, and needs no branch.
enum class AngleRange : uint8_t { Moderate, Any };
struct SineAndCosine {
  Real sine;
  Real cosine;
};
SineAndCosine sincos(Real x, AngleRange range);
Real tan(Real x, AngleRange range);
Real sinpi(Real x);
Real cospi(Real x);
Real tanpi(Real x);

// inverse_trigonometric.cpp
Real asin(Real x);
Real acos(Real x);
Real atan(Real x);
Real atan2(Real y, Real x);
/// angle / pi, which makes asinpi and its like from the four above.
Real in_half_turns(Real angle);

// special.cpp
Real erf(Real x);
Real erfc(Real x);
Real tgamma(Real x);
Real lgamma(Real x);
/// What lgamma_r stores: the sign of gamma(x), or 0 at a pole.
Integer sign_of_gamma(Real x);

// remainder.cpp
struct Remainder {
  Real value;
  /// The lowest 7 bits of the quotient's magnitude, with its sign.
  Integer quotient;
};
Real fmod(Real x, Real y);
Remainder remquo(Real x, Real y);

}  // namespace genvk::spirv::precise
