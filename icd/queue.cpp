#include "icd/queue.h"

#include <algorithm>
#include <bit>
#include <csignal>
#include <system_error>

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

Queue::~Queue() {
  if (!sender_.joinable()) return;
  {
    const Lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  sender_.join();
}

void Queue::check_not_lost() const {
  if (lost_) throw Error(VK_ERROR_DEVICE_LOST);
}

void Queue::lose() {
  lost_ = true;
  changed_.notify_all();
}

void Queue::abandon() {
  const Lock lock(mutex_);
  lose();
}

bool Queue::is_ready(const Submission& submission) const {
  return std::ranges::all_of(submission.waits, [this](const TimelinePoint& wait) {
    return wait.timeline->serial_for(wait.value) <= sent_;
  });
}

bool Queue::has_room_for(const Submission& submission) const {
  std::chrono::nanoseconds total = in_flight_;
  for (const drm::Execution* execution : submission.executions) {
    if (total >= most_in_flight_) return false;
    total += execution->duration;
  }
  return true;
}

void Queue::submit(const Submission& submission) {
  Lock lock(mutex_);
  check_not_lost();
  if (flights_.size() >= kFlightsBeforePolling || !has_room_for(submission)) poll(lock);
  // Nothing may fail once the kernel has the work.
  for (const TimelinePoint& signal : submission.signals) {
    std::vector<Timeline::Signal>& pending = signal.timeline->pending_;
    pending.reserve(std::bit_ceil(pending.size() + submission.signals.size()));
  }
  if (held_.empty() && is_ready(submission) && has_room_for(submission)) {
    while (!send_next(submission)) {
    }
  } else {
    hold(submission);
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

void Queue::hold(const Submission& submission) {
  if (!sender_.joinable()) {
    try {
      sender_ = std::thread(&Queue::send_held, this);
    } catch (const std::system_error&) {
      throw Error(VK_ERROR_OUT_OF_HOST_MEMORY, "cannot start a thread");
    }
  }
  held_.push_back(submission);
}

void Queue::send_held() {
  // The program's signals are for its own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);

  Lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] {
      return is_closing_ || lost_ || (!held_.empty() && is_ready(held_.front()));
    });
    if (is_closing_ || lost_) return;
    try {
      if (in_flight_ >= most_in_flight_) {
        wait_for_flight(lock, flights_.front(), drm::Deadline::max());
      } else if (send_next(held_.front())) {
        held_.pop_front();
        changed_.notify_all();
      }
    } catch (...) {
      // The call that submitted this work has returned, so only the waits can tell of it.
      if (report_current_exception() != VK_ERROR_DEVICE_LOST) print_message(kHalfSubmitted);
      lose();
    }
  }
}

/// Gives the kernel the next batch of the submission after `sent_`. True if it was the last.
bool Queue::send_next(const Submission& submission) {
  if (submission.executions.empty()) {
    // It ends when the work before it does.
    (flights_.empty() ? completed_ : flights_.back().serial) = ++sent_;
    return true;
  }
  const drm::Execution& execution = *submission.executions[batches_begun_];
  const bool is_last = batches_begun_ + 1 == submission.executions.size();
  const size_t flights_before = flights_.size();
  try {
    flights_.push_back({++flight_count_, sent_ + is_last, execution.duration, take_sync_object()});
    connection_.submit(execution, *flights_.back().done);
  } catch (...) {
    if (flights_.size() > flights_before) flights_.pop_back();
    const VkResult result = report_current_exception();
    // A call that fails for lack of memory must have done nothing.
    if (batches_begun_ == 0 && result != VK_ERROR_DEVICE_LOST) throw Error(result);
    lose();
    throw Error(VK_ERROR_DEVICE_LOST, result == VK_ERROR_DEVICE_LOST ? "" : kHalfSubmitted);
  }
  in_flight_ += execution.duration;
  batches_begun_ = is_last ? 0 : batches_begun_ + 1;
  sent_ += is_last;
  return is_last;
}

void Queue::signal(const TimelinePoint& point) {
  const Lock lock(mutex_);
  if (host_signal_.use_count() > 1) {
    host_signal_->signal();
    host_signal_.reset();
  }
  point.timeline->value_ = point.value;
  changed_.notify_all();
}

void Queue::reset(Timeline& fence) {
  const Lock lock(mutex_);
  fence.value_ = 0;
  fence.pending_.clear();
}

void Queue::retire(uint64_t flight_number) {
  check_not_lost();
  while (!flights_.empty() && flights_.front().number <= flight_number) {
    connection_.check_completed(*flights_.front().done);
    Flight flight = std::move(flights_.front());
    flights_.pop_front();
    completed_ = flight.serial;
    in_flight_ -= flight.duration;
    // One that another thread still waits on must not be given later work.
    if (flight.done.use_count() == 1) spare_sync_objects_.push_back(std::move(flight.done));
  }
}

/// `serial` must have been sent.
bool Queue::wait_for_serial(Lock& lock, Serial serial, drm::Deadline deadline,
                            const drm::SyncObject* interruption) {
  return serial <= completed_ ||
         wait_for_flight(lock, *std::ranges::lower_bound(flights_, serial, {}, &Flight::serial),
                         deadline, interruption);
}

/// The mutex is free during the wait.
bool Queue::wait_for_flight(Lock& lock, const Flight& flight, drm::Deadline deadline,
                            const drm::SyncObject* interruption) {
  const uint64_t number = flight.number;
  std::shared_ptr<drm::SyncObject> done = flight.done;
  try {
    lock.unlock();
    const bool ended = done->wait(deadline, interruption);
    lock.lock();
    done.reset();
    if (ended) retire(number);
    return ended;
  } catch (const Error& error) {
    if (!lock) lock.lock();
    // Once one call reports the loss, all must.
    if (error.result() == VK_ERROR_DEVICE_LOST) lose();
    throw;
  }
}

void Queue::poll(Lock& lock) {
  while (!flights_.empty() && wait_for_flight(lock, flights_.front(), kNow)) {
  }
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
  while (is_on_its_way() || changed_.wait_until(lock, deadline, is_on_its_way)) {
    check_not_lost();
    const Serial serial = decisive_serial();
    if (serial <= completed_) return true;
    if (!host_signal_) host_signal_ = std::make_shared<drm::SyncObject>(connection_);
    const std::shared_ptr<drm::SyncObject> host_signal = host_signal_;
    if (wait_for_serial(lock, serial, deadline, host_signal.get())) return true;
    // With no host signal, it was the deadline that ended the wait.
    if (host_signal == host_signal_) break;
  }
  return false;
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
