// Moves private arrays from scratch space to spare shared memory.
//
// In scratch space, lanes that index an array differently touch a cache line each, and the arrays
// of all threads compete for the cache. In shared memory each lane gets a bank to itself, so any
// indices take one cycle of the data port:
//
//   address = begin + (subgroup_id * lane_bytes + offset) * simd_width + lane * 4

#include <utility>

#include "gen_ir/core/edits.h"
#include "gen_ir/lowering/private_memory.h"
#include "gen_ir/lowering/variables/variables.h"

namespace genvk::ir {

void place_arrays(Shader& shader, const Target& target, uint32_t max_bytes) {
  const uint32_t width = target.simd_width;
  const uint32_t threads = (shader.interface.invocations() + width - 1) / width;
  const uint32_t begin = (shader.interface.shared_bytes + 3) & ~3U;
  const uint64_t end = begin + uint64_t{shader.scratch_bytes} * width * threads;
  if (shader.scratch_bytes == 0 || end > max_bytes) return;
  shader.interface.shared_bytes = static_cast<uint32_t>(end);
  const uint32_t lane_bytes = std::exchange(shader.scratch_bytes, 0);

  Builder b(shader.function, shader.function.first());
  const Value thread = b(Op::IMul, b.emit(Op::SubgroupId, Type::B32), b.u32(lane_bytes * width));
  interleave_scratch_accesses(b, add_constant(b, thread, begin), lane_bytes, width, {});
}

}  // namespace genvk::ir
