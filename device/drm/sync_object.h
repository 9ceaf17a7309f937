// DRM sync objects, through which the host waits for a batch to end.
#pragma once

#include <chrono>
#include <cstdint>

namespace genvk::device {

class Connection;

/// A time on CLOCK_MONOTONIC, the clock that the kernel's waits use too.
using Deadline = std::chrono::steady_clock::time_point;

/// Holds the kernel's fence of the last batch that it was submitted with.
class SyncObject {
 public:
  explicit SyncObject(const Connection& connection);
  SyncObject(const SyncObject&) = delete;
  SyncObject& operator=(const SyncObject&) = delete;
  ~SyncObject();

  /// Waits for the batch to end, and returns whether it has. The wait also stops at the deadline,
  /// or once `interruption` is signalled.
  bool wait(Deadline deadline, const SyncObject* interruption = nullptr) const;
  /// Signals the object from the host.
  void signal() const;

 private:
  friend class Connection;

  /// The error number with which the batch ended, or 0.
  int error() const;

  const Connection& connection_;
  uint32_t handle_ = 0;
};

}  // namespace genvk::device
