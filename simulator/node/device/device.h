// The simulated i915 device of one process: its open files, and its one engine.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "simulator/node/device/exports.h"
#include "simulator/node/device/part.h"
#include "simulator/node/device/refusal.h"
#include "simulator/node/device/submission.h"

namespace genvk::sim {

/// A table from the handles of one open file to the items that they name.
template <typename T>
class Handles {
 public:
  explicit Handles(const char* unknown) : unknown_(unknown) {}

  uint32_t add(std::shared_ptr<T> item) {
    put(next_, std::move(item));
    return next_++;
  }
  void put(uint32_t handle, std::shared_ptr<T> item) { items_[handle] = std::move(item); }

  const std::shared_ptr<T>& at(uint32_t handle) const {
    const auto found = items_.find(handle);
    require(found != items_.end(), ENOENT, unknown_);
    return found->second;
  }

  /// Returns the item's handle, and allocates one if it has none.
  uint32_t find_or_add(const std::shared_ptr<T>& item) {
    for (const auto& [handle, held] : items_) {
      if (held == item) return handle;
    }
    return add(item);
  }

  void remove(uint32_t handle, int error) { require(items_.erase(handle) == 1, error, unknown_); }

 private:
  std::unordered_map<uint32_t, std::shared_ptr<T>> items_;
  uint32_t next_ = 1;
  const char* unknown_;
};

/// What a VM id names. It is empty, because each submission has an address space of its own.
struct AddressSpaceName {};

struct File {
  Handles<Object> objects{"no object has this handle"};
  Handles<Context> contexts{"no context has this id"};
  Handles<SyncObject> sync_objects{"no sync object has this handle"};
  Handles<AddressSpaceName> address_spaces{"no address space has this id"};
};

/// One lock guards everything here, and everything that a file's handles reach.
class Device {
 public:
  using Lock = std::unique_lock<std::mutex>;
  using Deadline = std::chrono::steady_clock::time_point;

  /// Made on first use and never destroyed, since the engine's thread may outlive `main`.
  static Device& instance();

  Lock lock() { return Lock(mutex_); }
  const Settings& settings() const { return settings_; }
  const Part& part() const { return part_; }
  const hw::Gpu& gpu() const { return part_.gpu(); }
  /// Null without --timing.
  const timing::Timeline* timeline() const { return timeline_.get(); }
  Storage& storage() { return storage_; }
  Exports& exports() { return exports_; }

  /// Returns a descriptor of a new file, and frees the files that have been closed.
  int open_file(int flags);
  std::shared_ptr<File> find_file(uint64_t id) const;

  Fence submit(Submission submission);
  Fence submitted() const { return submitted_; }
  Fence completed() const { return completed_; }
  /// As dma_fence_get_status: 0 until it signals, and then 1 or a negated error number.
  int status_of(Fence fence) const;
  int export_sync_file(Fence fence);

  /// False if the deadline came first. `is_done` is asked again after every `notify`.
  bool wait(Lock& lock, const std::function<bool()>& is_done, Deadline deadline = Deadline::max());
  bool wait(Lock& lock, Fence fence, Deadline deadline = Deadline::max());
  void notify() { changed_.notify_all(); }

 private:
  Device();

  void start_engine();
  void run_engine();
  int run_next(Lock& guard);
  int run(Lock& guard, const Submission& submission, RunUntil until);
  int run_through_reset(Lock& guard, const Submission& submission);
  void report(const std::string& fault) const;
  void reset(Context& context);
  void finish_at_exit();
  void restart_in_child();

  const Settings settings_;
  const Part part_;
  const std::vector<uint16_t> thread_ids_;
  std::shared_ptr<timing::Timeline> timeline_;
  Storage storage_;
  Exports exports_;
  std::unordered_map<uint64_t, std::shared_ptr<File>> files_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Submission> queue_;
  Fence submitted_ = 0;
  Fence completed_ = 0;
  std::unordered_map<Fence, int> errors_;
  /// The last submission that a suspend has cancelled.
  Fence cancelled_ = 0;
  bool engine_runs_ = false;
  std::atomic<bool> is_exiting_ = false;
};

}  // namespace genvk::sim
