// OpenCL C in, Kernel SPIR-V out. The distribution's clang and llvm-spirv do the work
// as child processes, because two copies of LLVM in one process crash it and the translator can
// abort. Many threads may compile at once.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "toolchain/build_options.h"
#include "toolchain/target.h"

namespace genvk::toolchain {

using Module = std::vector<uint32_t>;

/// A file that exists only in memory.
struct SourceFile {
  /// The name in diagnostics and, for a header, in #include.
  std::string name;
  std::string text;
};

struct Result {
  enum class Status : uint8_t {
    Built,
    /// The program is at fault, or a tool has crashed on it.
    Failed,
    /// A tool is not installed.
    NoTool,
  };

  explicit operator bool() const { return status == Status::Built; }

  Status status = Status::Failed;
  Module spirv;
  /// The errors and warnings, each with its file and line. It is never empty after a failure.
  std::string log;
};

/// Compiles one translation unit, or finds it in the disk cache. An #include looks in `headers`,
/// then in the folders of the options, and then in the working folder.
Result compile(const SourceFile& source, const BuildOptions& options, const Target& target,
               std::span<const SourceFile> headers = {});

}  // namespace genvk::toolchain
