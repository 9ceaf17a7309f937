// Expansions of the 64-bit operations that the hardware lacks. `a`, `b` and `c` are the operands.
#pragma once

#include "gen_ir/core/builder.h"

namespace genvk::ir {

/// Expands a 64-bit multiply-high, division, remainder or bit operation. A bit count or a bit
/// number is returned as a B32.
Value expand_wide_integer(Builder& builder, Op op, Value a, Value b, Value c);

/// Expands an operation that takes or gives a 64-bit integer into operations on B32. Returns null
/// for any other operation.
Value expand_to_dword_pairs(Builder& builder, Op op, Type type, Value a, Value b, Value c);

/// Splits each B64 phi that has a Pack among its operands into two B32 phis.
void split_packed_phis(Function& function);

/// Expands division, roots and rounding of doubles, to within about an ulp. The other functions get
/// the precision of a float, which is all that Vulkan requires.
Value expand_double(Builder& builder, Op op, Value a, Value b);

/// Converts a double to a float that rounds to the same half as the double does. This is rounding
/// to odd, which makes rounding twice harmless.
Value round_to_odd_float(Builder& builder, Value value);

}  // namespace genvk::ir
