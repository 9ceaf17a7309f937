// The part of Connection that keeps its objects within the address space, so that what cannot be
// made resident fails when it is allocated, and not in every later submission.
#include <algorithm>
#include <cstring>

#include "hardware/commands/mi.h"
#include "icd/align.h"
#include "icd/drm/connection.h"
#include "icd/error.h"

namespace genvk::icd::drm {
namespace {

/// For the kernel's copies of batches (eb_parse), and for frames that a display pins later.
constexpr uint64_t kKernelMarginBytes = 32 << 20;
/// Frames are pinned in the mappable start of the global GTT if they fit there
/// (i915_gem_object_pin_to_display_plane). This is its usual size.
constexpr uint64_t kMappableBytes = 256 << 20;
/// I915_PARAM_HAS_ALIASING_PPGTT where every context has the global GTT's addresses.
constexpr int kAliasingPpgtt = 1;

}  // namespace

AddressSpace Connection::measure_address_space() const {
  AddressSpace space{.is_global = parameter(I915_PARAM_HAS_ALIASING_PPGTT) <= kAliasingPpgtt};
  const uint64_t whole = address_space_bytes();
  drm_i915_gem_get_aperture aperture{.aper_available_size = whole};
  if (space.is_global) {
    if (const int error = call(DRM_IOCTL_I915_GEM_GET_APERTURE, &aperture)) {
      throw Error(error == ENOMEM ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED,
                  error == ENOMEM ? "" : "the kernel does not say how much of the GTT is free");
    }
  }
  // The kernel evicts all that is not pinned before it gives up on a submission (eb_reserve).
  space.usable_bytes = std::min<uint64_t>(whole, aperture.aper_available_size) - kKernelMarginBytes;
  if (!traits_.softpin) space.largest_object_bytes = kMaxRelocatedBytes;
  if (space.is_global) space.largest_object_bytes = whole - kMappableBytes - kKernelMarginBytes;
  return space;
}

/// It counts the true size, which libdrm_intel rounds up by as much as a quarter.
void Connection::add(Bo& bo) {
  const uint64_t headroom = bo.options_.leaves_headroom ? AddressSpace::kHeadroomBytes : 0;
  try {
    if ((*space_.used_bytes += bo.size_) + headroom > space_.usable_bytes) {
      throw Error(VK_ERROR_OUT_OF_DEVICE_MEMORY);
    }
    place(bo);
  } catch (...) {
    *space_.used_bytes -= bo.size_;
    throw;
  }
}

/// Pinned frames cut the global GTT into pieces, and only the kernel knows where. So once it is
/// half full, an empty batch tries whether all the objects still fit. Small ones fit anywhere.
void Connection::check_residency(const Bo& added) {
  if (!space_.is_global || !added.options_.resident) return;
  if (*space_.used_bytes <= space_.usable_bytes / 2) return;
  if ((untried_bytes_ += added.size_) < AddressSpace::kHeadroomBytes / 2) return;
  untried_bytes_ = 0;

  // New pages are zero, which is the MI_NOOP that pads the batch to a qword.
  Bo batch(*this, kPageBytes, {});
  const hw::cmd::Packet end(traits_.gen, hw::cmd::mi_batch_buffer_end::kLayout);
  std::memcpy(batch.map(), end.dwords().data(), end.dwords().size_bytes());
  try {
    submit({.batch = &batch, .bytes = sizeof(uint64_t)}, SyncObject(*this));
  } catch (const Error& error) {
    // A lost device is for the queue to report.
    if (error.result() != VK_ERROR_DEVICE_LOST) throw;
  }
}

}  // namespace genvk::icd::drm
