// Memory as the shared functions see it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "simulator/core/address_space.h"

namespace genvk::sim {
class ByteSet;
struct CachePath;
}  // namespace genvk::sim

namespace genvk::sim::eu {

/// The 48 bits of a GPU address. Kernels may or may not sign-extend addresses from bit 47.
inline constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

/// A bounds-checked range of memory. Outside it, reads give `out_of_bounds` and writes are dropped.
struct Buffer {
  uint64_t address = 0;
  uint64_t size = 0;
  /// The first `mapped` bytes are at `host`. The rest, if any, are looked up when touched.
  std::byte* host = nullptr;
  uint64_t mapped = 0;
  uint32_t out_of_bounds = 0;
  uint64_t offset_mask = ~uint64_t{0};  ///< The bits of an offset that count.
};

/// Bytes that a message has read or written. In shared memory, the address is an offset.
struct ByteRange {
  uint64_t address;
  uint32_t bytes;
};

/// One host thread's view of the address space. It remembers the objects that it last touched.
class Memory {
 public:
  explicit Memory(const AddressSpace& space) : space_(space) {}

  /// Throws a Fault unless all the bytes lie in one object of the submission.
  std::byte* at(uint64_t address, uint64_t bytes) {
    address &= kAddressMask;
    for (const Mapping& object : recent_) {
      const uint64_t offset = address - object.address;
      if (offset < object.size && bytes <= object.size - offset) return object.host + offset;
    }
    return look_up(address, bytes);
  }

  /// Null if the bytes are out of the buffer's bounds.
  std::byte* at(const Buffer& buffer, uint64_t offset, unsigned bytes) {
    offset &= buffer.offset_mask;
    if (trace_ != nullptr && offset + bytes <= buffer.size) [[unlikely]]
      trace_->push_back({buffer.address + offset, bytes});
    if (offset + bytes <= buffer.mapped) return buffer.host + offset;
    return offset + bytes <= buffer.size ? at(buffer.address + offset, bytes) : nullptr;
  }

  /// Until it is given null, appends each access through a buffer to `trace`.
  void trace_to(std::vector<ByteRange>* trace) { trace_ = trace; }

  bool is_snooped(uint64_t address) const { return space_.find(address & kAddressMask).is_snooped; }

  /// A buffer need not be mapped until it is touched.
  Buffer buffer(uint64_t address, uint64_t size) const;

  /// Adds every later access to `record` and sends it along `path`, until it is given null.
  /// Meanwhile the cache of recent objects is off, so that no access escapes.
  void record_in(ByteSet* record, const CachePath* path) {
    record_ = record;
    path_ = path;
    recent_ = {};
  }

 private:
  std::byte* look_up(uint64_t address, uint64_t bytes);

  const AddressSpace& space_;
  std::array<Mapping, 4> recent_{};
  unsigned oldest_ = 0;
  ByteSet* record_ = nullptr;
  const CachePath* path_ = nullptr;
  std::vector<ByteRange>* trace_ = nullptr;
};

}  // namespace genvk::sim::eu
