// How long a subslice's data port takes to serve a shader's messages, beside its other units.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>

#include "gen_ir/analysis/uniformity.h"
#include "gen_ir/optimize/memory/invocation_values.h"

namespace genvk::ir {

/// The bytes that the port moves in a cycle: a cache line, or a dword of each bank of shared memory
/// (Intel's OpenCL Developer Guide for Processor Graphics, "Memory Access Overview").
inline constexpr uint32_t kPortBytes = 64;
/// The lanes of simple instructions that a subslice's EUs finish in a cycle.
inline constexpr float kAluLanes = 64;

/// The bytes that each lane of a load, a store or an atomic moves.
uint32_t moved_bytes(const Function& function, Value access);

/// The cycles of a message to shared memory whose lanes move `bytes` at `addresses`. A bank serves
/// one dword a cycle, but any number of lanes may read that dword.
uint32_t shared_memory_cycles(std::span<const uint64_t> addresses, uint32_t bytes, bool only_reads);

/// Cycles that a subslice's units work for one thread.
struct UnitTimes {
  float port = 0;
  float alu = 0;
  float sampler = 0;
  /// The subslice's share of the link to memory, which every stored byte must cross.
  float link = 0;
};

/// The UnitTimes of each loop's iteration, and of the code outside all loops. A pass asks it
/// whether moving work from the port to another unit pays.
class PortBalance {
 public:
  /// Finds the times only around those of `accesses` that are varying.
  PortBalance(const Shader& shader, const Target& target, std::span<const Value> accesses);

  const Uniformity& uniformity() const { return uniformity_; }
  /// The port's cycles for an access as it is, and if it moved whole aligned dwords.
  float cycles(Value access);
  float aligned_cycles(Value access);
  /// The cycles of this many varying instructions.
  float alu_cycles(uint32_t instructions) const { return instructions * lanes_ / kAluLanes; }

  /// The times of the innermost loop around `access`, or of the code outside all loops.
  UnitTimes around(Value access) const {
    return times_.get(uniformity_.structure().loop_of(access));
  }
  /// Whether adding `change` to the times around `access` makes the code faster.
  bool pays(Value access, const UnitTimes& change) const;
  /// Adds `change` if it pays, and returns whether.
  bool trade(Value access, const UnitTimes& change);

 private:
  /// Empty if they are unknown.
  std::span<const uint64_t> addresses_of(Value access);
  UnitTimes time_of(Value value);
  float measure_aligned(Value access);

  const Function& function_;
  const Uniformity uniformity_{function_};
  const float lanes_;
  InvocationValues values_;
  /// Unrolled code repeats one pattern of lanes at many offsets. So the result of aligned_cycles()
  /// is kept, by the address without its constant, that constant modulo kPortBytes, the size and
  /// the operation.
  std::map<std::tuple<uint32_t, uint64_t, uint32_t, Op>, float> known_cycles_;
  /// By Loop marker. The null value stands for the code outside all loops.
  ValueMap<UnitTimes> times_{function_};
};

}  // namespace genvk::ir
