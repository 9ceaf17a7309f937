#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gen_ir/shader.h"
#include "gen_ir/work_formula.h"

namespace genvk::hw {
struct Gpu;
}

namespace genvk::codegen {

/// The switches of GENVK_DEBUG that steer the compiler.
struct DebugOptions {
  /// 8, 16 or 32 forces that width, or the nearest that the shader allows.
  uint32_t simd_width = 0;
  bool force_spills = false;
  /// Verify the IR and its analyses after each pass, the allocation, and the final instructions.
  bool check = false;
  std::vector<std::string> skipped_passes;
};

struct Options {
  /// The subgroup size that the pipeline requires, or 0.
  uint32_t required_subgroup_size = 0;
  bool allow_varying_subgroup_size = false;
  bool require_full_subgroups = false;
  /// Whether WorkgroupId must add the dispatch's base.
  bool dispatch_base = false;
  /// Whether accesses outside a buffer must stay harmless.
  bool robust_access = false;
  /// Fill Kernel::ir_text and Kernel::assembly.
  bool keep_text = false;
  DebugOptions debug;
  /// If set, gets the name of each pass and the program's text after it.
  std::function<void(std::string_view pass, std::string_view text)> dump;
};

struct Statistics {
  uint32_t instructions = 0;
  uint32_t sends = 0;
  uint32_t loops = 0;
  /// The most general registers in use at once.
  uint32_t registers = 0;
  uint32_t spills = 0;
  uint32_t fills = 0;
};

/// A thread starts with the hardware's header in r0. From r1 follow the pushed words, then
/// `constants`, and then a 16-bit local invocation index for each lane, each part padded to whole
/// registers. Lane l of thread t is local invocation t * simd_width + l.
struct Kernel {
  std::vector<uint8_t> code;
  ir::Interface interface;
  uint32_t simd_width = 0;
  std::string simd_width_reason;
  std::vector<uint32_t> constants;
  bool uses_barrier = false;
  /// For each thread, before rounding up to a size that the hardware can be given.
  uint32_t scratch_bytes = 0;
  ir::WorkEstimate work;
  Statistics statistics;
  std::string ir_text;
  std::string assembly;
};

/// Compiles what the front end made. Throws ir::CompileError. Safe to call from many threads.
Kernel compile(ir::Shader shader, const hw::Gpu& gpu, const Options& options);

/// The names that `Options::dump` gets, in order.
std::vector<std::string_view> pass_names();

}  // namespace genvk::codegen
