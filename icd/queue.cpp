#include "icd/queue.h"

#include <algorithm>

#include "codegen/debug_flags.h"
#include "icd/error.h"

namespace genvk::icd {
namespace {

constexpr Serial kNever = UINT64_MAX;
constexpr drm::Deadline kNow{};
/// With more flights than this, submitting looks for ended ones, in case nobody ever waits.
constexpr size_t kFlightsBeforePolling = 64;

}  // namespace

void Timeline::advance(Serial completed) {
  const auto first_pending = std::ranges::upper_bound(pending_, completed, {}, &Signal::serial);
  if (first_pending == pending_.begin()) return;
  value_ = std::max(value_, std::prev(first_pending)->value);
  pending_.erase(pending_.begin(), first_pending);
}

Serial Timeline::serial_for(uint64_t value) const {
  if (value_ >= value) return 0;
  const auto signal = std::ranges::lower_bound(pending_, value, {}, &Signal::value);
  return signal != pending_.end() ? signal->serial : kNever;
}

void Queue::check_not_lost() const {
  if (lost_) throw Error(VK_ERROR_DEVICE_LOST);
}

void Queue::lose() {
  lost_ = true;
  changed_.notify_all();
}

bool Queue::is_ready(const Submission& submission) const {
  return std::ranges::all_of(submission.waits, [this](const TimelinePoint& wait) {
    return wait.timeline->serial_for(wait.value) <= sent_;
  });
}

void Queue::submit(const Submission& submission) {
  Lock lock(mutex_);
  check_not_lost();
  if (flights_.size() >= kFlightsBeforePolling) poll(lock);
  if (held_.empty() && is_ready(submission)) {
    send(submission);
  } else {
    held_.push_back(submission);
  }
  ++submitted_;
  for (const auto& [timeline, value] : submission.signals) {
    timeline->advance(completed_);
    timeline->pending_.push_back({value, submitted_});
  }
  changed_.notify_all();
  if (codegen::debug_flags().synchronous) wait_for_serial(lock, sent_, drm::Deadline::max());
}

std::shared_ptr<drm::SyncObject> Queue::take_sync_object() {
  if (spare_sync_objects_.empty()) return std::make_shared<drm::SyncObject>(connection_);
  std::shared_ptr<drm::SyncObject> object = std::move(spare_sync_objects_.back());
  spare_sync_objects_.pop_back();
  return object;
}

void Queue::send(const Submission& submission) {
  if (submission.executions.empty()) {
    // It ends when the work before it does.
    (flights_.empty() ? completed_ : flights_.back().serial) = ++sent_;
    return;
  }
  flights_.push_back({sent_ + 1, take_sync_object()});
  for (const drm::Execution* const& execution : submission.executions) {
    try {
      connection_.submit(*execution, *flights_.back().done);
    } catch (const Error& error) {
      flights_.pop_back();
      // A call that fails for lack of memory must have done nothing.
      const bool started = &execution != submission.executions.data();
      if (!started && error.result() != VK_ERROR_DEVICE_LOST) throw;
      lose();
      throw Error(VK_ERROR_DEVICE_LOST, error.what());
    }
  }
  ++sent_;
}

void Queue::signal(const TimelinePoint& point) {
  const Lock lock(mutex_);
  point.timeline->value_ = point.value;
  changed_.notify_all();
  try {
    for (; !lost_ && !held_.empty() && is_ready(held_.front()); held_.pop_front()) {
      send(held_.front());
    }
  } catch (const std::exception& error) {
    // The call that submitted this work has returned, so only the waits can tell of it.
    print_message(error.what());
    lose();
  }
}

void Queue::reset(Timeline& fence) {
  const Lock lock(mutex_);
  fence.value_ = 0;
  fence.pending_.clear();
}

void Queue::retire(Serial serial) {
  // The kernel also signals the fences of the batches that a reset has thrown away.
  if (!lost_ && connection_.was_reset()) {
    lose();
    throw Error(VK_ERROR_DEVICE_LOST, "the GPU hung, and the kernel has reset it");
  }
  check_not_lost();
  while (!flights_.empty() && completed_ < serial) {
    Flight flight = std::move(flights_.front());
    flights_.pop_front();
    completed_ = flight.serial;
    // One that another thread still waits on must not be given later work.
    if (flight.done.use_count() == 1) spare_sync_objects_.push_back(std::move(flight.done));
  }
}

/// `serial` must have been sent. The mutex is free during the wait.
bool Queue::wait_for_serial(Lock& lock, Serial serial, drm::Deadline deadline) {
  if (serial <= completed_) return true;
  std::shared_ptr<drm::SyncObject> done =
      std::ranges::lower_bound(flights_, serial, {}, &Flight::serial)->done;
  lock.unlock();
  const bool ended = done->wait(deadline);
  lock.lock();
  done.reset();
  if (ended) retire(serial);
  return ended;
}

void Queue::poll(Lock& lock) {
  bool ended = true;
  while (ended && completed_ < sent_) ended = wait_for_serial(lock, completed_ + 1, kNow);
}

bool Queue::wait(std::span<const TimelinePoint> points, bool all, drm::Deadline deadline) {
  const auto decisive_serial = [&] {
    Serial result = all ? 0 : kNever;
    for (const auto& [timeline, value] : points) {
      const Serial serial = timeline->serial_for(value);
      result = all ? std::max(result, serial) : std::min(result, serial);
    }
    return result;
  };
  Lock lock(mutex_);
  const auto is_on_its_way = [&] { return lost_ || decisive_serial() <= sent_; };
  if (!is_on_its_way() && !changed_.wait_until(lock, deadline, is_on_its_way)) return false;
  check_not_lost();
  // The host may signal while we are in the kernel.
  return wait_for_serial(lock, decisive_serial(), deadline) || decisive_serial() <= completed_;
}

void Queue::wait_idle() {
  Lock lock(mutex_);
  changed_.wait(lock, [this] { return lost_ || held_.empty(); });
  check_not_lost();
  wait_for_serial(lock, sent_, drm::Deadline::max());
}

void Queue::wait_for_progress(drm::Deadline deadline) {
  Lock lock(mutex_);
  changed_.wait_until(lock, deadline, [this] { return lost_ || completed_ < sent_; });
  check_not_lost();
  if (completed_ < sent_) wait_for_serial(lock, completed_ + 1, deadline);
}

uint64_t Queue::value_of(Timeline& timeline) {
  Lock lock(mutex_);
  check_not_lost();
  poll(lock);
  timeline.advance(completed_);
  return timeline.value_;
}

}  // namespace genvk::icd
