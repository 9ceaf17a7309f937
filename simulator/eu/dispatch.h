// Runs one GPGPU_WALKER: the only entry from the command streamer into the execution units.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "simulator/eu/address_space.h"

namespace genvk::hw {
struct Gpu;
}

namespace genvk::sim {

class Accesses;

/// From STATE_BASE_ADDRESS.
struct StateBases {
  uint64_t general = 0;
  uint64_t surface = 0;
  uint64_t dynamic = 0;
  uint64_t instruction = 0;
  uint64_t bindless_surface = 0;
  uint32_t bindless_bytes = 0;  ///< Of surface states there. None until that base is set.
};

/// INTERFACE_DESCRIPTOR_DATA, with offsets and sizes in bytes.
struct KernelDescriptor {
  uint64_t kernel_offset = 0;         ///< From the instruction base.
  uint32_t binding_table_offset = 0;  ///< From the surface base.
  uint32_t sampler_state_offset = 0;  ///< From the dynamic base.
  uint32_t shared_memory_bytes = 0;
  uint32_t cross_thread_registers = 0;
  uint32_t per_thread_registers = 0;
  uint32_t threads_per_group = 1;  ///< How many a barrier waits for.
  uint32_t rounding_mode = 0;      ///< As encoded; the same code starts in cr0.
  bool barrier_enable = false;
  bool retain_denormals = false;
  bool alternate_float_mode = false;
  bool single_program_flow = false;
};

/// GPGPU_WALKER, after indirect dimensions have been read.
struct Walker {
  uint32_t simd = 8;                         ///< 8, 16 or 32.
  std::array<uint32_t, 3> threads{1, 1, 1};  ///< Width, height, depth: each counter maximum + 1.
  std::array<uint32_t, 3> first_group{};
  std::array<uint32_t, 3> group_end{1, 1, 1};  ///< The "dimension" fields, one past the last id.
  uint32_t right_mask = ~0U;
  uint32_t bottom_mask = ~0U;
};

/// From MEDIA_VFE_STATE.
struct Scratch {
  uint64_t offset = 0;               ///< From the general base.
  uint32_t per_thread_encoding = 0;  ///< The field as encoded, which r0 repeats.
  uint32_t per_thread_bytes = 0;     ///< 0 when the state gives no scratch space.
};

struct RunOptions {
  uint64_t seed = 0;          ///< Chooses the garbage and the interleaving of threads.
  unsigned host_threads = 0;  ///< 0 uses every core.
  bool exact_math = false;    ///< `math` rounds correctly, rather than erring as far as it may.
  bool pedantic = false;      ///< Demand the workarounds that other drivers leave out, too.
  /// A workgroup that executes more instructions than this has hung.
  uint64_t instruction_budget = uint64_t{1} << 31;
  const std::atomic<bool>* cancel = nullptr;  ///< When set, the dispatch stops as a hang.
};

struct Dispatch {
  StateBases bases;
  KernelDescriptor kernel;
  Walker walker;
  Scratch scratch;
  /// CURBE or indirect data: the cross-thread registers, then each thread's own.
  std::span<const std::byte> payload;
  /// Indirect data reaches the registers the other way round, the thread's own part first, which
  /// is where Intel's OpenCL compiler reads it.
  bool payload_is_indirect = false;
  RunOptions options;
  /// If set, gets every byte that the threads touch outside scratch space and shared memory.
  Accesses* accesses = nullptr;
};

struct DispatchStatistics {
  uint32_t simd = 0;
  uint64_t threads = 0;
  uint64_t instructions = 0;  ///< Executed, over all threads.
  uint64_t sends = 0;
  uint32_t scratch_bytes = 0;  ///< Per thread.
};

struct DispatchFault {
  bool is_hang = false;
  std::string message;  ///< Names the instruction and the rule.
};

struct DispatchResult {
  DispatchStatistics statistics;
  std::optional<DispatchFault> fault;
};

/// Runs every workgroup to its end, or to the first fault. Helper threads live only for the call.
DispatchResult run_dispatch(const hw::Gpu& gpu, const AddressSpace& memory,
                            const Dispatch& dispatch);

}  // namespace genvk::sim
