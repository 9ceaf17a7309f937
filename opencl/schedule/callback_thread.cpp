#include "opencl/schedule/callback_thread.h"

#include <chrono>
#include <csignal>

namespace genvk::opencl {
namespace {

constexpr std::chrono::milliseconds kLongestCatchUp{100};

/// Blocks signals on this thread while it lives. A new thread inherits the mask, so there is no
/// moment at which it could take one.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t signals;
    sigfillset(&signals);
    // A fault in a callback or in a copy must still reach the application's handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, fault);
    pthread_sigmask(SIG_SETMASK, &signals, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::thread start_thread(std::function<void()> body) {
  const SignalsBlocked inherited;
  return std::thread(std::move(body));
}

void stop_thread(std::thread& thread) {
  if (thread.get_id() == std::this_thread::get_id()) thread.detach();
  if (thread.joinable()) thread.join();
}

CallbackThread::~CallbackThread() {
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->is_closing = true;
  }
  shared_->changed.notify_all();
  stop_thread(thread_);
}

void CallbackThread::start() {
  const std::scoped_lock lock(shared_->mutex);
  if (!thread_.joinable()) thread_ = start_thread([shared = shared_] { run(*shared); });
}

void CallbackThread::post(std::function<void()> callback) {
  const std::scoped_lock lock(shared_->mutex);
  shared_->callbacks.push_back(std::move(callback));
  ++shared_->posted;
  shared_->changed.notify_all();
}

void CallbackThread::catch_up() {
  std::unique_lock lock(shared_->mutex);
  if (thread_.get_id() == std::this_thread::get_id()) return;
  const uint64_t posted = shared_->posted;
  shared_->changed.wait_for(lock, kLongestCatchUp, [&] { return shared_->done >= posted; });
}

void CallbackThread::run(Shared& shared) {
  std::unique_lock lock(shared.mutex);
  while (true) {
    shared.changed.wait(lock, [&] { return shared.is_closing || !shared.callbacks.empty(); });
    if (shared.callbacks.empty()) return;
    std::function<void()> callback = std::move(shared.callbacks.front());
    shared.callbacks.pop_front();
    lock.unlock();
    callback();
    callback = nullptr;
    lock.lock();
    ++shared.done;
    shared.changed.notify_all();
  }
}

}  // namespace genvk::opencl
