// Runs the tasks of all command queues of one context, each as soon as its order and its wait list
// allow.
//
// The GPU runs its batches in order. So a task for the GPU may start once its prerequisites are in
// a batch, and consecutive kernels share one. A task for the host, such as a read, starts only once
// its prerequisites have ended. A task that cannot start stays in its stream and holds up no other
// stream, so nothing ever blocks on a user event.
//
// For example, "kernel, kernel, read, kernel" becomes a batch of two kernels, a copy by the CPU
// once that batch has ended, and a second batch.
//
// A flush submits on the caller's thread. The worker thread waits for batches, ends their tasks,
// and submits what nobody has flushed after a millisecond.
//
// Invariant: no command succeeds on results that were never made, unless its thread has been told.
// Once the GPU is lost, every task that has not ended fails. A task that fails without reaching the
// GPU, as when memory runs out, only cancels its stream: the tasks behind it fail, each thread that
// uses the stream gets the error once, and then the stream works again.
#pragma once

#include <condition_variable>
#include <span>

#include "opencl/schedule/callback_thread.h"
#include "opencl/schedule/task.h"

namespace genvk::codegen {
struct DebugOptions;
}
namespace genvk::device {
class Context;
struct Node;
struct Options;
}  // namespace genvk::device

namespace genvk::opencl {

class Gpu;
struct Batch;

/// Safe to use from many threads. The worker holds a reference until close().
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  /// If set, `on_failure` is called once, as a callback, when work is lost.
  Scheduler(const device::Node& node, const device::Options& options,
            const codegen::DebugOptions& debug, std::function<void()> on_failure);
  ~Scheduler();
  /// Ends the worker. All tasks must have ended.
  void close();

  device::Context& device();

  /// These three throw if the GPU is lost, and all but flush() if the stream has an error to
  /// report. A caller that `will_wait` for the task at once spares the worker its timer.
  void enqueue(const std::shared_ptr<Task>& task, bool will_wait);
  void flush();
  void finish(Stream& stream);
  /// Returns once all the tasks have ended, and says whether they all succeeded.
  bool wait(std::span<const std::shared_ptr<Task>> tasks);

  cl_int status_of(const Task& task);
  /// Ends the task of a user event. Returns false if it had ended before.
  bool set_user_status(Task& task, cl_int status);
  /// Calls the callback at once if the task has reached its status.
  void add_callback(Task& task, Task::Callback callback);
  /// Call this before run_destructor(), where a failure can still be reported.
  void start_callbacks() { callbacks_.start(); }
  /// Drops an object whose destructor calls the application. Inside the end of a task, the callback
  /// thread does that, because the call may need a lock whose holder is waiting for the task.
  void run_destructor(std::shared_ptr<void> object) noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Clock = std::chrono::steady_clock;

  void wait_until_ended(Lock& lock, std::span<const std::shared_ptr<Task>> tasks);
  bool can_join_batch(const Stream& stream) const;
  bool can_run_on_host(const Stream& stream) const;
  std::shared_ptr<Task> start_next(Stream& stream);
  bool fill(Batch& batch);
  void submit(Batch& batch);
  void submit_ready();
  bool run_one_on_host(Lock& lock, const Stream* only);
  void end(Lock& lock, Task& task, cl_int status);
  void set_status(Task& task, cl_int status);
  void note_failure();
  void wake_worker();
  void wake_worker_for_host_tasks();
  void run_worker();
  void wait_for_oldest_batch(Lock& lock);

  std::unique_ptr<Gpu> gpu_;
  std::function<void()> on_failure_;
  CallbackThread callbacks_;
  std::mutex mutex_;
  std::condition_variable task_ended_;
  std::condition_variable worker_needed_;
  /// The streams that have waiting tasks.
  std::vector<std::shared_ptr<Stream>> streams_;
  std::deque<std::unique_ptr<Batch>> in_flight_;
  /// When the worker will submit the tasks that have not been flushed.
  Clock::time_point flush_time_ = Clock::time_point::max();
  /// The error code with which the GPU was lost, or CL_SUCCESS.
  cl_int failure_ = CL_SUCCESS;
  bool is_worker_waiting_for_gpu_ = false;
  bool is_closing_ = false;
  std::thread worker_;
};

}  // namespace genvk::opencl
