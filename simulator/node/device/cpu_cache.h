// The CPU's cache of one object, on a GPU that shares no cache with the CPU.
//
// Unless the object is snooped, a cached mapping shows a copy of it. This is the worst cache that a
// CPU may have: it holds every line, and neither writes one back nor reloads one until the kernel
// flushes. The methods follow the kernel's rules for when it does (i915_gem_domain.c). A program's
// own `clflush` cannot be seen, so only `--pedantic` gives objects a CpuCache.
#pragma once

#include <optional>

#include "simulator/node/device/storage.h"

namespace genvk::sim {

class CpuCache {
 public:
  explicit CpuCache(Object& object) : object_(object) {}

  /// Returns the offset in the storage's file that a cached mapping must map.
  uint64_t map_cached();
  /// Notes a write-combining mapping for which the kernel does not take hold of the pages.
  void map_past_cache() { zeros_may_land_ |= !has_pages_; }
  /// The kernel flushes an object when it first takes hold of its pages.
  void acquire_pages();

  void set_domain(bool is_cpu, bool writes);
  void change_caching() { is_dirty_ = true; }
  void before_batch();
  /// The kernel learns of the GPU's writes only from a submission's flags and relocations.
  void note_gpu_write() { is_stale_ = true; }
  void after_batch();
  /// Writes back the lines that the CPU has changed, and reloads the others.
  void flush();

 private:
  Object& object_;
  /// What cached mappings show, and what that was after the last flush.
  std::optional<Object> lines_;
  std::optional<Object> clean_lines_;

  bool has_pages_ = false;
  /// The kernel zeroes new pages through the cache. If the program writes past the cache before
  /// those lines are flushed, they land on top of its data.
  bool zeros_may_land_ = false;
  /// The kernel's beliefs: that the cache has lines to write back, and that it has stale ones.
  bool is_dirty_ = true;
  bool is_stale_ = false;
};

}  // namespace genvk::sim
