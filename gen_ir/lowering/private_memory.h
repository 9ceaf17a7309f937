// The layout of private arrays in any memory but scratch space.
#pragma once

#include <cstdint>

#include "gen_ir/core/builder.h"

namespace genvk::ir {

/// Turns every access to scratch memory into one of the buffer with the descriptor `buffer`, or of
/// shared memory if that is null. The thread's part starts at the offset `thread`, and interleaves
/// the lanes' dwords. The builder must stand at the start of the function, after `thread`.
void interleave_scratch_accesses(Builder& builder, Value thread, uint32_t lane_bytes,
                                 uint32_t simd_width, Value buffer);

}  // namespace genvk::ir
