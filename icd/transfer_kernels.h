// The driver's own kernels, from the GLSL in kernels/. Each is compiled when it is first needed.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "icd/gpu/program.h"

namespace genvk::icd {

enum class TransferKernel : uint8_t {
  CopyBytes,
  CopyDwords,
  CopyOwords,
  FillDwords,
  FillOwords,
  CopyQueries,
  CopyImageBytes,
  CopyImageDwords,
  Count,
};

/// Safe to use from many threads.
class TransferKernels {
 public:
  struct Compiled {
    Compiled(GpuResources& resources, const codegen::Kernel& kernel)
        : interface(kernel.interface), program(resources, kernel) {}

    ir::Interface interface;
    Program program;
  };

  explicit TransferKernels(GpuResources& resources) : resources_(resources) {}
  const Compiled& get(TransferKernel kernel);

 private:
  GpuResources& resources_;
  std::mutex mutex_;
  std::array<std::unique_ptr<Compiled>, static_cast<size_t>(TransferKernel::Count)> compiled_;
};

}  // namespace genvk::icd
