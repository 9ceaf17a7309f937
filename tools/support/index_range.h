#pragma once

#include <charconv>
#include <cstdint>
#include <string>

#include "tools/support/errors.h"

namespace genvk::tools {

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

}  // namespace genvk::tools
