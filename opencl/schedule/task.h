// A task is one enqueued command, or the state of a user event. The Scheduler's mutex guards it.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "device/memory/suballocator.h"
#include "opencl/api/entry_points.h"

namespace genvk::device {
class LaunchState;
struct TransferEncoder;
}  // namespace genvk::device

namespace genvk::opencl {

/// What a command does. A marker has neither part. The functions hold every object that they use,
/// and are destroyed before anybody can see that the task has ended.
struct Work {
  /// Records the GPU's part. It must not call the API.
  std::function<void(const device::TransferEncoder& out, device::LaunchState& state)> record;
  /// The host's part, which follows the GPU's.
  std::function<void()> run;
  /// The memory objects that the command names, which must outlive it even if it does nothing.
  std::vector<std::shared_ptr<void>> held;
};

struct Task;

/// The tasks of one command queue, which start and end in order.
struct Stream {
  /// Fails the tasks that are waiting, since they may need the results of one that has not run.
  void cancel(cl_int error) noexcept;
  /// Returns the error of the latest cancel() once to each thread that has used the stream, and
  /// otherwise CL_SUCCESS. So no thread goes on unaware, even if another has heard first.
  cl_int take_error();

  std::deque<std::shared_ptr<Task>> waiting;
  /// The number of tasks that have started and not ended.
  size_t running = 0;
  /// Whether one of those has a part on the host, which the next task must wait for.
  bool is_blocked = false;
  std::weak_ptr<Task> last;
  /// The error that each thread has yet to hear of.
  std::map<std::thread::id, cl_int> errors;
  /// The error until any thread has heard of it, for a thread that is not yet in `errors`.
  cl_int unheard_error = CL_SUCCESS;
};

struct Task {
  struct Callback {
    /// The execution status that it waits for.
    cl_int status;
    std::function<void(cl_int status)> call;
  };
  /// Indices into `times`.
  enum Time : uint8_t { kQueued, kSubmitted, kStarted, kEnded };

  bool has_ended() const { return status <= CL_COMPLETE; }

  /// It only ever decreases, from CL_QUEUED to CL_COMPLETE or to an error code.
  cl_int status = CL_QUEUED;
  /// The error with which it will fail because its stream was cancelled, or CL_SUCCESS.
  cl_int cancellation = CL_SUCCESS;
  Work work;
  /// Keeps the command queue, and so the context, alive until the task ends.
  std::shared_ptr<void> owner;
  std::shared_ptr<Stream> stream;
  /// The tasks of its wait list.
  std::vector<std::shared_ptr<Task>> prerequisites;
  /// Whether it is in a batch and has no part on the host. Any later batch then follows it.
  bool is_ordered_by_gpu = false;
  std::vector<Callback> callbacks;

  bool is_profiled = false;
  /// Nanoseconds on the host's monotonic clock.
  std::array<cl_ulong, 4> times{};
  /// Two qwords, for the GPU's clock before and after its part.
  std::unique_ptr<device::Suballocator::Block> timestamps;
};

}  // namespace genvk::opencl
