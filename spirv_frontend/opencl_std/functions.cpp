// The instructions of OpenCL.std that math/precise computes, as tables by their operands.
//
// Under -cl-fast-relaxed-math, the specification loosens the bounds of some functions of floats.
// Those rows have a second formula, on the math unit or with a shorter polynomial. The logarithms
// have none, because the math unit may miss even their loosened bound.

#include "spirv_frontend/context/kernel_state.h"
#include "spirv_frontend/math/precise/precise.h"
#include "spirv_frontend/opencl_std/groups.h"

namespace genvk::spirv {
namespace {

using namespace OpenCLLIB;
using precise::in_half_turns;
using enum precise::AngleRange;

template <typename... Arguments>
struct Function {
  using Formula = Real (*)(Arguments...);
  uint32_t number;
  Formula precise;
  Formula relaxed = nullptr;
};

template <precise::AngleRange kRange>
Real precise_sin(Real x) {
  return precise::sincos(x, kRange).sine;
}

template <precise::AngleRange kRange>
Real precise_cos(Real x) {
  return precise::sincos(x, kRange).cosine;
}

template <precise::AngleRange kRange>
Real precise_tan(Real x) {
  return precise::tan(x, kRange);
}

Real relaxed_tan(Real x) {
  const Real numerator = sine(x);
  return numerator / cosine(x);
}

/// A negative x must have a whole power, of at most 2^24.
Real relaxed_pow(Real x, Real y) {
  if (const std::optional<Real> product = precise::small_whole_power(x, y)) return *product;
  ir::Builder& b = x.builder();
  const Integer odd_bit = Integer(b, b.emit(Op::FToS, ir::Type::B32, {y})) << 31;
  const Integer sign = odd_bit & x.bits();
  return from_bits(native_powr(abs(x), y).bits() | sign);
}

constexpr Function<Real> kOfOneFloat[] = {
    {Sqrt, precise::square_root},
    {Rsqrt, precise::rsqrt},
    {Cbrt, precise::cbrt},
    {Exp, precise::exp, exponential},
    {Exp2, precise::exp2},
    {Exp10, precise::exp10, native_exp10},
    {Expm1, precise::expm1},
    {Log, precise::log},
    {Log2, precise::log2},
    {Log10, precise::log10},
    {Log1p, precise::log1p},
    {Sin, precise_sin<Any>, sine},
    {Cos, precise_cos<Any>, cosine},
    {Tan, precise_tan<Any>, relaxed_tan},
    {Sinpi, precise::sinpi},
    {Cospi, precise::cospi},
    {Tanpi, precise::tanpi},
    {Asin, precise::asin},
    {Acos, precise::acos},
    {Atan, precise::atan, arc_tangent},
    {Asinpi, [](Real x) { return in_half_turns(precise::asin(x)); }},
    {Acospi, [](Real x) { return in_half_turns(precise::acos(x)); }},
    {Atanpi, [](Real x) { return in_half_turns(precise::atan(x)); }},
    {Sinh, precise::sinh},
    {Cosh, precise::cosh},
    {Tanh, precise::tanh},
    {Asinh, precise::asinh},
    {Acosh, precise::acosh},
    {Atanh, precise::atanh},
    {Erf, precise::erf},
    {Erfc, precise::erfc},
    {Tgamma, precise::tgamma},
    {Lgamma, precise::lgamma},
    // The half_ forms of the trigonometric functions are defined up to 2^16.
    {Half_sin, precise_sin<Moderate>},
    {Half_cos, precise_cos<Moderate>},
    {Half_tan, precise_tan<Moderate>},
    {Half_log, precise::log},
    {Half_log2, precise::log2},
    {Half_log10, precise::log10},
};

constexpr Function<Real, Real> kOfTwoFloats[] = {
    {Pow, precise::pow, relaxed_pow},
    {Powr, precise::powr, native_powr},
    {Half_powr, precise::powr},
    {Atan2, precise::atan2},
    {Atan2pi, [](Real y, Real x) { return in_half_turns(precise::atan2(y, x)); }},
    {Hypot, precise::hypot},
    {Fmod, precise::fmod},
    {Remainder, [](Real x, Real y) { return precise::remquo(x, y).value; }},
};

constexpr Function<Real, Integer> kOfFloatAndInteger[] = {
    {Pown, precise::pown},
    {Rootn, precise::rootn},
};

bool is_relaxed(const ExtendedCall& call) {
  return call.context.kernel->options.relaxed_math && call.type.scalar == ir::Type::B32;
}

/// Applies a row's formula to each component of the first argument. `rest` makes the others.
template <typename Row, typename... Rest>
Scalars apply(const ExtendedCall& call, const Row& row, const Rest&... rest) {
  const bool relaxes = row.relaxed != nullptr && is_relaxed(call);
  if (!relaxes) call.b.set_flags(ir::kExact);
  return call.map(call.like_result(0), [&](Real x, [[maybe_unused]] uint32_t i) {
    const Real wide = widen(x);
    return (relaxes ? row.relaxed : row.precise)(wide, rest(i)...).resize(x.type());
  });
}

/// sincos, lgamma_r and remquo.
Scalars apply_with_second_result(const ExtendedCall& call) {
  const Scalars first = call.like_result(0);
  const Scalars second = call.function == Remquo ? call.like_result(1) : first;
  const ir::Type type = call.type.scalar;
  const Kind stored = call.function == Sincos ? Kind::Float : Kind::Int;
  call.b.set_flags(ir::kExact);
  return map_with_second_result(call, stored, [&](uint32_t i) -> TwoResults {
    const Real x = widen(call.real(first[i]));
    if (call.function == Lgamma_r) {
      return {precise::lgamma(x).resize(type), precise::sign_of_gamma(x)};
    }
    if (call.function == Remquo) {
      const auto [remainder, quotient] = precise::remquo(x, widen(call.real(second[i])));
      return {remainder.resize(type), quotient};
    }
    if (is_relaxed(call)) return {sine(x), cosine(x)};
    const precise::SineAndCosine point = precise::sincos(x, Any);
    return {point.sine.resize(type), point.cosine.resize(type)};
  });
}

}  // namespace

std::optional<Scalars> opencl_functions(const ExtendedCall& call) {
  if (const auto* row = find_row(kOfOneFloat, call)) return apply(call, *row);
  if (const auto* row = find_row(kOfTwoFloats, call)) {
    const Scalars y = call.like_result(1);
    return apply(call, *row, [&](uint32_t i) { return widen(call.real(y[i])); });
  }
  if (const auto* row = find_row(kOfFloatAndInteger, call)) {
    const Scalars n = dwords_argument(call, 1);
    return apply(call, *row, [&](uint32_t i) { return Integer(call.b, n[i]); });
  }
  if (call.function == Sincos || call.function == Lgamma_r || call.function == Remquo) {
    return apply_with_second_result(call);
  }
  return std::nullopt;
}

}  // namespace genvk::spirv
