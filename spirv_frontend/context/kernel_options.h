// What the caller of translate_kernel() supplies besides the module.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "spirv_frontend/context/options.h"

namespace genvk::spirv {

/// The code depends on all of these, so a driver keeps one compiled kernel for each combination.
struct KernelOptions {
  /// The kernel's name. An empty name selects the module's only kernel.
  std::string_view name;
  /// The size of a work-group. All 0 stands for the kernel's required size.
  std::array<uint32_t, 3> local_size{};
  /// The size of each local-memory argument, by the argument's number. Other entries are ignored,
  /// and missing ones are 0.
  std::span<const uint32_t> local_argument_bytes;
  std::span<const Specialization> specializations;
  /// A promise that no buffer argument which the kernel may write shares memory with another
  /// argument, be that a buffer or an image, and that no image which it writes shares a buffer's.
  /// Loads can then be merged and moved across stores, as if every pointer were `restrict`.
  bool has_distinct_buffers = false;
  /// Must be set if a global offset plus a global size may reach 2^32. Without it, ids are
  /// computed in 32 bits.
  bool has_wide_global_ids = false;
  /// For -cl-fast-relaxed-math: the compiler may assume that there are no infinities, NaNs or
  /// signed zeros, may reassociate, and may use the looser error bounds.
  bool relaxed_math = false;
};

}  // namespace genvk::spirv
