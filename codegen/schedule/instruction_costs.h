// What an instruction costs, as the scheduler and the choice of the width estimate it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codegen/machine/program.h"

namespace genvk::codegen {

/// Latencies in cycles, as Intel's compiler has them (visa/LocalScheduler/LatencyTable.h). Buffers
/// are taken to miss L3 half the time, and spill slots to hit it.
inline constexpr uint32_t kArithmeticLatency = 14;
inline constexpr uint32_t kMathLatency = 24;
inline constexpr uint32_t kPayloadLatency = 36;
inline constexpr uint32_t kCacheLatency = 150;
inline constexpr uint32_t kGlobalLatency = 270;
inline constexpr uint32_t kBarrierLatency = 200;

/// A pipe is four lanes of dwords wide.
inline constexpr uint32_t kCyclesPerRegister = 2;

/// The cycles from the issue of an instruction until its thread can issue the next.
inline uint32_t issue_cycles(const Instruction& inst) {
  if (inst.kind == Kind::Send) return 2;
  const unsigned bytes = std::max<unsigned>(inst.dst.stride, inst.src[0].size());
  const uint32_t cycles = kCyclesPerRegister * registers_for(inst.lanes.count * bytes);
  return inst.is(Opcode::Math) ? 2 * cycles : cycles;
}

/// The cycles from the issue of an instruction until its result can be read.
inline uint32_t latency_of(const Instruction& inst) {
  if (inst.kind == Kind::Send) {
    if (!inst.dst) return 2;
    return (inst.reads & (kSharedMemory | kSpillMemory)) != 0 ? kCacheLatency : kGlobalLatency;
  }
  if (inst.kind == Kind::Indirect || inst.kind == Kind::MultiplyHigh) return 2 * kArithmeticLatency;
  return std::max(issue_cycles(inst), inst.is(Opcode::Math) ? kMathLatency : kArithmeticLatency);
}

}  // namespace genvk::codegen
