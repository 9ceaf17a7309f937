// Floats with a five-bit exponent: halves, and the 11- and 10-bit floats of packed texels.
#pragma once

#include <cstdint>

#include "simulator/eu/float_mode.h"

namespace genvk::sim::eu {

inline constexpr unsigned kHalfFractionBits = 10;

/// The sign, if there is one, lies above the exponent.
double from_small_float(uint32_t bits, unsigned fraction_bits = kHalfFractionBits);
uint32_t to_small_float(double value, Rounding rounding,
                        unsigned fraction_bits = kHalfFractionBits);

/// A denormal becomes a zero of the same sign.
constexpr uint32_t flush_half(uint32_t bits) { return (bits & 0x7c00) != 0 ? bits : bits & 0x8000; }

}  // namespace genvk::sim::eu
