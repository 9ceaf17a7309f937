// The choice of the SIMD width, and of the subgroup size that goes with it.
#pragma once

#include <cstdint>
#include <string>

#include "codegen/compile.h"
#include "codegen/machine/program.h"

namespace genvk::codegen {

/// The maximum scratch space of one thread, for its spills and its private memory together.
inline constexpr uint64_t kMaxThreadScratchBytes = 2 << 20;
/// The maximum private memory that one thread keeps in scratch space, so that spills have the other
/// half. Larger private memory lies in a buffer.
inline constexpr uint64_t kMaxThreadPrivateBytes = kMaxThreadScratchBytes / 2;

struct WidthChoice {
  uint32_t lanes = 0;
  /// Why this width was chosen, as users see it in the statistics.
  std::string reason;
  /// Whether half and twice the lanes are allowed too, and have a chance of being faster.
  bool may_narrow = false;
  bool may_widen = false;
};

/// What a shader knows of its subgroups.
struct SubgroupUse {
  /// Whether the shader's results may depend on which invocations share a subgroup.
  bool is_observable = false;
  /// Whether the shader reads the built-in SubgroupSize.
  bool reads_size = false;
};

/// Call this before lowering, which adds subgroup operations of its own that work at any size.
SubgroupUse find_subgroup_use(const ir::Shader& shader);

/// The subgroup size that a shader may count on, or 0 where any will do.
uint32_t promised_subgroup_size(const ir::Shader& shader, SubgroupUse use, const Options& options);

/// Picks the width at which a shader is compiled first. `subgroup_size` is the promised size, or 0.
/// Throws ir::CompileError if the workgroup needs too many threads at every allowed width.
WidthChoice choose_simd_width(const ir::Shader& shader, const hw::Gpu& gpu, const Options& options,
                              uint32_t subgroup_size);

/// The estimated cycles of a shader's scheduled program, for comparison with another width's.
float estimate_cycles(const Program& program, const ir::Shader& shader, const hw::Gpu& gpu);

/// The share of the first width's estimate below which another width wins.
float winning_share(uint32_t lanes, uint32_t first_lanes);

/// Whether twice or half the lanes promise a gain that is worth a second run of the back end.
bool is_worth_trying(uint32_t lanes, const Program& program, const ir::Shader& shader,
                     const hw::Gpu& gpu);

}  // namespace genvk::codegen
