#pragma once

#include "gen_ir/builder.h"

// The 64-bit operations that no generation has, in terms of those that Gen8 has.

namespace genvk::ir {

/// Multiply-high, division, remainder and the bit operations. Counts and bit numbers are B32.
Value expand_wide_integer(Builder& builder, Op op, Value a, Value b, Value c);

/// Division, roots and rounding of doubles, to about an ulp. The other functions get the precision
/// of a float, which is all that Vulkan asks.
Value expand_double(Builder& builder, Op op, Value a, Value b);

/// A double as a float that rounds to the same half, so that rounding twice does no harm.
Value round_to_odd_float(Builder& builder, Value value);

}  // namespace genvk::ir
