// The device's one queue, and the fences and semaphores that follow its progress.
//
// Batches run in order, and the kernel flushes between them. So a wait for anything that an earlier
// submission signals is met by that order, and progress is one number: the serial of the last
// submission that has ended.
//
// Two things hold work back: a wait for the host, and the Splitter, which sizes each batch by those
// before it and keeps few in flight. A thread, started on first need, sends that work on.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "icd/drm/connection.h"
#include "icd/error.h"
#include "icd/gpu/splitter.h"
#include "icd/object.h"

namespace genvk::icd {

using Serial = uint64_t;

inline constexpr const char* kHalfSubmitted = "memory ran out in the middle of a submission";

/// A timeline semaphore. A fence is one that goes from 0 to 1, and a binary semaphore one that
/// stays at 0. The queue's mutex guards it.
class Timeline : public Object {
 public:
  explicit Timeline(uint64_t value, bool is_binary = false)
      : is_binary_(is_binary), value_(value) {}
  bool is_binary() const { return is_binary_; }

 private:
  friend class Queue;

  struct Signal {
    uint64_t value;
    Serial serial;
  };

  /// Takes in the signals of the submissions that have ended.
  void advance(Serial completed);
  /// The serial whose end brings the timeline to `value`: 0 if it is there, and the highest number
  /// if no submission will.
  Serial serial_for(uint64_t value) const;

  bool is_binary_;
  uint64_t value_;
  /// In the order of submission, and so of value.
  std::vector<Signal> pending_;
};

struct TimelinePoint {
  Timeline* timeline;
  uint64_t value;
};

struct Submission {
  std::vector<TimelinePoint> waits;
  std::vector<const Recording*> recordings;
  std::vector<TimelinePoint> signals;
};

/// Safe to use from many threads. Once the device is lost, every call throws.
class Queue : public Object {
 public:
  Queue(GpuResources& resources, const drm::Node& node)
      : connection_(resources.connection()), splitter_(resources, node) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  void submit(Submission submission);
  /// Loses the device, for a failure that can be neither undone nor completed.
  void abandon();
  void wait_idle();
  /// Waits until all the points are reached, or any one. False if the deadline comes first.
  bool wait(std::span<const TimelinePoint> points, bool all, drm::Deadline deadline);
  /// Waits until one more submission has ended, but not past the deadline.
  void wait_for_progress(drm::Deadline deadline);

  uint64_t value_of(Timeline& timeline);
  void signal(const TimelinePoint& point);
  void reset(Timeline& fence);

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// A batch that the kernel has. Its end is that of all submissions up to `serial`.
  struct Flight {
    uint64_t number;
    Serial serial;
    Piece piece;
    std::shared_ptr<drm::SyncObject> done;
  };

  bool is_ready(const Submission& submission) const;
  bool try_to_send(const Submission& submission);
  bool try_to_send(const Recording& recording, bool ends_submission);
  void hold(Submission submission);
  void send_held();
  std::shared_ptr<drm::SyncObject> take_sync_object();
  bool wait_for_serial(Lock& lock, Serial serial, drm::Deadline deadline,
                       const drm::SyncObject* interruption = nullptr);
  bool wait_for_flight(Lock& lock, const Flight& flight, drm::Deadline deadline,
                       const drm::SyncObject* interruption = nullptr);
  void retire(uint64_t flight_number);
  void poll(Lock& lock);
  void check_not_lost() const;
  void lose();

  drm::Connection& connection_;
  Splitter splitter_;
  std::mutex mutex_;
  /// Tells of a host signal, of work sent to the kernel, and of the device's loss.
  std::condition_variable changed_;
  Serial submitted_ = 0;
  Serial sent_ = 0;
  Serial completed_ = 0;
  bool lost_ = false;
  bool is_closing_ = false;
  /// The submissions after `sent_`, and how many recordings of the next one have been sent whole.
  std::deque<Submission> held_;
  size_t recordings_sent_ = 0;
  std::deque<Flight> flights_;
  uint64_t flight_count_ = 0;
  std::vector<std::shared_ptr<drm::SyncObject>> spare_sync_objects_;
  /// The next host signal signals this too, to wake the threads that wait in the kernel.
  std::shared_ptr<drm::SyncObject> host_signal_;
  std::thread sender_;
};

}  // namespace genvk::icd
