#include "opencl/schedule/gpu.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "device/base/limits.h"

namespace genvk::opencl {

bool is_lost_gpu() noexcept {
  try {
    throw;
  } catch (const device::Error& error) {
    return error.failure() == device::Failure::DeviceLost;
  } catch (...) {
    return false;
  }
}

void Gpu::record(Task& task, device::Encoder& encoder) {
  encoder.sync().request(device::kFullSync);
  if (task.is_profiled) {
    task.timestamps = std::make_unique<device::Suballocator::Block>(context_.status_memory(),
                                                                    2 * sizeof(uint64_t));
    std::memset(task.timestamps->data(), 0, 2 * sizeof(uint64_t));
    encoder.sync().write_timestamp(task.timestamps->address());
  }
  if (task.work.record) task.work.record({encoder, kernels_}, launch_state_);
  if (task.is_profiled)
    encoder.sync().write_timestamp(task.timestamps->address() + sizeof(uint64_t));
}

void Gpu::submit(Batch& batch) {
  if (idle_encoders_.empty()) {
    batch.encoder = std::make_unique<device::Encoder>(context_, cache_);
  } else {
    batch.encoder = std::move(idle_encoders_.back());
    idle_encoders_.pop_back();
  }
  for (const std::shared_ptr<Task>& task : batch.tasks) record(*task, *batch.encoder);
  device::Submission submission{.signals = {{&ended_, batches_ + 1}}};
  if (!batch.encoder->batch().dwords().empty()) {
    batch.encoder->finish_primary();
    submission.recordings = {&batch.encoder->recording()};
  }
  batch.submit_time = now();
  queue_.submit(std::move(submission));
  batch.number = ++batches_;
}

void Gpu::discard(Batch& batch) {
  for (const std::shared_ptr<Task>& task : batch.tasks) task->timestamps.reset();
  batch.encoder.reset();
  idle_encoders_.clear();
  cache_.trim();
}

bool Gpu::wait(uint64_t batch_number, uint64_t interruptions, device::Deadline deadline) {
  const device::TimelinePoint points[] = {{&ended_, batch_number},
                                          {&interrupted_, interruptions + 1}};
  try {
    queue_.wait(points, /*all=*/false, deadline);
  } catch (...) {
    if (is_lost_gpu()) throw;
    // A wait that can be interrupted needs a new sync object, and this one needs no memory.
    queue_.wait_idle();
  }
  return queue_.value_of(ended_) >= batch_number;
}

/// The GPU's clock gives only differences. So the batch's first timestamp is placed at the earliest
/// that it can have been: its submission, or the end of the batch before.
void Gpu::retire(Batch& batch) {
  constexpr uint64_t kTickMask = (uint64_t{1} << device::kTimestampBits) - 1;
  const double tick_nanoseconds = 1e9 / context_.gpu().timestamp_hz;
  const cl_ulong first_time = std::max(batch.submit_time, last_end_);
  std::optional<uint64_t> first_tick;
  for (const std::shared_ptr<Task>& task : batch.tasks) {
    if (!task->timestamps) continue;
    std::array<uint64_t, 2> ticks{};
    std::memcpy(ticks.data(), task->timestamps->data(), sizeof ticks);
    task->timestamps.reset();
    if (!first_tick) first_tick = ticks[0];
    const auto time_of = [&](uint64_t tick) {
      const auto elapsed = static_cast<double>((tick - *first_tick) & kTickMask);
      return first_time + static_cast<cl_ulong>(elapsed * tick_nanoseconds);
    };
    task->times[Task::kStarted] = time_of(ticks[0]);
    task->times[Task::kEnded] = last_end_ = time_of(ticks[1]);
  }
  if (!batch.encoder) return;
  batch.encoder->reset();
  idle_encoders_.push_back(std::move(batch.encoder));
}

cl_ulong Gpu::now() const {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return std::max<cl_ulong>(time.count(), last_end_);
}

}  // namespace genvk::opencl
