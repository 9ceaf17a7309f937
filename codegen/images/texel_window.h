// Reads of storage images whose texels are wider than any format that typed reads have.
#pragma once

#include "codegen/images/texel.h"
#include "gen_ir/core/shader.h"

namespace genvk::codegen {

/// Builds the reads of one texel's dwords, which give 0 outside the image. `read` is a LoadImage
/// whose descriptor is already the raw one. If `texel_bytes` is a constant, the entries past the
/// end of the texel are null.
Texel read_through_window(ir::Shader& shader, ir::Builder& builder, ir::Value read,
                          ir::Value texel_bytes);

}  // namespace genvk::codegen
