#pragma once

#include <string>

#include "codegen/compile.h"

namespace genvk::codegen {

/// What a shader sees as its subgroup size unless the pipeline requires one or lets it vary.
inline constexpr uint32_t kReportedSubgroupSize = 32;

struct WidthChoice {
  uint32_t lanes = 0;
  std::string reason;
};

/// Picks the one width at which a shader is compiled. Throws if its workgroup fits none.
WidthChoice choose_simd_width(const ir::Shader& shader, const hw::Gpu& gpu, const Options& options);

/// Whether the subgroup size that the shader sees is the SIMD width.
bool subgroup_size_follows_width(const ir::Shader& shader, const Options& options);

}  // namespace genvk::codegen
