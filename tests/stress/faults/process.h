// What this process holds.
#pragma once

#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace genvk::faults {

inline ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

inline ptrdiff_t mappings() {
  std::ifstream list("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(list), {}, '\n');
}

inline size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

}  // namespace genvk::faults
