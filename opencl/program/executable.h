// A linked program, and the machine code of its kernels.
//
// The compiler wants the size of a work-group and of each local-memory argument as constants, and
// OpenCL gives them only when a kernel is enqueued. So a build runs only the front end, which finds
// the program's faults. Each combination that is enqueued, a variant, is compiled on its first use.
// A result that was slow to make is also kept in the disk cache.
#pragma once

#include <map>

#include "device/kernel/program.h"
#include "opencl/platform/context.h"
#include "opencl/program/binary.h"
#include "support/hash.h"

namespace genvk::opencl {

using LocalSize = std::array<uint32_t, 3>;

/// All that a kernel's code depends on, beside its program: see spirv::KernelOptions.
struct VariantKey {
  auto operator<=>(const VariantKey&) const = default;

  LocalSize local_size{};
  std::vector<uint32_t> local_argument_bytes;
  bool has_distinct_buffers = true;
  bool has_wide_global_ids = false;
  /// 0 lets the compiler choose.
  uint32_t subgroup_size = 0;
};

struct Variant {
  device::Program program;
  std::vector<uint8_t> printf_strings;
};

/// Safe to use from many threads.
class Executable {
 public:
  /// Throws ir::CompileError.
  Executable(std::shared_ptr<Context> context, Code code);

  const std::vector<abi::KernelSignature>& kernels() const { return module_.kernels; }
  uint32_t pointer_bytes() const { return module_.pointer_bytes; }

  /// The variant must be released before this object. Throws if the GPU cannot run it.
  std::shared_ptr<const Variant> variant(size_t kernel, VariantKey key);
  /// The kernel's subgroup size. Once the application has asked, all later variants must keep it.
  /// If it is still open, it is that of the variant that was used last, or else of the variant for
  /// `key`.
  uint32_t fix_subgroup_size(size_t kernel, const VariantKey& key);
  /// The private memory of a work-item in the latest variant, or 0 before the first.
  uint32_t private_bytes(size_t kernel) const;

 private:
  struct KernelState {
    std::map<VariantKey, std::shared_ptr<const Variant>> variants;
    std::shared_ptr<const Variant> latest;
    uint32_t subgroup_size = 0;
  };

  spirv::TranslatedKernel translate(size_t kernel, const VariantKey& key) const;
  void check_kernels() const;
  std::shared_ptr<const Variant> compile(size_t kernel, const VariantKey& key) const;

  std::shared_ptr<Context> context_;
  Code code_;
  spirv::ModuleInfo module_;
  /// Covers the code, the GPU and this build of the driver.
  Hash hash_;
  mutable std::mutex mutex_;
  std::vector<KernelState> states_;
};

}  // namespace genvk::opencl
