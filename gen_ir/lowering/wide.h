#pragma once

#include "gen_ir/builder.h"

// The 64-bit operations that the hardware lacks, in terms of simpler ones.

namespace genvk::ir {

/// Multiply-high, division, remainder and the bit operations. Counts and bit numbers are B32.
Value expand_wide_integer(Builder& builder, Op op, Value a, Value b, Value c);

/// An operation that takes or gives a 64-bit integer, in terms of B32. Nothing for any other.
Value expand_to_dword_pairs(Builder& builder, Op op, Type type, Value a, Value b, Value c);

/// Splits in two each B64 phi that joins packed dwords.
void split_packed_phis(Function& function);

/// Division, roots and rounding of doubles, to about an ulp. The other functions get the precision
/// of a float, which is all that Vulkan asks.
Value expand_double(Builder& builder, Op op, Value a, Value b);

/// A double as a float that rounds to the same half, so that rounding twice does no harm.
Value round_to_odd_float(Builder& builder, Value value);

}  // namespace genvk::ir
