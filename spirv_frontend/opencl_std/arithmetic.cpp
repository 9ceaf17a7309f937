// The float instructions of OpenCL.std that take a few operations on each component, in its own
// width: roundings, minima and maxima, the common functions, and those that the math unit computes
// alone. The optimizer may treat them as it does the kernel's own arithmetic.

#include <numbers>

#include "gen_ir/core/evaluate.h"
#include "spirv_frontend/math/division.h"
#include "spirv_frontend/opencl_std/groups.h"

namespace genvk::spirv {
namespace {

using namespace OpenCLLIB;
using std::numbers::ln10, std::numbers::ln2, std::numbers::pi;

/// One component of each argument. Those that an instruction does not take repeat `x`.
struct Floats {
  Real x, y, z;
};

struct Function {
  uint32_t number;
  uint32_t arguments;
  Real (*formula)(Floats);
};

/// Ties go away from zero. Adding 1/2 first would round the float just below it up.
Real round_half_away(Real x) {
  const Real whole = trunc(abs(x));
  const Condition goes_up = abs(x) - whole >= 0.5;
  return with_sign_of(select(goes_up, whole + 1, whole), x);
}

Real copy_sign(Real x, Real y) { return with_sign_of(from_bits(x.bits() & x.bits().largest()), y); }

Real positive_difference(Real x, Real y) {
  const Real difference = x - y;
  return select(x <= y, 0, difference);
}

/// x if |x| is nearer to the wanted end than |y|, y if it is further, and otherwise `tie`.
Real by_magnitude(Real x, Real y, bool wants_larger, Real tie) {
  const Real if_y_is_larger = select(abs(x) < abs(y), wants_larger ? y : x, tie);
  return select(abs(y) < abs(x), wants_larger ? x : y, if_y_is_larger);
}

/// A clamp to [0, 1] is a free modifier. Like fmin(fmax(x, 0), 1), it takes a NaN to 0.
Real clamp_between(Real x, Real low, Real high) {
  const ir::Function& function = x.builder().function();
  const bool is_unit =
      function.is_constant(low, 0) && function.is_constant(high, ir::float_bits(x.type(), 1));
  return is_unit ? x.apply(Op::FSaturate) : clamp(x, low, high);
}

/// A NaN gives 0, and a zero keeps its sign.
Real sign(Real x) {
  const Real unit_or_zero = with_sign_of(select(abs(x) > 0, 1, x.like(0)), x);
  return select(is_nan(x), 0, unit_or_zero);
}

Real native_tan(Real x) {
  const Real sine = x.apply(Op::FSin);
  return sine / x.apply(Op::FCos);
}

constexpr Function kFunctions[] = {
    {Fabs, 1, [](Floats a) { return abs(a.x); }},
    {Copysign, 2, [](Floats a) { return copy_sign(a.x, a.y); }},
    {Ceil, 1, [](Floats a) { return a.x.apply(Op::FCeil); }},
    {Floor, 1, [](Floats a) { return a.x.apply(Op::FFloor); }},
    {Trunc, 1, [](Floats a) { return trunc(a.x); }},
    {Rint, 1, [](Floats a) { return a.x.apply(Op::FRoundEven); }},
    {Round, 1, [](Floats a) { return round_half_away(a.x); }},
    {Fma, 3, [](Floats a) { return fma(a.x, a.y, a.z); }},
    {Mad, 3, [](Floats a) { return fma(a.x, a.y, a.z); }},
    {Fdim, 2, [](Floats a) { return positive_difference(a.x, a.y); }},
    {Fmin, 2, [](Floats a) { return min(a.x, a.y); }},
    {Fmax, 2, [](Floats a) { return max(a.x, a.y); }},
    {Minmag, 2, [](Floats a) { return by_magnitude(a.x, a.y, false, min(a.x, a.y)); }},
    {Maxmag, 2, [](Floats a) { return by_magnitude(a.x, a.y, true, max(a.x, a.y)); }},

    {FMin_common, 2, [](Floats a) { return min(a.x, a.y); }},
    {FMax_common, 2, [](Floats a) { return max(a.x, a.y); }},
    {FClamp, 3, [](Floats a) { return clamp_between(a.x, a.y, a.z); }},
    {Degrees, 1, [](Floats a) { return a.x * (180 / pi); }},
    {Radians, 1, [](Floats a) { return a.x * (pi / 180); }},
    {Mix, 3, [](Floats a) { return fma(a.y - a.x, a.z, a.x); }},
    {Step, 2, [](Floats a) { return select(a.y < a.x, 0, a.x.like(1)); }},
    {Smoothstep, 3, [](Floats a) { return smooth_step(a.x, a.y, a.z); }},
    {Sign, 1, [](Floats a) { return sign(a.x); }},

    // A native_ function has no error bound, and a half_ function has one of 8192 ulp. The math
    // unit's sines and logarithms miss that near their zeros, so functions.cpp has those half_
    // forms.
    {Native_divide, 2, [](Floats a) { return a.x / a.y; }},
    {Half_divide, 2, [](Floats a) { return divide_in_full_range(a.x, a.y); }},
    {Native_recip, 1, [](Floats a) { return a.x.apply(Op::FRcp); }},
    {Half_recip, 1, [](Floats a) { return a.x.apply(Op::FRcp); }},
    {Native_sqrt, 1, [](Floats a) { return sqrt(a.x); }},
    {Half_sqrt, 1, [](Floats a) { return sqrt(a.x); }},
    {Native_rsqrt, 1, [](Floats a) { return a.x.apply(Op::FRsqrt); }},
    {Half_rsqrt, 1, [](Floats a) { return a.x.apply(Op::FRsqrt); }},
    {Native_exp, 1, [](Floats a) { return exponential(a.x); }},
    {Half_exp, 1, [](Floats a) { return exponential(a.x); }},
    {Native_exp2, 1, [](Floats a) { return a.x.apply(Op::FExp2); }},
    {Half_exp2, 1, [](Floats a) { return a.x.apply(Op::FExp2); }},
    {Native_exp10, 1, [](Floats a) { return native_exp10(a.x); }},
    {Half_exp10, 1, [](Floats a) { return native_exp10(a.x); }},
    {Native_log, 1, [](Floats a) { return logarithm(a.x); }},
    {Native_log2, 1, [](Floats a) { return a.x.apply(Op::FLog2); }},
    {Native_log10, 1, [](Floats a) { return a.x.apply(Op::FLog2) * (ln2 / ln10); }},
    {Native_powr, 2, [](Floats a) { return native_powr(a.x, a.y); }},
    {Native_sin, 1, [](Floats a) { return a.x.apply(Op::FSin); }},
    {Native_cos, 1, [](Floats a) { return a.x.apply(Op::FCos); }},
    {Native_tan, 1, [](Floats a) { return native_tan(a.x); }},
};

}  // namespace

std::optional<Scalars> opencl_arithmetic(const ExtendedCall& call) {
  const Function* row = find_row(kFunctions, call);
  if (row == nullptr) return std::nullopt;
  const Scalars x = call.like_result(0);
  const Scalars y = row->arguments > 1 ? call.like_result(1) : x;
  const Scalars z = row->arguments > 2 ? call.like_result(2) : x;
  return call.map(x, [&](Real first, uint32_t i) {
    return row->formula({first, call.real(y[i]), call.real(z[i])});
  });
}

}  // namespace genvk::spirv
