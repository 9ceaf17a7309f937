#pragma once

#include <cstdint>

#include "gen_ir/shader.h"

namespace genvk::ir {

/// What a shader knows of its subgroups. Lowering adds subgroup operations of its own, which work
/// at any size, so this must be asked before it.
struct SubgroupUse {
  /// Its results may depend on which invocations share a subgroup.
  bool is_observable = false;
  /// It reads SubgroupSize.
  bool reads_size = false;
};

SubgroupUse find_subgroup_use(const Shader& shader);

/// Makes each thread of `simd_width` lanes act as several subgroups of `size`, which is smaller.
/// Afterwards the subgroup operations and built-ins are those of the whole thread.
void pack_subgroups(Shader& shader, uint32_t size, uint32_t simd_width);

}  // namespace genvk::ir
