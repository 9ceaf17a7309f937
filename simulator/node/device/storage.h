// The memory of buffer objects.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace genvk::sim {

inline constexpr uint64_t kPageBytes = 4096;

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// Submissions finish in order, so a fence is the number of the last one that it waits for.
/// Zero is always signalled.
using Fence = uint64_t;

/// Reopens a file, and takes an open file description lock on byte `mark`. The kernel drops that
/// lock with the last descriptor and mapping of the new open, which `is_held` detects.
int reopen_and_hold(int descriptor, uint64_t mark, int flags);
bool is_held(int descriptor, uint64_t mark);

/// Whether all of these pages are mapped in this process.
bool are_mapped(std::byte* pages, uint64_t bytes);

/// One sparse file that holds every object. A descriptor of the node is an open of this file, so
/// that mmap, dup and close need no help; its file position says which open it is.
class Storage {
 public:
  Storage();

  struct Open {
    int descriptor;
    uint64_t id;
  };
  Open open(int flags);
  /// Which open a descriptor belongs to, if it is one of the node at all.
  static std::optional<uint64_t> id_of(int descriptor);
  bool is_open(uint64_t id) const { return is_held(descriptor_, id); }

  /// An offset that no object has had, in this process or one forked from it.
  uint64_t allocate(uint64_t bytes);
  std::byte* map(uint64_t offset, uint64_t bytes) const;
  void release(uint64_t offset, uint64_t bytes) const;

 private:
  int descriptor_;
  std::atomic<uint64_t>* next_offset_;
};

class CpuCache;

/// A GEM object.
struct Object {
  Object(Storage& storage, uint64_t bytes);
  /// A userptr object: the program's own pages.
  Object(std::byte* pages, uint64_t bytes) : size(bytes), host(pages), is_snooped(true) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  bool is_userptr() const { return storage == nullptr; }
  uint64_t id() const { return is_userptr() ? ~reinterpret_cast<uint64_t>(host) : file_offset; }

  Storage* storage = nullptr;
  pid_t creator = 0;
  uint64_t file_offset = 0;
  uint64_t size;
  std::byte* host = nullptr;

  /// Its GPU address in the last submission that used it.
  std::optional<uint64_t> address;
  Fence last_use = 0;
  Fence last_write = 0;
  uint32_t tiling = 0;
  bool is_snooped = false;
  bool has_cached_mapping = false;
  /// Null where the CPU's cache is coherent with the GPU, or is not modelled.
  std::shared_ptr<CpuCache> cpu_cache;
};

}  // namespace genvk::sim
