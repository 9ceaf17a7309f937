// The index space of one dispatch.
#pragma once

#include "opencl/program/kernel.h"

namespace genvk::opencl {

struct Range {
  /// Checks the arguments of clEnqueueNDRangeKernel, and chooses a local size if none is given.
  Range(const Kernel& kernel, cl_uint dimensions, const size_t* offset, const size_t* global,
        const size_t* local);

  bool is_empty() const { return std::ranges::count(groups, 0U) != 0; }

  uint32_t dimensions;
  std::array<uint64_t, 3> offset{};
  LocalSize local{1, 1, 1};
  device::GroupCounts groups{};
  /// Whether an id may need more than 32 bits.
  bool is_wide = false;
};

}  // namespace genvk::opencl
