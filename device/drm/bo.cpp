#include "device/drm/bo.h"

#include <intel_bufmgr.h>

#include <cerrno>

#include "abi/driver_buffers.h"
#include "device/base/align.h"
#include "device/base/error.h"
#include "device/drm/connection.h"

namespace genvk::device {

Bo::Bo(Connection& connection, uint64_t size, const BoOptions& options)
    : connection_(connection),
      options_(options),
      bo_(nullptr, drm_intel_bo_unreference),
      size_(align_up(size, kPageBytes)),
      mapping_(static_cast<std::byte*>(options.host_memory)) {
  if (!connection.traits_.i915.softpin && size > kMaxRelocatedBytes) {
    throw Error(Failure::OutOfDeviceMemory);
  }
  try {
    options.host_memory != nullptr ? import() : allocate();
    connection.add(*this);
  } catch (...) {
    close();
    throw;
  }
  try {
    connection.check_residency(*this);
  } catch (...) {
    connection.remove(*this);
    throw;
  }
}

void Bo::allocate() {
  bo_.reset(drm_intel_bo_alloc(connection_.manager_.get(), "genvk", size_, 0));
  if (!bo_) throw Error(Failure::OutOfDeviceMemory);
  handle_ = bo_->handle;
  size_ = bo_->size;
  if (options_.cpu_cached && !connection_.traits_.llc) make_snooped();
}

/// This calls the kernel directly. libdrm_intel's own import probes the kernel on first use, with
/// no lock, and mistakes a single failure for a lack of support.
void Bo::import() {
  drm_i915_gem_userptr pages{.user_ptr = reinterpret_cast<uintptr_t>(mapping_), .user_size = size_};
  int error = connection_.call(DRM_IOCTL_I915_GEM_USERPTR, &pages);
  if (error == 0) {
    handle_ = pages.handle;
    // The kernel pins the pages only when it first needs them. Make it do so now, so that bad pages
    // fail this call and not every later submission.
    drm_i915_gem_set_domain domain{.handle = handle_, .read_domains = I915_GEM_DOMAIN_CPU};
    if (connection_.call(DRM_IOCTL_I915_GEM_SET_DOMAIN, &domain) == EFAULT) error = EFAULT;
  }
  if (error == ENOMEM) throw Error(Failure::OutOfHostMemory);
  if (error == ENODEV) {
    throw Error(Failure::InvalidHostMemory, "this kernel cannot import host memory");
  }
  if (error != 0) throw Error(Failure::InvalidHostMemory);
}

void Bo::close() noexcept {
  drm_gem_close imported{.handle = handle_};
  if (!bo_ && handle_ != 0) connection_.call(DRM_IOCTL_GEM_CLOSE, &imported);
  bo_.reset();
}

Bo::~Bo() { connection_.remove(*this); }

uint64_t Bo::device_address() const {
  return needs_relocation() ? abi::indexed_address(table_entry_) : address_;
}

void Bo::make_snooped() {
  drm_i915_gem_caching caching{.handle = handle_, .caching = I915_CACHING_CACHED};
  if (connection_.call(DRM_IOCTL_I915_GEM_SET_CACHING, &caching) != 0) {
    throw Error(Failure::OutOfDeviceMemory, "the kernel refused to make memory snooped");
  }
}

std::byte* Bo::map() const {
  const std::scoped_lock lock(mapping_mutex_);
  if (mapping_ != nullptr) return mapping_;
  void* mapping = nullptr;
  if (options_.cpu_cached || connection_.traits_.llc) {
    mapping = drm_intel_gem_bo_map__cpu(bo_.get());
  } else {
    // The kernel zeroes new pages through the CPU's cache. Unless it flushes them now, those lines
    // could land on top of what we write past the cache.
    drm_i915_gem_set_domain domain{
        .handle = handle_, .read_domains = I915_GEM_DOMAIN_WC, .write_domain = I915_GEM_DOMAIN_WC};
    if (connection_.call(DRM_IOCTL_I915_GEM_SET_DOMAIN, &domain) == 0) {
      mapping = drm_intel_gem_bo_map__wc(bo_.get());
      if (mapping == nullptr && errno == ENODEV) {
        print_message("this GPU needs write-combining, but the kernel has PAT turned off");
      }
    }
  }
  if (mapping == nullptr) throw Error(Failure::OutOfHostMemory);
  return mapping_ = static_cast<std::byte*>(mapping);
}

WeakAddress::WeakAddress(const Address& address) {
  if (address.bo == nullptr) return;
  handle = address.bo->handle_;
  offset = static_cast<uint32_t>(address.offset);
  value = address.value();
}

void Bo::add_relocation(uint32_t offset, const WeakAddress& target) {
  // No address matches this presumed offset, so the kernel patches the dword on its first
  // submission. It then updates the presumed offset, and later submissions patch only what has
  // moved.
  constexpr uint64_t kNoAddress = ~uint64_t{0};
  relocations_.push_back({.target_handle = target.handle,
                          .delta = target.offset,
                          .offset = offset,
                          .presumed_offset = kNoAddress});
}

drm_i915_gem_exec_object2 Bo::exec_object() {
  // Our one queue runs in order and shares nothing, so it needs no implicit synchronization.
  uint64_t flags = EXEC_OBJECT_ASYNC;
  if (!needs_relocation()) flags |= EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS;
  return {.handle = handle_,
          .relocation_count = static_cast<uint32_t>(relocations_.size()),
          .relocs_ptr = reinterpret_cast<uintptr_t>(relocations_.data()),
          .offset = address_,
          .flags = flags};
}

}  // namespace genvk::device
