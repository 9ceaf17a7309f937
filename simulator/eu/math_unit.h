// The float functions of `math`, which are approximations.
//
// Each errs by up to the bound in the Ivy Bridge manual (volume 4 part 3, "math"), or by Vulkan's
// where that is tighter, since the hardware conforms. The error depends on the operands alone.
// A result that a float holds exactly, which covers the manual's special cases, has none.
#pragma once

#include <cstdint>

#include "hardware/isa/instruction.h"

namespace genvk::sim::eu {

/// The bits of the operand times this, as a signed number times the scale, lie between -1 and 1.
/// That is the share of its bound by which a result errs.
inline constexpr uint32_t kNoiseMultiplier = 0x9e3779b1;
inline constexpr double kNoiseScale = 0x1p-31;

inline constexpr double kInvAndSqrtUlps = 1;
inline constexpr double kRsqUlps = 2;

/// The final rounding uses up half a unit in the last place.
constexpr double relative_bound(double ulps) { return (ulps - 0.5) * 0x1p-24; }

/// `error` scales the error, from 0 to 1.
float approximate(hw::MathFunction function, float x, float y, double error);

}  // namespace genvk::sim::eu
