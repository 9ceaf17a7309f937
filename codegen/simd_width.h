#pragma once

#include <string>

#include "codegen/compile.h"

namespace genvk::codegen {

/// The device's subgroupSize: the only width at which the largest workgroup fits every GPU.
/// Programs also size their work by it, and llama.cpp's small matrix product is three times slower
/// at 16.
inline constexpr uint32_t kReportedSubgroupSize = 32;

/// The most private memory that a thread keeps in scratch space: half of the largest, so that
/// spills have the rest. More lies in a buffer.
inline constexpr uint64_t kMostPrivateBytes = 1 << 20;

struct WidthChoice {
  uint32_t lanes = 0;
  std::string reason;
};

/// What a shader knows of its subgroups.
struct SubgroupUse {
  /// Its results may depend on which invocations share a subgroup.
  bool is_observable = false;
  /// It reads SubgroupSize.
  bool reads_size = false;
};

/// Lowering adds subgroup operations of its own, which work at any size, so ask this before it.
SubgroupUse find_subgroup_use(const ir::Shader& shader);

/// The subgroup size that a shader may count on, or 0 where any will do.
uint32_t promised_subgroup_size(const ir::Shader& shader, SubgroupUse use, const Options& options);

/// Picks the one width at which a shader is compiled. `subgroup_size` is the promised one, or 0.
/// Throws if its workgroup fits none.
WidthChoice choose_simd_width(const ir::Shader& shader, const hw::Gpu& gpu, const Options& options,
                              uint32_t subgroup_size);

}  // namespace genvk::codegen
