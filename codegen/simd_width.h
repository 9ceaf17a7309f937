#pragma once

#include <string>

#include "codegen/compile.h"
#include "gen_ir/lowering/subgroup_size.h"

namespace genvk::codegen {

/// The device's subgroupSize. It is the width that suits most shaders, so that binding a shader to
/// it seldom costs anything.
inline constexpr uint32_t kReportedSubgroupSize = 16;

struct WidthChoice {
  uint32_t lanes = 0;
  std::string reason;
};

/// The subgroup size that a shader may count on, or 0 where any will do.
uint32_t promised_subgroup_size(const ir::Shader& shader, ir::SubgroupUse use,
                                const Options& options);

/// The least width at which the shader's workgroup fits the GPU. Throws if it fits none.
uint32_t narrowest_simd_width(const ir::Shader& shader, const hw::Gpu& gpu);

/// Picks the one width at which a shader is compiled. `subgroup_size` is the promised one, or 0.
WidthChoice choose_simd_width(const ir::Shader& shader, const hw::Gpu& gpu, const Options& options,
                              uint32_t subgroup_size);

}  // namespace genvk::codegen
