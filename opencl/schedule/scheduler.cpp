#include "opencl/schedule/scheduler.h"

#include <algorithm>

#include "opencl/api/error.h"
#include "opencl/schedule/gpu.h"

namespace genvk::opencl {
namespace {

/// How long a task waits for others to share its batch, if nobody flushes.
constexpr std::chrono::milliseconds kFlushDelay{1};
/// A task is seen to end only when its batch does, so a batch must not grow without limit.
constexpr size_t kMaxBatchTasks = 256;
/// This many keep the GPU busy. Further tasks wait in their streams, where they take no GPU memory.
constexpr size_t kMaxBatchesInFlight = 8;

/// Whether this thread is dropping what a task has held.
thread_local bool is_ending_task = false;

void report(cl_int error) { require(error == CL_SUCCESS, error); }

void cancel(Task& task, cl_int error) {
  if (task.cancellation != CL_SUCCESS) return;
  task.cancellation = error;
  task.is_ordered_by_gpu = false;
  task.stream->cancel(error);
}

bool has_failed(const std::shared_ptr<Task>& task) { return task->status < 0; }
bool is_complete(const std::shared_ptr<Task>& task) { return task->status == CL_COMPLETE; }

/// A callback hears of the status that it asked for, even if the task has gone further.
cl_int status_for(const Task::Callback& callback, cl_int status) {
  return status < 0 ? status : callback.status;
}

}  // namespace

Scheduler::Scheduler(const device::Node& node, const device::Options& options,
                     const codegen::DebugOptions& debug, std::function<void()> on_failure)
    : gpu_(std::make_unique<Gpu>(node, options, debug)), on_failure_(std::move(on_failure)) {
  if (on_failure_) callbacks_.start();
}

Scheduler::~Scheduler() = default;

void Scheduler::close() {
  {
    const Lock lock(mutex_);
    is_closing_ = true;
    worker_needed_.notify_all();
  }
  stop_thread(worker_);
}

device::Context& Scheduler::device() { return gpu_->context(); }

void Scheduler::enqueue(const std::shared_ptr<Task>& task, bool will_wait) {
  const Lock lock(mutex_);
  report(failure_);
  report(task->stream->take_error());
  if (!worker_.joinable())
    worker_ = start_thread([self = shared_from_this()] { self->run_worker(); });
  Stream& stream = *task->stream;
  streams_.reserve(streams_.size() + 1);
  stream.waiting.push_back(task);
  if (stream.waiting.size() == 1) streams_.push_back(task->stream);
  stream.last = task;
  if (task->is_profiled) task->times[Task::kQueued] = gpu_->now();
  if (!will_wait && flush_time_ == Clock::time_point::max()) {
    flush_time_ = Clock::now() + kFlushDelay;
    wake_worker();
  }
}

void Scheduler::flush() {
  const Lock lock(mutex_);
  submit_ready();
  wake_worker_for_host_tasks();
  report(failure_);
}

void Scheduler::finish(Stream& stream) {
  Lock lock(mutex_);
  const std::shared_ptr<Task> last = stream.last.lock();
  wait_until_ended(lock, {&last, last ? 1U : 0U});
  const cl_int error = failure_ != CL_SUCCESS ? failure_ : stream.take_error();
  lock.unlock();
  callbacks_.catch_up();
  report(error);
}

bool Scheduler::wait(std::span<const std::shared_ptr<Task>> tasks) {
  Lock lock(mutex_);
  wait_until_ended(lock, tasks);
  const bool succeeded = std::ranges::all_of(tasks, is_complete);
  // The result tells the caller of the error, so its next command need not.
  for (const std::shared_ptr<Task>& task : tasks) {
    if (task->cancellation != CL_SUCCESS) task->stream->take_error();
  }
  lock.unlock();
  callbacks_.catch_up();
  return succeeded;
}

void Scheduler::wait_until_ended(Lock& lock, std::span<const std::shared_ptr<Task>> tasks) {
  for (const std::shared_ptr<Task>& task : tasks) {
    while (!task->has_ended()) {
      submit_ready();
      // A copy that can start at once runs here, which saves two switches of thread.
      if (task->stream && run_one_on_host(lock, task->stream.get())) continue;
      wake_worker_for_host_tasks();
      task_ended_.wait(lock);
    }
  }
  submit_ready();
  wake_worker_for_host_tasks();
}

cl_int Scheduler::status_of(const Task& task) {
  const Lock lock(mutex_);
  return task.status;
}

bool Scheduler::set_user_status(Task& task, cl_int status) {
  Lock lock(mutex_);
  if (task.has_ended()) return false;
  set_status(task, status);
  submit_ready();
  wake_worker_for_host_tasks();
  lock.unlock();
  callbacks_.catch_up();
  return true;
}

void Scheduler::add_callback(Task& task, Task::Callback callback) {
  callbacks_.start();
  Lock lock(mutex_);
  const cl_int status = task.status;
  if (status > callback.status) return task.callbacks.push_back(std::move(callback));
  lock.unlock();
  callback.call(status_for(callback, status));
}

void Scheduler::run_destructor(std::shared_ptr<void> object) noexcept {
  if (!is_ending_task) return;
  try {
    callbacks_.post([object = std::move(object)] {});
  } catch (const std::bad_alloc&) {
    // The object has been dropped here, which is better than never.
    return;
  }
}

void Scheduler::set_status(Task& task, cl_int status) {
  task.status = status;
  std::ranges::stable_sort(task.callbacks, std::ranges::greater(), &Task::Callback::status);
  const auto is_due = [status](const Task::Callback& callback) {
    return status <= callback.status;
  };
  for (Task::Callback& callback : task.callbacks) {
    if (is_due(callback))
      callbacks_.post(
          std::bind_front(std::exchange(callback.call, {}), status_for(callback, status)));
  }
  std::erase_if(task.callbacks, is_due);
  if (task.has_ended()) task_ended_.notify_all();
}

/// Call this only inside a catch block.
void Scheduler::note_failure() {
  if (failure_ != CL_SUCCESS) return;
  failure_ = report_current_exception();
  if (on_failure_) callbacks_.post(on_failure_);
}

bool Scheduler::can_join_batch(const Stream& stream) const {
  if (failure_ != CL_SUCCESS || stream.waiting.empty() || stream.is_blocked) return false;
  const Task& task = *stream.waiting.front();
  if (task.cancellation != CL_SUCCESS) return false;
  // A marker joins a batch only to follow work that is in one.
  const bool suits_gpu = task.work.record || (!task.work.run && !can_run_on_host(stream));
  return suits_gpu && std::ranges::all_of(task.prerequisites, [](const auto& other) {
           return is_complete(other) || (other->is_ordered_by_gpu && !has_failed(other));
         });
}

/// A task that must fail does so on the host, in its turn.
bool Scheduler::can_run_on_host(const Stream& stream) const {
  if (stream.waiting.empty() || stream.running != 0) return false;
  const Task& task = *stream.waiting.front();
  return failure_ != CL_SUCCESS || task.cancellation != CL_SUCCESS ||
         std::ranges::any_of(task.prerequisites, has_failed) ||
         (!task.work.record && std::ranges::all_of(task.prerequisites, is_complete));
}

std::shared_ptr<Task> Scheduler::start_next(Stream& stream) {
  std::shared_ptr<Task> task = std::move(stream.waiting.front());
  stream.waiting.pop_front();
  task->prerequisites.clear();
  ++stream.running;
  if (task->is_profiled) task->times[Task::kSubmitted] = gpu_->now();
  return task;
}

/// Adds the tasks that can start to the batch, and returns whether there were any.
bool Scheduler::fill(Batch& batch) {
  const size_t before = batch.tasks.size();
  for (const std::shared_ptr<Stream>& stream : streams_) {
    while (batch.tasks.size() < kMaxBatchTasks && can_join_batch(*stream)) {
      Task& task = *batch.tasks.emplace_back(start_next(*stream));
      stream->is_blocked = task.work.run != nullptr;
      task.is_ordered_by_gpu = !stream->is_blocked;
      set_status(task, CL_SUBMITTED);
    }
  }
  std::erase_if(streams_, [](const auto& stream) { return stream->waiting.empty(); });
  // A stream that is never empty must not starve the others.
  if (batch.tasks.size() == kMaxBatchTasks && !streams_.empty())
    std::ranges::rotate(streams_, streams_.begin() + 1);
  return batch.tasks.size() != before;
}

/// If the batch cannot be submitted, its number stays 0, and the worker fails its tasks in their
/// turn.
void Scheduler::submit(Batch& batch) {
  try {
    while (fill(batch)) {
    }
    gpu_->submit(batch);
  } catch (...) {
    if (is_lost_gpu()) return note_failure();
    const cl_int error = report_current_exception();
    for (const std::shared_ptr<Task>& task : batch.tasks) cancel(*task, error);
    gpu_->discard(batch);
  }
}

void Scheduler::submit_ready() {
  const auto is_ready = [this](const auto& stream) { return can_join_batch(*stream); };
  while (in_flight_.size() < kMaxBatchesInFlight) {
    const auto ready = std::ranges::find_if(streams_, is_ready);
    if (ready == streams_.end()) return;
    try {
      auto batch = std::make_unique<Batch>();
      batch->tasks.reserve(kMaxBatchTasks);
      in_flight_.push_back(std::move(batch));
    } catch (const std::bad_alloc&) {
      (*ready)->cancel(CL_OUT_OF_HOST_MEMORY);
      continue;
    }
    submit(*in_flight_.back());
    worker_needed_.notify_all();
  }
}

/// Runs one task of the stream `only`, or of any stream if that is null. Returns false if none can
/// start.
bool Scheduler::run_one_on_host(Lock& lock, const Stream* only) {
  const auto found = std::ranges::find_if(streams_, [&](const auto& stream) {
    return (only == nullptr || stream.get() == only) && can_run_on_host(*stream);
  });
  if (found == streams_.end()) return false;
  Stream& stream = **found;
  Task& next = *stream.waiting.front();
  cl_int status = next.cancellation != CL_SUCCESS ? next.cancellation : failure_;
  for (const std::shared_ptr<Task>& other : next.prerequisites) {
    if (!has_failed(other)) continue;
    status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    // The application has not asked for this failure, so it must hear of it on this stream too.
    if (other->cancellation != CL_SUCCESS) cancel(next, other->cancellation);
  }
  const std::shared_ptr<Task> task = start_next(stream);
  // The stream goes last, so that one which is never empty cannot starve the others.
  std::rotate(found, found + 1, streams_.end());
  if (stream.waiting.empty()) streams_.pop_back();
  stream.is_blocked = true;
  if (status == CL_SUCCESS) set_status(*task, CL_RUNNING);
  task->times[Task::kStarted] = task->times[Task::kSubmitted];
  end(lock, *task, status);
  return true;
}

/// Runs the host's part of a task unless `status` is an error, and ends the task. The mutex is free
/// meanwhile, since a copy can be long, and dropping the work may destroy the context.
void Scheduler::end(Lock& lock, Task& task, cl_int status) {
  Work work = std::exchange(task.work, {});
  std::shared_ptr<void> owner = std::move(task.owner);
  lock.unlock();
  try {
    if (status == CL_SUCCESS && work.run) work.run();
  } catch (...) {
    status = report_current_exception();
    const std::lock_guard guard(lock);
    cancel(task, status);
  }
  is_ending_task = true;
  work = {};
  is_ending_task = false;
  owner.reset();
  lock.lock();
  if (task.is_profiled && !task.is_ordered_by_gpu) task.times[Task::kEnded] = gpu_->now();
  // A task that blocks its stream is the last that has started there.
  if (--task.stream->running == 0) task.stream->is_blocked = false;
  set_status(task, status);
}

void Scheduler::wake_worker() {
  worker_needed_.notify_all();
  if (std::exchange(is_worker_waiting_for_gpu_, false)) gpu_->interrupt();
}

void Scheduler::wake_worker_for_host_tasks() {
  if (std::ranges::any_of(streams_,
                          [this](const auto& stream) { return can_run_on_host(*stream); }))
    wake_worker();
}

/// Ends the tasks of the oldest batch, unless something else needs the worker first.
void Scheduler::wait_for_oldest_batch(Lock& lock) {
  Batch& batch = *in_flight_.front();
  cl_int status = batch.number != 0 ? CL_SUCCESS : failure_;
  if (batch.number != 0) {
    const uint64_t interruptions = gpu_->interruptions();
    const Clock::time_point deadline = flush_time_;
    is_worker_waiting_for_gpu_ = true;
    lock.unlock();
    try {
      const bool has_ended = gpu_->wait(batch.number, interruptions, deadline);
      lock.lock();
      is_worker_waiting_for_gpu_ = false;
      if (!has_ended) return;
    } catch (...) {
      lock.lock();
      is_worker_waiting_for_gpu_ = false;
      note_failure();
      status = failure_;
    }
  }
  gpu_->retire(batch);
  const std::vector<std::shared_ptr<Task>> tasks = std::move(batch.tasks);
  in_flight_.pop_front();
  submit_ready();
  for (const std::shared_ptr<Task>& task : tasks)
    end(lock, *task, task->cancellation != CL_SUCCESS ? task->cancellation : status);
  // What waited for these tasks must start now, whoever has flushed it.
  flush_time_ = Clock::now();
}

void Scheduler::run_worker() {
  Lock lock(mutex_);
  while (!is_closing_) {
    if (Clock::now() >= flush_time_) {
      flush_time_ = Clock::time_point::max();
      submit_ready();
    }
    if (run_one_on_host(lock, nullptr)) {
      flush_time_ = Clock::now();
      // The deadline has passed, so this only polls. A steady supply of copies must not keep a
      // batch that has ended from being seen.
      if (!in_flight_.empty()) wait_for_oldest_batch(lock);
    } else if (!in_flight_.empty()) {
      wait_for_oldest_batch(lock);
    } else {
      worker_needed_.wait_until(lock, Clock::time_point(flush_time_));
    }
  }
}

}  // namespace genvk::opencl
