// Finds the distribution's tools on PATH, or in /usr/bin if there is no PATH or the program is
// setuid or setgid.
#pragma once

#include <string>

#include "support/hash.h"

namespace genvk::toolchain {

struct Tool {
  /// Adds what tells this build of the tool from others.
  void add_identity(Hasher& hasher) const;

  std::string path;
  /// The package that holds it, as Debian names it.
  std::string package;
};

/// llvm-spirv reads only the bitcode of its own version of LLVM, so the two come as a pair.
struct Compiler {
  Tool clang;
  Tool translator;
};

/// Throws Unsupported, with the packages to install.
Compiler find_compiler();

}  // namespace genvk::toolchain
