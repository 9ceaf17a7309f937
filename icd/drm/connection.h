// One open render node, with its GPU context and address space.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "icd/drm/allocation_table.h"
#include "icd/drm/bo.h"
#include "icd/drm/node.h"
#include "icd/drm/sync_object.h"
#include "icd/range_allocator.h"

struct _drm_intel_bufmgr;
struct _drm_intel_context;

namespace genvk::icd::drm {

/// A batch, and what it needs beyond the resident objects.
struct Execution {
  Bo* batch = nullptr;
  uint32_t bytes = 0;
  std::span<Bo* const> objects;
};

/// Safe to use from many threads.
class Connection {
 public:
  explicit Connection(const Node& node);

  void submit(const Execution& execution, const SyncObject& done);
  /// Throws VK_ERROR_DEVICE_LOST, with the cause, unless the batch that `ended` stands for ran to
  /// its end. The kernel also signals the fences of the batches that it resets or cancels.
  void check_completed(const SyncObject& ended) const;

  /// Zero if the kernel does not know it.
  int parameter(int name) const;
  AddressSpace measure_address_space() const;
  /// Keeps the lowest free addresses, for life, for objects that their owner places itself.
  uint64_t reserve_low_addresses(uint64_t bytes);
  /// Null where the driver chooses addresses.
  const Bo* allocation_table() const { return table_ ? &table_->bo() : nullptr; }

 private:
  friend class Bo;
  friend class SyncObject;

  class File {
   public:
    explicit File(const std::string& path);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();
    int descriptor() const { return descriptor_; }

   private:
    int descriptor_;
  };

  /// An ioctl, repeated if it is interrupted. Gives 0 or the error number.
  int call(unsigned long request, void* argument) const;
  void check_kernel() const;
  [[noreturn]] void report_lost_work(int error) const;
  void drop_relocations_to_freed(std::span<Bo* const> objects);
  uint64_t address_space_bytes() const;
  /// Throws VK_ERROR_OUT_OF_DEVICE_MEMORY if the address space has no room for it.
  void add(Bo& bo);
  void place(Bo& bo);
  void check_residency(const Bo& added);
  void remove(Bo& bo) noexcept;
  RangeAllocator& zone_of(const Bo& bo) { return bo.options_.low_address ? low_zone_ : high_zone_; }

  hw::Traits traits_;
  std::string engine_folder_;
  AddressSpace space_;
  /// Of the resident objects that no trial submission has brought yet.
  std::atomic<uint64_t> untried_bytes_ = 0;
  File file_;
  std::unique_ptr<_drm_intel_bufmgr, void (*)(_drm_intel_bufmgr*)> manager_;
  std::unique_ptr<_drm_intel_context, void (*)(_drm_intel_context*)> context_;
  uint32_t context_id_ = 0;

  std::mutex mutex_;
  RangeAllocator low_zone_;
  RangeAllocator high_zone_;
  std::vector<Bo*> resident_;
  /// An entry for each of `resident_`. A submission appends its own, and takes them off again.
  std::vector<drm_i915_gem_exec_object2> exec_list_;
  std::unique_ptr<AllocationTable> table_;
};

/// Throws the Error for a system call that failed.
[[noreturn]] void fail(std::string_view action, int error);

}  // namespace genvk::icd::drm
