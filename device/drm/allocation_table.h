// Stable device addresses on GPUs without softpin, where the kernel may move a buffer object
// between submissions. A shader's pointer then holds an index into this table in place of a GPU
// address, and the shader looks the current address up. abi/driver_buffers.h has the encoding.
#pragma once

#include <vector>

#include "device/base/range_allocator.h"
#include "device/drm/bo.h"

namespace genvk::device {

/// The number of buffer objects that can have an entry at once.
inline constexpr uint32_t kMaxAllocations = 1U << 16;

/// A buffer of GPU addresses. Each entry is a relocation, so the kernel keeps it up to date. The
/// kernel waits for the batches that read the table before it rewrites an entry, as it does before
/// it moves an object. The Connection's mutex guards the table.
class AllocationTable {
 public:
  explicit AllocationTable(Connection& connection);

  Bo& bo() { return bo_; }
  const Bo& bo() const { return bo_; }

  /// Returns the index of the object's new entry, which is never 0.
  uint32_t add(const Bo& target);
  void remove(uint32_t entry) noexcept;

 private:
  Bo bo_;
  RangeAllocator free_entries_;
  /// For each entry in use, the index of its relocation in the buffer's list.
  std::vector<uint32_t> relocation_of_entry_;
};

}  // namespace genvk::device
