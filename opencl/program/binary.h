// A program's code as SPIR-V, and its form as a binary of the API. A binary holds no machine code,
// which depends on the size of a work-group and is kept in the disk cache (executable.h).
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "opencl/api/entry_points.h"
#include "spirv_frontend/kernels.h"
#include "toolchain/target.h"

namespace genvk::opencl {

struct Code {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<uint32_t> spirv;
  /// Whether -cl-fast-relaxed-math applies to all of it.
  bool relaxed_math = false;
};

/// Empty if there is no code.
std::vector<std::byte> save_binary(const Code& code, const toolchain::Target& target);
/// Returns nothing if the binary is damaged, or was made for another target.
std::optional<Code> load_binary(std::span<const std::byte> binary, const toolchain::Target& target);

}  // namespace genvk::opencl
