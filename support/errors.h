// The exceptions for input that cannot be used. They keep a fault in the input apart from a lack in
// the device or the installed libraries, since a test runner fails the first and skips the second.
#pragma once

#include <stdexcept>
#include <string>

namespace genvk {

/// Where a fault in the input is: a file and a line, counted from 1, or a command-line option in
/// `file`. Line 0 means the whole file.
struct Location {
  std::string file;
  int line = 0;

  std::string text() const { return line == 0 ? file : file + ":" + std::to_string(line); }
};

/// A file or an argument is malformed or unreadable, or an output file cannot be written.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
  InputError(const Location& where, const std::string& message)
      : std::runtime_error(where.text() + ": " + message) {}
};

/// The input is valid, but needs something that the device or an installed library lacks.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace genvk
