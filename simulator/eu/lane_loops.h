// Steps for common dword operations that the host has no vector form of. Their sources are those of
// vector steps, and the third is a constant made of the bits below.
#pragma once

#include "simulator/eu/step.h"

namespace genvk::sim::eu {

inline constexpr uint32_t kFirstIsSigned = 1;
inline constexpr uint32_t kSecondIsSigned = 2;

/// The 64-bit product goes to the operation's destination, which is the accumulator.
void multiply_into_accumulator(Convoy convoy, const Step& step);
/// `mach`, with the high dwords going to `Step::dst`.
void multiply_high(Convoy convoy, const Step& step);
/// The quotient or the remainder, as the operation asks, goes to `Step::dst`.
void divide(Convoy convoy, const Step& step);

}  // namespace genvk::sim::eu
