// The driver's own kernels, which do transfers. Their SPIR-V is embedded in the library, and each
// is compiled when it is first needed.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "codegen/compile.h"
#include "device/kernel/program.h"

namespace genvk::device {

/// Safe to use from many threads.
class BuiltinKernels {
 public:
  /// `debug` steers their compilation, but none of them is printed.
  explicit BuiltinKernels(Context& context, const codegen::DebugOptions& debug = {})
      : context_(context), options_{.debug = debug} {
    options_.debug.print = {};
  }

  Context& context() const { return context_; }
  /// `spirv` must be a static array, because its address is the key of the cache.
  const Program& get(std::span<const uint32_t> spirv);

 private:
  Context& context_;
  codegen::Options options_;
  std::mutex mutex_;
  std::map<const uint32_t*, Program> programs_;
};

}  // namespace genvk::device
