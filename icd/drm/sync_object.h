#pragma once

#include <chrono>
#include <cstdint>

namespace genvk::icd::drm {

class Connection;

/// Its clock is CLOCK_MONOTONIC, which the kernel's waits use too.
using Deadline = std::chrono::steady_clock::time_point;

/// Holds the kernel's fence of the last batch that it was submitted with.
class SyncObject {
 public:
  explicit SyncObject(const Connection& connection);
  SyncObject(const SyncObject&) = delete;
  SyncObject& operator=(const SyncObject&) = delete;
  ~SyncObject();

  /// Whether the batch has ended. The wait stops at the deadline, or once `interruption` is
  /// signalled.
  bool wait(Deadline deadline, const SyncObject* interruption = nullptr) const;
  /// Signals it from the host.
  void signal() const;

 private:
  friend class Connection;

  /// The error number with which the batch ended, or 0.
  int error() const;

  const Connection& connection_;
  uint32_t handle_ = 0;
};

}  // namespace genvk::icd::drm
