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

void Queue::submit(Submission submission) {
  Lock lock(mutex_);
  check_not_lost();
  if (flights_.size() >= kFlightsBeforePolling) poll(lock);
  // Nothing may fail once the kernel has all the work.
  const std::vector<TimelinePoint> signals = std::move(submission.signals);
  for (const TimelinePoint& signal : signals) {
    std::vector<Timeline::Signal>& pending = signal.timeline->pending_;
    pending.reserve(std::bit_ceil(pending.size() + signals.size()));
  }
  const uint64_t flights_before = flight_count_;
  try {
    if (!held_.empty() || !is_ready(submission) || !try_to_send(submission))
      hold(std::move(submission));
  } catch (...) {
    const VkResult result = report_current_exception();
    // A call that fails for lack of memory must have done nothing.
    if (flight_count_ == flights_before && result != VK_ERROR_DEVICE_LOST) throw Error(result);
    lose();
    throw Error(VK_ERROR_DEVICE_LOST, result == VK_ERROR_DEVICE_LOST ? "" : kHalfSubmitted);
  }
  ++submitted_;
  for (const auto& [timeline, value] : signals) {
    timeline->advance(completed_);
    timeline->pending_.push_back({value, submitted_});
  }
  changed_.notify_all();
  if (!codegen::debug_flags().synchronous) return;
  changed_.wait(lock, [this] { return lost_ || held_.empty() || !is_ready(held_.front()); });
  check_not_lost();
  wait_for_serial(lock, sent_, drm::Deadline::max());
}

std::shared_ptr<drm::SyncObject> Queue::take_sync_object() {
  if (spare_sync_objects_.empty()) return std::make_shared<drm::SyncObject>(connection_);
  std::shared_ptr<drm::SyncObject> object = std::move(spare_sync_objects_.back());
  spare_sync_objects_.pop_back();
  return object;
}

void Queue::hold(Submission submission) {
  if (!sender_.joinable()) {
    try {
      sender_ = std::thread(&Queue::send_held, this);
    } catch (const std::system_error&) {
      throw Error(VK_ERROR_OUT_OF_HOST_MEMORY, "cannot start a thread");
    }
  }
  held_.push_back(std::move(submission));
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
      const bool is_sent = try_to_send(held_.front());
      if (is_sent) held_.pop_front();
      changed_.notify_all();
      if (!is_sent) wait_for_flight(lock, flights_.front(), drm::Deadline::max());
    } catch (...) {
      // The call that submitted this work has returned, so only the waits can tell of it.
      if (report_current_exception() != VK_ERROR_DEVICE_LOST) print_message(kHalfSubmitted);
      lose();
    }
  }
}

/// Gives the kernel as much as it may have of the submission after `sent_`. False if a batch in
/// flight must end before the rest can follow.
bool Queue::try_to_send(const Submission& submission) {
  const std::vector<const Recording*>& recordings = submission.recordings;
  for (; recordings_sent_ < recordings.size(); ++recordings_sent_) {
    if (!try_to_send(*recordings[recordings_sent_], recordings_sent_ + 1 == recordings.size()))
      return false;
  }
  recordings_sent_ = 0;
  ++sent_;
  // One with no commands ends when the work before it does.
  if (recordings.empty()) (flights_.empty() ? completed_ : flights_.back().serial) = sent_;
  return true;
}

bool Queue::try_to_send(const Recording& recording, bool ends_submission) {
  while (std::optional<Piece> piece = splitter_.plan(recording)) {
    const Serial serial = sent_ + (ends_submission && piece->ends_recording ? 1 : 0);
    flights_.push_back({flight_count_ + 1, serial, std::move(*piece), take_sync_object()});
    const Flight& flight = flights_.back();
    try {
      connection_.submit(flight.piece.execution, *flight.done);
    } catch (...) {
      flights_.pop_back();
      throw;
    }
    ++flight_count_;
    splitter_.note_sent(flight.piece);
    if (flight.piece.ends_recording) return true;
  }
  return false;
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
    splitter_.note_ended(flight.piece);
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
