// The ways a tool's work can end early. Each has an exit status of its own.
#pragma once

#include <stdexcept>
#include <string>

namespace genvk::tools {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitSkipped = 77;

/// A line of a file. Line 0 stands for the whole file.
struct Location {
  std::string file;
  int line = 0;

  std::string text() const { return line == 0 ? file : file + ":" + std::to_string(line); }
};

/// A file or an argument that cannot be used.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
  InputError(const Location& where, const std::string& message)
      : std::runtime_error(where.text() + ": " + message) {}
};

/// The device lacks something that the input needs.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A Vulkan call failed.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Submitted work did not finish in time, so nothing of its device may be destroyed.
struct DeviceTimeout : DeviceError {
  using DeviceError::DeviceError;
};

}  // namespace genvk::tools
