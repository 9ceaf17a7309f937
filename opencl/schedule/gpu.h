// A context's own connection to the GPU. It turns a list of tasks into one recording of the device
// layer, whose queue splits long jobs.
#pragma once

#include <memory>
#include <vector>

#include "device/queue/queue.h"
#include "device/transfer/transfer.h"
#include "opencl/schedule/task.h"

namespace genvk::opencl {

struct Batch {
  std::vector<std::shared_ptr<Task>> tasks;
  std::unique_ptr<device::Encoder> encoder;
  /// The value that the Gpu's timeline reaches when the batch ends, or 0 if it was not submitted.
  uint64_t number = 0;
  cl_ulong submit_time = 0;
};

/// Whether the exception that is being handled says that submitted work was lost.
bool is_lost_gpu() noexcept;

/// The Scheduler's mutex guards all methods but wait().
class Gpu {
 public:
  Gpu(const device::Node& node, const device::Options& options, const codegen::DebugOptions& debug)
      : context_(node, options), kernels_(context_, debug) {}

  device::Context& context() { return context_; }

  /// Records the tasks with a full barrier between each two, and submits them. If this throws and
  /// the GPU is not lost, nothing has been sent.
  void submit(Batch& batch);
  /// Frees the memory of a batch that could not be submitted, and all that is kept for reuse.
  void discard(Batch& batch);
  /// Returns whether the batch has ended. It returns sooner at the deadline, or once interrupt()
  /// has been called more than `interruptions` times. Throws if the GPU is lost.
  bool wait(uint64_t batch_number, uint64_t interruptions, device::Deadline deadline);
  void interrupt() { queue_.signal({&interrupted_, ++interruptions_}); }
  uint64_t interruptions() const { return interruptions_; }

  /// Fills in the times of the profiled tasks of a batch that has ended, and recycles its memory.
  void retire(Batch& batch);
  /// The host's monotonic clock in nanoseconds. It is never before a time that retire() has given.
  cl_ulong now() const;

 private:
  void record(Task& task, device::Encoder& encoder);

  device::Context context_;
  device::BuiltinKernels kernels_;
  device::BoCache cache_{context_.connection()};
  device::LaunchState launch_state_{context_};
  std::vector<std::unique_ptr<device::Encoder>> idle_encoders_;
  device::Timeline ended_{0};
  device::Timeline interrupted_{0};
  uint64_t batches_ = 0;
  uint64_t interruptions_ = 0;
  cl_ulong last_end_ = 0;
  device::Queue queue_{context_};
};

}  // namespace genvk::opencl
