// The bounds are from "OpenCL Numerical Compliance" in the SPIR-V environment specification. The
// exact values are the C library's in long double, with the special cases that OpenCL adds.
#include "tests/system/opencl_std/functions.h"

#include <algorithm>

namespace genvk::test {
namespace {

using enum Reads;

#define OF(value)                                           \
  [](const Inputs& a) -> Number {                           \
    [[maybe_unused]] const auto& [type, x, y, z, w, n] = a; \
    return value;                                           \
  }

Number sine_of_half_turns(Number x) {
  const Number whole = nearbyintl(x);
  if (whole == x && std::isfinite(x)) return copysignl(0, x);
  return sinl(kPi * (x - whole)) * (fmodl(whole, 2) == 0 ? 1 : -1);
}

Number cosine_of_half_turns(Number x) { return sinl(kPi * (0.5L - fabsl(remainderl(x, 2)))); }

Number power_of_positive(Number x, Number y) {
  const bool is_undefined = x < 0 || std::isnan(y * logl(x));
  return is_undefined ? NAN : powl(fabsl(x), y);
}

Number root(Number x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
  const Number magnitude = n == 1 ? fabsl(x) : exp2l(log2l(fabsl(x)) / n);
  return n % 2 == 0 ? magnitude : copysignl(magnitude, x);
}

Number fraction(const Type& type, Number x) {
  if (x == 0 || !std::isfinite(x)) return std::isnan(x) ? x : copysignl(0, x);
  return std::min(type.round(x - floorl(x)), 1 - type.ulp(0.5));
}

Number next_after(const Type& type, Number x, Number y) {
  if (std::isnan(x) || std::isnan(y)) return NAN;
  if (x == y) return y;
  if (std::isinf(x)) return copysignl(type.largest(), x);
  return type.round(nextafterl(x, y), x < y ? Rounding::Up : Rounding::Down);
}

Number low_quotient(Number x, Number y) {
  if (!std::isfinite(x) || std::isnan(y) || y == 0 || std::isinf(y)) return 0;
  const Number rest = fmodl(fabsl(x), 128 * fabsl(y));
  const int bits = lrintl((rest - remainderl(rest, y)) / fabsl(y)) % 128;
  return (x < 0) == (y < 0) ? bits : -bits;
}

Number sign_of_gamma(Number x) {
  if (x > 0) return 1;
  return x == floorl(x) || std::isnan(x) ? 0 : fmodl(floorl(x), 2) == 0 ? 1 : -1;
}

Number significand(Number x) {
  int exponent = 0;
  return frexpl(x, &exponent);
}

Number fused(const Inputs& a) {
  if (a.type.width == 64) return std::fma(double(a.x), double(a.y), double(a.z));
  const Number unrounded = a.x * a.y + a.z;
  // A result may be flushed if it is a denormal before it is rounded.
  if (a.type.width == 16 || a.type.is_denormal(unrounded)) return unrounded;
  return std::fma(float(a.x), float(a.y), float(a.z));
}

Number by_magnitude(Number x, Number y, Number if_x_larger, Number if_y_larger, Number tie) {
  return fabsl(x) > fabsl(y) ? if_x_larger : fabsl(y) > fabsl(x) ? if_y_larger : tie;
}

Number length(Number x, Number y, Number z = 0, Number w = 0) {
  return sqrtl(x * x + y * y + z * z + w * w);
}

/// The first component of the unit vector.
Number normalized(Number x, Number y, Number z) {
  if (std::isinf(x) || std::isinf(y) || std::isinf(z)) {
    for (Number* each : {&x, &y, &z}) *each = std::isinf(*each) ? copysignl(1, *each) : 0 * *each;
  }
  return length(x, y, z) == 0 ? x : x / length(x, y, z);
}

/// A scale for the inputs on which a function is defined.
Number only_if(bool is_defined, Number scale = 0) { return is_defined ? scale : kInfinity; }
bool is_moderate(Number x) { return fabsl(x) > 0x1p-12 && fabsl(x) < 0x1p6; }
/// Either zero may be the minimum or the maximum of two.
Number unless_two_zeros(const Inputs& a) { return only_if(std::max(fabsl(a.x), fabsl(a.y)) != 0); }

constexpr double kHalfForm = 8192;

// clang-format off
const Function kStandard[] = {
    {"x / y", XAndY, {1, 2.5, 0}, OF(type.width == 64 ? double(x) / double(y) : x / y)},
    {"sqrt(x)", X, {1.5, 3, 0}, OF(type.width == 64 ? std::sqrt(double(x)) : sqrtl(x))},
    {"fma(x, y, z)", All, {0.5, 0, 0}, fused},
    {"rsqrt(x)", X, {1, 2, 2}, OF(1 / sqrtl(x))},
    {"cbrt(x)", X, {2, 2, 2}, OF(cbrtl(x))},
    {"hypot(x, y)", XAndY, {2, 4, 4}, OF(hypotl(x, y))},

    {"exp(x)", X, {2, 3, 3}, OF(expl(x)), 110},
    {"exp(x)", X, {kAbsent, kAbsent, 3}, OF(expl(x)), 760},
    {"exp2(x)", X, {2, 3, 3}, OF(exp2l(x)), 1100},
    {"exp10(x)", X, {2, 3, 3}, OF(exp10l(x)), 330},
    {"expm1(x)", X, {2, 3, 3}, OF(expm1l(x)), 2},
    {"log(x)", X, {2, 3, 3}, OF(logl(x))},
    {"log2(x)", X, {2, 3, 3}, OF(log2l(x))},
    {"log10(x)", X, {2, 3, 3}, OF(log10l(x))},
    {"log1p(x)", X, {2, 2, 2}, OF(log1pl(x)), 1},
    {"pow(x, y)", XAndExponent, {4, 16, 16}, OF(powl(x, y))},
    {"pow(x, (T)7)", X, {4, 16, 16}, OF(powl(x, 7))},
    {"powr(x, y)", XAndExponent, {4, 16, 16}, OF(power_of_positive(x, y))},
    {"pown(x, n)", XAndN, {4, 16, 16}, OF(powl(x, n))},
    {"rootn(x, n)", XAndN, {4, 16, 16}, OF(root(x, n))},

    {"sin(x)", X, {2, 4, 4}, OF(sinl(x)), 10},
    {"cos(x)", X, {2, 4, 4}, OF(cosl(x)), 10},
    {"tan(x)", X, {2, 5, 5}, OF(tanl(x)), 10},
    {"sincos(x, &t)", X, {2, 4, 4}, OF(sinl(x)), 2e5},
    {"(sincos(x, &t), t)", X, {2, 4, 4}, OF(cosl(x)), 2e9},
    {"sinpi(x)", X, {2, 4, 4}, OF(sine_of_half_turns(x))},
    {"cospi(x)", X, {2, 4, 4}, OF(cosine_of_half_turns(x))},
    {"tanpi(x)", X, {2, 6, 6}, OF(sine_of_half_turns(x) / cosine_of_half_turns(x))},
    {"asin(x)", X, {2, 4, 4}, OF(asinl(x)), 1},
    {"acos(x)", X, {2, 4, 4}, OF(acosl(x)), 1},
    {"atan(x)", X, {2, 5, 5}, OF(atanl(x))},
    {"atan2(x, y)", XAndY, {2, 6, 6}, OF(atan2l(x, y))},
    {"asinpi(x)", X, {2, 5, 5}, OF(asinl(x) / kPi), 1},
    {"acospi(x)", X, {2, 5, 5}, OF(acosl(x) / kPi), 1},
    {"atanpi(x)", X, {2, 5, 5}, OF(atanl(x) / kPi)},
    {"atan2pi(x, y)", XAndY, {2, 6, 6}, OF(atan2l(x, y) / kPi)},
    {"sinh(x)", X, {2, 4, 4}, OF(sinhl(x))},
    {"cosh(x)", X, {2, 4, 4}, OF(coshl(x))},
    {"tanh(x)", X, {2, 5, 5}, OF(tanhl(x)), 2},
    {"asinh(x)", X, {2, 4, 4}, OF(asinhl(x))},
    {"acosh(x)", X, {2, 4, 4}, OF(acoshl(x))},
    {"atanh(x)", X, {2, 5, 5}, OF(atanhl(x)), 1},

    {"erf(x)", X, {4, 16, 16}, OF(erfl(x))},
    {"erfc(x)", X, {4, 16, 16}, OF(erfcl(x)), 28},
    {"tgamma(x)", X, {4, 16, 16}, OF(tgammal(x)), 40},
    {"tgamma(x)", X, {kAbsent, kAbsent, 16}, OF(tgammal(x)), 185},
    // OpenCL sets no bound. This is the one that docs/opencl_functions.md states.
    {"lgamma(x)", X, {4, 16, 16}, OF(lgammal(x)), 8, OF(x < 0 ? 4 : 0)},
    {"(lgamma_r(x, &i), (T)i)", X, {0, 0, 0}, OF(sign_of_gamma(x)), 8},

    {"fmod(x, y)", XAndY, {0, 0, 0}, OF(fmodl(x, y))},
    {"remainder(x, y)", XAndY, {0, 0, 0}, OF(remainderl(x, y))},
    {"remquo(x, y, &i)", XAndY, {0, 0, 0}, OF(remainderl(x, y))},
    {"(remquo(x, y, &i), (T)i)", XAndY, {0, 0, 0}, OF(low_quotient(x, y))},
    {"floor(x)", X, {0, 0, 0}, OF(floorl(x))},
    {"ceil(x)", X, {0, 0, 0}, OF(ceill(x))},
    {"trunc(x)", X, {0, 0, 0}, OF(truncl(x))},
    {"rint(x)", X, {0, 0, 0}, OF(nearbyintl(x))},
    {"round(x)", X, {0, 0, 0}, OF(roundl(x))},
    {"fract(x, &t)", X, {0, 0, 0}, OF(fraction(type, x))},
    {"(fract(x, &t), t)", X, {0, 0, 0}, OF(floorl(x))},
    {"modf(x, &t)", X, {0, 0, 0}, OF(copysignl(std::isinf(x) ? 0 : x - truncl(x), x))},
    {"(modf(x, &t), t)", X, {0, 0, 0}, OF(truncl(x))},
    {"frexp(x, &i)", X, {0, 0, 0}, OF(significand(x))},
    {"(frexp(x, &i), (T)i)", X, {0, 0, 0}, OF(std::isnormal(x) ? logbl(x) + 1 : 0)},
    {"ldexp(x, n)", XAndN, {0, 0, 0}, OF(type.round(ldexpl(x, std::clamp(n, -9999, 9999))))},
    {"logb(x)", X, {0, 0, 0}, OF(logbl(x))},
    {"(i = ilogb(x), (T)(i == FP_ILOGB0 ? -2000 : i == FP_ILOGBNAN ? 2000 : i))", X, {0, 0, 0},
     OF(x == 0 ? -2000 : std::isfinite(x) ? logbl(x) : 2000)},
    {"nextafter(x, y)", XAndY, {0, 0, 0}, OF(next_after(type, x, y))},
    {"nan((uint)n)", XAndN, {kAbsent, 0, kAbsent}, OF(NAN)},
    {"fabs(x)", X, {0, 0, 0}, OF(fabsl(x))},
    {"copysign(x, y)", XAndY, {0, 0, 0}, OF(copysignl(x, y))},
    {"fdim(x, y)", XAndY, {0.5, 0.5, 0.5}, OF(fdiml(x, y))},
    {"fmin(x, y)", XAndY, {0, 0, 0}, OF(fminl(x, y)), 4, unless_two_zeros},
    {"fmax(x, y)", XAndY, {0, 0, 0}, OF(fmaxl(x, y)), 4, unless_two_zeros},
    {"minmag(x, y)", XAndY, {0, 0, 0}, OF(by_magnitude(x, y, y, x, fminl(x, y))), 4, unless_two_zeros},
    {"maxmag(x, y)", XAndY, {0, 0, 0}, OF(by_magnitude(x, y, x, y, fmaxl(x, y))), 4, unless_two_zeros},

    {"clamp(x, (T)0, (T)1)", X, {0, 0, 0}, OF(fminl(fmaxl(x, 0), 1)), 2, OF(only_if(x != 0))},
    {"clamp(x, (T)-1, (T)3)", X, {0, 0, 0}, OF(fminl(fmaxl(x, -1), 3))},
    {"degrees(x)", X, {2, 2, 2}, OF(x * 180 / kPi)},
    {"radians(x)", X, {2, 2, 2}, OF(x * kPi / 180)},
    {"sign(x)", X, {0, 0, 0}, OF(std::isnan(x) ? 0 : copysignl(x != 0, x))},
    {"step(x, y)", XAndY, {0, 0, 0}, OF(y < x ? 0 : 1)},
    {"mix((T)3, (T)7, x)", X, {1, 1, 1}, OF(3 + 4 * x), 1},
    {"smoothstep((T)1, (T)3, x)", X, {4, 4, 4},
     OF(x <= 1 ? 0 : x >= 3 ? 1 : (x - 1) * (x - 1) * (4 - x) / 4), 4, OF(only_if(!std::isnan(x), 1))},
    {"(T)(isfinite(x) + 2 * isnormal(x) + 4 * signbit(x) + 8 * isinf(x) + 16 * isnan(x))", X, {0, 0, 0},
     OF(std::isfinite(x) + 2 * (std::isnormal(x) && !type.is_denormal(x)) + 4 * std::signbit(x) +
        8 * std::isinf(x) + 16 * std::isnan(x))},
    {"(T)(isordered(x, y) + 2 * isunordered(x, y) + 4 * islessgreater(x, y))", XAndY, {0, 0, 0},
     OF(1 + std::isunordered(x, y) + 4 * std::islessgreater(x, y))},

    {"length((T4)(x, y, z, w))", All, {2.25, 4.75, 9.5}, OF(length(x, y, z, w))},
    {"distance((T2)(x, y), (T2)(z, w))", All, {4, 6.5, 9.5}, OF(length(x - z, y - w)), 4,
     OF(only_if(!type.is_denormal(x - z) && !type.is_denormal(y - w)))},
    {"normalize(x)", X, {2, 3, 5.5}, OF(normalized(x, 0, 0))},
    {"normalize((T3)(x, y, z)).x", All, {4, 5, 7.5}, OF(normalized(x, y, z))},
    {"cross((T4)(x, y, 2, 9), (T4)(z, 3, w, 9)).y", All, {3, 3, 3}, OF(2 * z - x * w), 4,
     OF(only_if(is_moderate(x) && is_moderate(z) && is_moderate(w), fabsl(2 * z) + fabsl(x * w)))},
    {"fast_distance((T2)(x, y), (T2)(0, 0))", XAndY, {kAbsent, kHalfForm, kAbsent}, OF(length(x, y)), 4,
     OF(only_if(is_moderate(length(x, y)), length(x, y)))},
    {"fast_normalize((T2)(x, y)).x", XAndY, {kAbsent, kHalfForm, kAbsent}, OF(normalized(x, y, 0)), 4,
     OF(only_if(is_moderate(length(x, y)) || length(x, y) == 0))},

    {"half_sin(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(sinl(x)), 65536, OF(only_if(fabsl(x) <= 65536))},
    {"half_cos(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(cosl(x)), 65536, OF(only_if(fabsl(x) <= 65536))},
    {"half_tan(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(tanl(x)), 65536, OF(only_if(fabsl(x) <= 65536))},
    {"half_exp(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(expl(x)), 90},
    {"half_exp2(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(exp2l(x)), 130},
    {"half_exp10(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(exp10l(x)), 40},
    {"half_log(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(logl(x))},
    {"half_log2(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(log2l(x))},
    {"half_log10(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(log10l(x))},
    {"half_powr(x, y)", XAndExponent, {kAbsent, kHalfForm, kAbsent}, OF(power_of_positive(x, y))},
    {"half_divide(x, y)", XAndY, {kAbsent, kHalfForm, kAbsent}, OF(x / y)},
    {"half_recip(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(1 / x)},
    {"half_sqrt(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(sqrtl(x))},
    {"half_rsqrt(x)", X, {kAbsent, kHalfForm, kAbsent}, OF(1 / sqrtl(x))},
};

// An absolute error of 2^-11 is 4096 ulps of 1. The math unit's 0.0008 is under 8192 of them.
const Function kRelaxed[] = {
    {"sin(x)", X, {kAbsent, 4096, 4}, OF(sinl(x)), 3.14, OF(only_if(fabsl(x) <= kPi, 1))},
    {"cos(x)", X, {kAbsent, 4096, 4}, OF(cosl(x)), 3.14, OF(only_if(fabsl(x) <= kPi, 1))},
    {"(sincos(x, &t), t)", X, {kAbsent, 4096, 4}, OF(cosl(x)), 3.14, OF(only_if(fabsl(x) <= kPi, 1))},
    {"tan(x)", X, {kAbsent, 8192, 5}, OF(tanl(x)), 3.14, OF(only_if(is_moderate(x)))},
    {"atan(x)", X, {kAbsent, 4096, 5}, OF(atanl(x))},
    {"exp(x)", X, {kAbsent, 1, 1}, OF(expl(x)), 80,
     OF(only_if(fabsl(x) < 80, type.ulp(expl(x)) / type.ulp(1) * 2 * (3 + floorl(fabsl(2 * x)))))},
    {"exp10(x)", X, {kAbsent, 8192, 3}, OF(exp10l(x)), 37},
    {"pow(x, y)", XAndExponent, {kAbsent, 8192, 16}, OF(powl(x, y)), 4,
     OF(only_if(is_moderate(x) && is_moderate(y) && !std::isnan(powl(x, y))))},
    {"native_sin(x)", X, {kAbsent, 8192, kAbsent}, OF(sinl(x)), 300, OF(only_if(fabsl(x) < 300, 1))},
    {"native_cos(x)", X, {kAbsent, 8192, kAbsent}, OF(cosl(x)), 300, OF(only_if(fabsl(x) < 300, 1))},
    {"native_tan(x)", X, {kAbsent, 65536, kAbsent}, OF(tanl(x)), 1, OF(only_if(fabsl(x) < 1, 1))},
    {"native_exp(x)", X, {kAbsent, 256, kAbsent}, OF(expl(x)), 80},
    {"native_exp2(x)", X, {kAbsent, 3, kAbsent}, OF(exp2l(x)), 120},
    {"native_exp10(x)", X, {kAbsent, 256, kAbsent}, OF(exp10l(x)), 37},
    {"native_log(x)", X, {kAbsent, 16, kAbsent}, OF(logl(x)), 4, OF(1)},
    {"native_log2(x)", X, {kAbsent, 16, kAbsent}, OF(log2l(x)), 4, OF(1)},
    {"native_log10(x)", X, {kAbsent, 16, kAbsent}, OF(log10l(x)), 4, OF(1)},
    {"native_powr(x, y)", XAndY, {kAbsent, 8192, kAbsent}, OF(powl(x, y)), 4,
     OF(only_if(x > 0 && is_moderate(x) && is_moderate(y)))},
    {"native_divide(x, y)", XAndY, {kAbsent, 2.5, kAbsent}, OF(x / y), 4, OF(only_if(is_moderate(y)))},
    {"native_recip(x)", X, {kAbsent, 1, kAbsent}, OF(1 / x)},
    {"native_sqrt(x)", X, {kAbsent, 1, kAbsent}, OF(sqrtl(x))},
    {"native_rsqrt(x)", X, {kAbsent, 3, kAbsent}, OF(1 / sqrtl(x))},
};
// clang-format on

}  // namespace

std::span<const Function> standard_functions() { return kStandard; }
std::span<const Function> relaxed_functions() { return kRelaxed; }

}  // namespace genvk::test
