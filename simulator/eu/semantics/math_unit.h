// The float functions of `math`, with a deliberate error as large as the hardware's may be.
//
// Each result is computed in doubles, and then moved by a fraction of the function's error bound.
// The fraction is a multiplicative hash of the operand, so the error depends on the operands alone.
// A result that a float holds exactly has no error, which covers the manual's special cases. For
// example, sqrt(4) is always 2, and sqrt(2) may be off by 1 ULP.
#pragma once

#include <cstdint>

#include "hardware/isa/instruction.h"
#include "simulator/core/float_mode.h"

namespace genvk::sim::eu {

/// The operand's bits times this multiplier, read as a signed dword and scaled by `noise_scale`,
/// lie between -1 and 1. That is the fraction of the error bound that is added.
inline constexpr uint32_t kNoiseMultiplier = 0x9e3779b1;
constexpr double noise_scale(MathError error) { return error == MathError::None ? 0 : 0x1p-31; }

inline constexpr double kInvAndSqrtUlps = 1;
constexpr double rsq_ulps(MathError error) { return error == MathError::Documented ? 3 : 2; }

/// Converts a bound in ULPs to a relative error, less the half ULP that the final rounding adds.
constexpr double relative_bound(double ulps) { return (ulps - 0.5) * 0x1p-24; }

float approximate(hw::MathFunction function, float x, float y, MathError error);

}  // namespace genvk::sim::eu
