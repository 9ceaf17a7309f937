// Moves private arrays from scratch space to a buffer. Each running thread has a unique ThreadSlot,
// and so its own part of the buffer. Within that part the lanes' dwords are interleaved, so that
// lanes that access the same offset share a cache line:
//
//   address = thread_slot * stride + offset * simd_width + lane * 4

#include "gen_ir/lowering/private_memory.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::ir {

void lower_private_memory(Shader& shader, uint32_t simd_width) {
  const uint32_t lane_bytes = std::exchange(shader.scratch_bytes, 0);
  if (lane_bytes == 0) return;
  // Rounding the stride up lets pipelines share a buffer. It goes to a power of two, or for large
  // sizes to a multiple of this, to bound the waste.
  constexpr uint32_t kMaxRoundingBytes = 64 << 10;
  const uint32_t needed = lane_bytes * simd_width;
  const uint32_t step = std::min(std::bit_ceil(needed), kMaxRoundingBytes);
  const uint32_t stride = (needed + step - 1) / step * step;
  const uint32_t surface = add_thread_memory(shader, stride);

  Builder b(shader.function, shader.function.first());
  const Value thread = b(Op::IMul, b.emit(Op::ThreadSlot, Type::B32), b.u32(stride));
  interleave_scratch_accesses(b, thread, lane_bytes, simd_width, b.u32(surface));
}

void interleave_scratch_accesses(Builder& b, Value thread, uint32_t lane_bytes, uint32_t simd_width,
                                 Value buffer) {
  Function& function = b.function();
  const Value lane = b(Op::IAdd, b(Op::Shl, b.emit(Op::LaneId, Type::B32), b.u32(2)), thread);
  for (const Value access : function) {
    const Op op = function.op(access);
    if (op != Op::LoadScratch && op != Op::StoreScratch) continue;
    b.stand_in_for(access);
    // An offset out of range would reach the memory of another thread.
    const Value offset = b(Op::UMin, function.operand(access, 0), b.u32(lane_bytes - 4));
    const Value row = b(Op::Shl, offset, b.u32(std::countr_zero(simd_width)));
    std::vector<Value> operands{b(Op::IAdd, lane, row)};
    if (buffer) operands.insert(operands.begin(), buffer);
    if (op == Op::StoreScratch) operands.push_back(function.operand(access, 1));
    const Op load = buffer ? Op::LoadBuffer : Op::LoadShared;
    const Op store = buffer ? Op::StoreBuffer : Op::StoreShared;
    function[access].op = op == Op::LoadScratch ? load : store;
    function.set_operands(access, operands);
  }
}

}  // namespace genvk::ir
