// The compiler as a driver sees it: Gen IR in, a kernel (abi/kernel.h) out.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/kernel.h"
#include "gen_ir/core/shader.h"
#include "support/debug_words.h"

namespace genvk::hw {
struct Gpu;
}

namespace genvk::codegen {

/// The switches of GENVK_DEBUG that steer the compiler.
struct DebugOptions {
  /// 8, 16 or 32 forces that width, or the nearest that the shader allows. 0 forces none.
  uint32_t simd_width = 0;
  /// Whether to spill even if the registers would suffice, which tests the spiller.
  bool force_spills = false;
  /// Whether to verify the IR after each pass, the register allocation, and the final instructions.
  bool check = false;
  std::vector<std::string> skipped_passes;
  /// What to print on standard error.
  struct {
    bool ir = false;
    bool assembly = false;
    bool passes = false;
  } print;
};

/// Takes the compiler's words out of `words`.
DebugOptions read_debug_options(DebugWords& words);

struct Options {
  /// The subgroup size that the pipeline requires, or 0.
  uint32_t required_subgroup_size = 0;
  /// These two are the flags of the same names on a Vulkan shader stage.
  bool allow_varying_subgroup_size = false;
  bool require_full_subgroups = false;
  /// Whether WorkgroupId must add the dispatch's base.
  bool dispatch_base = false;
  /// Whether accesses outside a buffer must stay harmless.
  bool robust_access = false;
  /// Whether read-only buffers may be read through the sampler. The driver must then invalidate the
  /// sampler's cache after writes to them, as it does for sampled images.
  bool may_sample_buffers = false;
  /// Whether to fill Kernel::ir_text and Kernel::assembly.
  bool keep_text = false;
  DebugOptions debug;
  /// If set, this is called after each pass with the pass's name and the program's text.
  std::function<void(std::string_view pass, std::string_view text)> dump;
};

/// Compiles a shader from the front end. Throws ir::CompileError if the GPU cannot run it. Many
/// threads may call this at once.
abi::Kernel compile(ir::Shader shader, const hw::Gpu& gpu, const Options& options);

/// The names of all passes, each once, in the order in which they first run.
std::vector<std::string_view> pass_names();

/// The names of the passes that only improve the code, and so can be skipped.
std::vector<std::string_view> optional_pass_names();

}  // namespace genvk::codegen
