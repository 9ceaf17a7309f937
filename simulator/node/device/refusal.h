#pragma once

#include <cerrno>

namespace genvk::sim {

/// Thrown to fail an ioctl as the kernel would.
struct Refusal {
  int error;
  const char* reason;
};

inline void require(bool condition, int error, const char* reason) {
  if (!condition) throw Refusal{error, reason};
}

}  // namespace genvk::sim
