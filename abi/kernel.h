// What the compiler hands to a driver, and how the driver must start it.
//
// This folder is the whole contract between the two. A driver includes it, translate.h or
// kernels.h, compile.h, and nothing else of the compiler.
//
//   kernel.h           the code, and the registers that a thread starts with
//   arguments.h        the values that a dispatch passes in those registers
//   binding_table.h    how the kernel names buffers, images and samplers
//   descriptor_heap.h  how it names those that take no entry in a table
//   driver_buffers.h   the buffers that a driver adds to make up for what a GPU lacks
//   storage_images.h   and sampled_images.h: what it must tell a kernel about an image
//   opencl_kernel.h    and printf.h: the arguments and the output of an OpenCL kernel
//   work_formula.h     how long a dispatch will run
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "abi/binding_table.h"
#include "abi/work_formula.h"

namespace genvk::abi {

/// The device's subgroupSize: the only width at which the largest workgroup fits every GPU.
/// Programs also size their work by it, and llama.cpp's small matrix product is three times slower
/// at 16.
inline constexpr uint32_t kReportedSubgroupSize = 32;

/// What a kernel needs from the driver at each dispatch.
struct Interface {
  /// The size of a workgroup.
  std::array<uint32_t, 3> local_size{1, 1, 1};
  uint32_t shared_bytes = 0;
  /// The contents of the binding table's entry of kind ConstantData.
  std::vector<uint8_t> constant_data;
  std::vector<Surface> binding_table;
  std::vector<Surface> sampler_table;
  /// For each dword of the pushed registers, the offset in arguments.h that it comes from.
  std::vector<uint16_t> pushed_words;

  uint32_t invocations() const { return local_size[0] * local_size[1] * local_size[2]; }
};

/// Static counts, for people and tools. No dispatch depends on them.
struct Statistics {
  uint32_t instructions = 0;
  uint32_t sends = 0;
  uint32_t loops = 0;
  /// The most general registers in use at once.
  uint32_t registers = 0;
  uint32_t spills = 0;
  uint32_t fills = 0;
};

/// A compiled shader. Each of its threads starts with these registers, each part padded to whole
/// registers:
///
///   r0    the hardware's thread header
///   r1... the pushed words, then `constants`, then a 16-bit local invocation index for each lane
///
/// Lane l of thread t is local invocation t * simd_width + l.
struct Kernel {
  std::vector<uint8_t> code;
  Interface interface;
  uint32_t simd_width = 0;
  std::string simd_width_reason;
  /// Dwords that the code reads from registers, where it cannot have an immediate.
  std::vector<uint32_t> constants;
  bool uses_barrier = false;
  /// The scratch space of each thread, before rounding up to a size that the hardware takes.
  uint32_t scratch_bytes = 0;
  WorkEstimate work;
  Statistics statistics;
  /// These two are empty unless the compiler was asked to keep its text.
  std::string ir_text;
  std::string assembly;
};

}  // namespace genvk::abi
