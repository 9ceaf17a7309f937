// A step of fuse_operations.
#pragma once

#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Takes common factors out of chains of multiply-adds, where several chains can then share a sum.
void factor_products(Shader& shader);

}  // namespace genvk::ir
