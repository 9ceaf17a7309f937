// Half floats, in every rounding mode and on any host.
#pragma once

#include <cstdint>

#include "simulator/core/float_mode.h"

namespace genvk::sim::eu {

double from_half(uint16_t bits);
uint16_t to_half(double value, Rounding rounding);

/// A denormal becomes a zero of the same sign.
constexpr uint16_t flush_half(uint16_t bits) { return (bits & 0x7c00) != 0 ? bits : bits & 0x8000; }

}  // namespace genvk::sim::eu
