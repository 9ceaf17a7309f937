// The choice of the SIMD width, and of the subgroup size that goes with it.
#pragma once

#include <cstdint>
#include <optional>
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
  /// Whether half the lanes are allowed too, and have a chance of being faster.
  bool may_halve = false;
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

/// Whether half the lanes of a finished program promise a gain that is worth compiling them.
bool is_half_worth_trying(const Program& program, const ir::Shader& shader, const hw::Gpu& gpu);

/// Compares two finished programs of a shader. If the narrower is faster, returns the reason to
/// give.
std::optional<std::string> reason_for_half(const Program& half, const Program& whole,
                                           const ir::Shader& shader, const hw::Gpu& gpu);

}  // namespace genvk::codegen
