#pragma once

#include "spirv_frontend/kernels.h"
#include "tests/unit/spirv_frontend/fixture.h"

namespace genvk::spirv {

/// Translates for a work-group of 8, lowers the pointers, and verifies before and after.
ir::Shader lower_kernel(const Words& module, KernelOptions options = {});

/// Interprets one work-group of a kernel whose only argument is a buffer, and gives its contents.
Words run_kernel(ir::Shader shader, Words data);

/// The message of the CompileError that `action` throws.
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const ir::CompileError& error) {
    return error.what();
  }
  return "(accepted)";
}

/// Tests of OpenCL C, which skip without its compiler.
class KernelSource : public testing::Test {
 protected:
  void SetUp() override;
  static Words build(const std::string& source, const char* gpu = "skl");
  /// The same in OpenCL C 3.0, with the generic address space, which modules from elsewhere use.
  static Words build_with_generic_pointers(const std::string& source);
};

}  // namespace genvk::spirv
