#include "device/drm/sync_object.h"

#include <linux/sync_file.h>
#include <unistd.h>
#include <xf86drm.h>

#include <array>
#include <cerrno>

#include "device/base/error.h"
#include "device/drm/connection.h"

namespace genvk::device {

SyncObject::SyncObject(const Connection& connection) : connection_(connection) {
  drm_syncobj_create create{};
  if (connection.call(DRM_IOCTL_SYNCOBJ_CREATE, &create) != 0)
    throw Error(Failure::OutOfHostMemory);
  handle_ = create.handle;
}

SyncObject::~SyncObject() {
  drm_syncobj_destroy destroy{.handle = handle_};
  connection_.call(DRM_IOCTL_SYNCOBJ_DESTROY, &destroy);
}

bool SyncObject::wait(Deadline deadline, const SyncObject* interruption) const {
  const std::array handles{handle_, interruption != nullptr ? interruption->handle_ : 0};
  drm_syncobj_wait wait{
      .handles = reinterpret_cast<uintptr_t>(handles.data()),
      .timeout_nsec = std::chrono::nanoseconds(deadline.time_since_epoch()).count(),
      .count_handles = interruption != nullptr ? 2U : 1U,
      // The interruption holds no fence until it is signalled, which is an error without this flag.
      .flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT};
  const int error = connection_.call(DRM_IOCTL_SYNCOBJ_WAIT, &wait);
  if (error != 0 && error != ETIME) fail("waiting for the GPU", error);
  return error == 0 && wait.first_signaled == 0;
}

void SyncObject::signal() const {
  drm_syncobj_array objects{.handles = reinterpret_cast<uintptr_t>(&handle_), .count_handles = 1};
  if (connection_.call(DRM_IOCTL_SYNCOBJ_SIGNAL, &objects) != 0)
    throw Error(Failure::OutOfHostMemory);
}

/// A wait succeeds even if the fence has an error. Only a sync file shows the error.
int SyncObject::error() const {
  drm_syncobj_handle file{.handle = handle_,
                          .flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE};
  if (const int error = connection_.call(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &file)) {
    fail("exporting a fence", error);
  }
  sync_fence_info fence{};
  sync_file_info info{.num_fences = 1, .sync_fence_info = reinterpret_cast<uintptr_t>(&fence)};
  const int error = drmIoctl(file.fd, SYNC_IOC_FILE_INFO, &info) == 0 ? 0 : errno;
  close(file.fd);
  if (error != 0) fail("reading a fence's status", error);
  return fence.status < 0 ? -fence.status : 0;
}

}  // namespace genvk::device
