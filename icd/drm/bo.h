// Buffer objects, and addresses in them.
#pragma once

#include <i915_drm.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

struct _drm_intel_bo;

namespace genvk::icd::drm {

class Connection;

/// The kernel reads a relocation's offset into its target as a signed dword.
inline constexpr uint64_t kMaxRelocatedBytes = uint64_t{1} << 31;

struct BoOptions {
  /// The CPU's mapping is cached. Without a shared last-level cache the GPU must then snoop, which
  /// slows it down; the other choice there is write-combining. Both are coherent.
  bool cpu_cached = false;
  /// Every submission can reach it, without naming it.
  bool resident = false;
  /// It is the application's, and so must leave AddressSpace::kHeadroomBytes free.
  bool leaves_headroom = false;
  /// Shaders may be given its device address.
  bool addressable = false;
  /// It lies in the first 4 GiB.
  bool low_address = false;
  /// The application's pages, in place of new ones.
  void* host_memory = nullptr;
  /// If set, where it lies: within what Connection::reserve_low_addresses gave.
  uint64_t reserved_address = 0;
};

struct Target;

class Bo {
 public:
  Bo(Connection& connection, uint64_t size, const BoOptions& options);
  Bo(const Bo&) = delete;
  Bo& operator=(const Bo&) = delete;
  ~Bo();

  uint64_t size() const { return size_; }
  /// Zero where the kernel places objects: there, a relocation adds the true address.
  uint64_t address() const { return address_; }
  bool needs_relocation() const { return address_ == 0; }
  /// What shaders know it by, for life. Where the kernel places objects, it must be addressable.
  uint64_t device_address() const;
  /// Maps it on first use, for life. Safe to call from many threads.
  std::byte* map() const;

  /// Notes that the dword at `offset` points to `target`, whose offset may have flags below it.
  void add_relocation(uint32_t offset, const Target& target);
  void clear_relocations() { relocations_.clear(); }

 private:
  friend class AllocationTable;
  friend class Connection;
  friend struct Target;

  void allocate();
  void import();
  void close() noexcept;
  void make_snooped();
  drm_i915_gem_exec_object2 exec_object();

  Connection& connection_;
  BoOptions options_;
  /// Null if it is imported.
  std::unique_ptr<_drm_intel_bo, void (*)(_drm_intel_bo*)> bo_;
  uint32_t handle_ = 0;
  uint64_t size_ = 0;
  uint64_t address_ = 0;
  mutable std::mutex mapping_mutex_;
  mutable std::byte* mapping_ = nullptr;
  size_t resident_index_ = 0;
  /// In the AllocationTable, or 0.
  uint32_t table_entry_ = 0;
  std::vector<drm_i915_gem_relocation_entry> relocations_;
};

/// A place in GPU memory.
struct Address {
  const Bo* bo = nullptr;
  uint64_t offset = 0;

  /// What to write in a command or a state.
  uint64_t value() const { return bo->address() + offset; }
  Address operator+(uint64_t bytes) const { return {bo, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

/// An address that may outlive its object, as that of a partially bound descriptor may.
struct Target {
  Target() = default;
  Target(const Address& address);

  Target operator+(uint32_t bytes) const {
    Target moved = *this;
    moved.offset += bytes;
    moved.value += bytes;
    return moved;
  }

  /// For a relocation. No object has the handle 0.
  uint32_t handle = 0;
  uint32_t offset = 0;
  /// What to write in a state.
  uint64_t value = 0;
};

}  // namespace genvk::icd::drm
