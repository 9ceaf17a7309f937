// What OpenCL C may use on a GPU. The compiler's macros and the device's queries both come from
// here, so they cannot disagree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace genvk::hw {
struct Gpu;
}

namespace genvk::toolchain {

struct Target {
  bool has(std::string_view extension_or_feature) const;

  /// The width of a pointer and of size_t: 32 or 64.
  uint32_t address_bits = 64;
  /// The extensions of the language, such as "cl_khr_fp64".
  std::vector<std::string> extensions;
  /// The optional features of OpenCL C 3.0, such as "__opencl_c_fp64".
  std::vector<std::string> features;
};

Target target_of(const hw::Gpu& gpu);

/// Declares the target's functions that clang does not declare by itself.
std::string declarations_for(const Target& target);

}  // namespace genvk::toolchain
