// The environment variables through which `genvk exec`, or a user, configures the layers. This is
// the only part of layers/ that the tools include. docs/tools.md describes each variable.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>

#include "support/errors.h"

namespace genvk::layers {

inline constexpr char kProfileFileVariable[] = "GENVK_PROFILE";
inline constexpr char kCaptureFolderVariable[] = "GENVK_CAPTURE";
inline constexpr char kCaptureDispatchesVariable[] = "GENVK_CAPTURE_DISPATCHES";
inline constexpr char kCaptureKernelVariable[] = "GENVK_CAPTURE_KERNEL";
inline constexpr char kCaptureOnceVariable[] = "GENVK_CAPTURE_ONCE";
inline constexpr char kCaptureLimitVariable[] = "GENVK_CAPTURE_LIMIT";

/// Names an existing file to which a layer appends one byte for each Vulkan instance. From the
/// file's size, `genvk exec` learns whether the program ever loaded the layer.
inline constexpr char kLoadMarkerVariable[] = "GENVK_LAYER_MARK";

/// An inclusive range of dispatch numbers.
struct IndexRange {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;

  bool contains(uint64_t index) const { return first <= index && index <= last; }
};

/// Takes "5", "5-9" or "5-". Throws an InputError.
inline IndexRange parse_index_range(const std::string& text) {
  const char* const end = text.data() + text.size();
  IndexRange range;
  std::from_chars_result read = std::from_chars(text.data(), end, range.first);
  if (read.ptr == end) {
    range.last = range.first;
  } else if (read.ec == std::errc() && *read.ptr == '-' && ++read.ptr != end) {
    read = std::from_chars(read.ptr, end, range.last);
  }
  if (read.ec != std::errc() || read.ptr != end || range.last < range.first) {
    throw InputError("'" + text + "' is not a range of dispatches, such as 5, 5-9 or 5-");
  }
  return range;
}

}  // namespace genvk::layers
