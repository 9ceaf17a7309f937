// Runs the application's callbacks in order, on a thread of their own. So a callback that is slow,
// or that waits for one of the application's locks, never holds up the GPU.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace genvk::opencl {

/// Starts a thread that takes none of the application's signals.
std::thread start_thread(std::function<void()> body);
/// Waits for a thread to end. A thread that calls this for itself is left to end alone.
void stop_thread(std::thread& thread);

/// Safe to use from many threads. A callback may destroy it.
class CallbackThread {
 public:
  ~CallbackThread();

  /// Starts the thread if it is not running. Call this before post(), where a failure can still be
  /// reported.
  void start();
  void post(std::function<void()> callback);
  /// Waits briefly for the callbacks that have been posted. Programs expect those of a finished
  /// command to have run, although OpenCL does not promise it. The wait has a limit, because a
  /// callback may need a lock that the caller holds.
  void catch_up();

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> callbacks;
    uint64_t posted = 0;
    uint64_t done = 0;
    bool is_closing = false;
  };

  static void run(Shared& shared);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::thread thread_;
};

}  // namespace genvk::opencl
