#include "simulator/node/device/device.h"

#include <fmt/format.h>
#include <pthread.h>

#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "simulator/node/device/cpu_cache.h"
#include "simulator/timing/timeline.h"

namespace genvk::sim {
namespace {

/// The kernel bans even a recoverable context for its third hang within two minutes.
constexpr size_t kHangsBeforeBan = 3;
constexpr std::chrono::seconds kHangMemory{120};
/// How long work that nobody waited for may delay the end of the process.
constexpr std::chrono::seconds kGraceAtExit{1};

Part make_part(const Settings& settings) {
  require(settings.gpu != nullptr && settings.release != nullptr, ENODEV,
          "the environment names no GPU, or no release of Linux");
  try {
    return {*settings.gpu, settings.subslice_mask, settings.eu_masks};
  } catch (const std::invalid_argument&) {
    throw Refusal{ENODEV, "the environment's fuses do not fit its GPU"};
  }
}

}  // namespace

Device& Device::instance() {
  static auto* const device = new Device;
  return *device;
}

/// Without the timing model only the first few slots ever hold a thread. They get the highest ids,
/// so that a scratch buffer which is too small faults in any dispatch.
Device::Device()
    : settings_(Settings::from_environment()),
      part_(make_part(settings_)),
      thread_ids_(part_.thread_ids(/*highest_first=*/!settings_.timing)) {
  if (settings_.timing)
    timeline_ = std::make_shared<timing::Timeline>(gpu(), settings_.latency_scale);
  pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                 [] { instance().restart_in_child(); });
}

int Device::open_file(int flags) {
  std::erase_if(files_, [&](const auto& entry) { return !storage_.is_open(entry.first); });
  const Storage::Open open = storage_.open(flags);
  auto file = std::make_shared<File>();
  file->contexts.put(0, std::make_shared<Context>(gpu()));
  files_[open.id] = std::move(file);
  return open.descriptor;
}

std::shared_ptr<File> Device::find_file(uint64_t id) const {
  const auto found = files_.find(id);
  require(found != files_.end(), ENODEV, "the node was opened by another program");
  return found->second;
}

Fence Device::submit(Submission submission) {
  if (timeline_) submission.submitted = timeline_->now();
  const bool is_watched = settings_.trace || !settings_.kernel_directory.empty();
  if (settings_.null && !is_watched) return completed_ = ++submitted_;
  if (!engine_runs_) start_engine();
  queue_.push_back(std::move(submission));
  notify();
  return ++submitted_;
}

int Device::status_of(Fence fence) const {
  const auto error = errors_.find(fence);
  return error != errors_.end() ? -error->second : static_cast<int>(fence <= completed_);
}

int Device::export_sync_file(Fence fence) {
  if (status_of(fence) == 1) return exports_.add_signalled();
  const int descriptor = exports_.add(fence);
  exports_.signal_up_to(completed_);
  return descriptor;
}

bool Device::wait(Lock& lock, const std::function<bool()>& is_done, Deadline deadline) {
  if (is_done()) return true;
  return deadline > Deadline::clock::now() && changed_.wait_until(lock, deadline, is_done);
}

bool Device::wait(Lock& lock, Fence fence, Deadline deadline) {
  return wait(lock, [&] { return fence <= completed_; }, deadline);
}

void Device::start_engine() {
  // Block every signal in the engine's thread, so that the program's handlers run on its own
  // threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([this] { run_engine(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  std::atexit([] { instance().finish_at_exit(); });
  engine_runs_ = true;
}

void Device::run_engine() {
  std::fesetenv(FE_DFL_ENV);
  Lock guard = lock();
  while (true) {
    changed_.wait(guard, [this] { return !queue_.empty(); });
    const int error = run_next(guard);
    for (const std::shared_ptr<Object>& object : queue_.front().objects) {
      if (object->cpu_cache) object->cpu_cache->after_batch();
    }
    queue_.pop_front();
    ++completed_;
    if (error != 0) errors_.emplace(completed_, error);
    exports_.signal_up_to(completed_);
    notify();
  }
}

/// Gives the error with which the submission's fence signals, or 0. A cancelled batch differs from
/// one that hung in that it leaves the reset statistics alone, and its context usable.
int Device::run_next(Lock& guard) {
  const Submission& submission = queue_.front();
  // A suspend wedges the GPU, which cancels all that is queued (wait_for_suspend in intel_gt_pm.c).
  if (completed_ + 1 == settings_.suspend_at) cancelled_ = submitted_;
  if (completed_ < cancelled_ || submission.context->is_banned || is_exiting_) return EIO;
  if (completed_ + 1 == settings_.other_hang_at) return run_through_reset(guard, submission);
  return run(guard, submission, RunUntil::BatchEnds);
}

/// Another program has hung another engine, and the kernel resets the whole GPU in the middle of
/// this batch (gt_reset). An innocent batch starts again from its first command, so it repeats the
/// work that it had done. Only its fence and the reset statistics tell (__i915_request_reset).
int Device::run_through_reset(Lock& guard, const Submission& submission) {
  Context& context = *submission.context;
  const ContextImage saved = context.image;
  if (const int error = run(guard, submission, RunUntil::FirstWalkerEnds)) return error;
  if (gpu().traits.i915.execlists && settings_.release->blames_running_batch) {
    reset(context);
    return EIO;
  }
  ++context.innocent_resets;
  context.image = saved;
  const int error = run(guard, submission, RunUntil::BatchEnds);
  return error != 0 ? error : EAGAIN;
}

int Device::run(Lock& guard, const Submission& submission, RunUntil until) {
  guard.unlock();
  const std::optional<BatchFailure> failure =
      submission.run({settings_, gpu(), thread_ids_, timeline_.get(), is_exiting_}, until);
  guard.lock();
  if (!failure) return 0;
  if (is_exiting_) return EIO;
  report(failure->message);
  if (failure->has_timed_out) return EINTR;  // See intel_gt_watchdog_work.
  reset(*submission.context);
  return EIO;
}

void Device::report(const std::string& fault) const {
  std::fputs(fmt::format("gensim: GPU fault: {}\n", fault).c_str(), stderr);
  if (std::FILE* marker = std::fopen((settings_.root + kFaultMarkerPath).c_str(), "we"))
    std::fclose(marker);
}

void Device::reset(Context& context) {
  const auto now = Deadline::clock::now();
  std::erase_if(context.recent_hangs, [&](Deadline hang) { return now - hang > kHangMemory; });
  context.recent_hangs.push_back(now);
  ++context.hangs;
  context.is_banned = !context.is_recoverable || context.recent_hangs.size() >= kHangsBeforeBan;
  context.image = ContextImage(gpu());
}

void Device::finish_at_exit() {
  Lock guard = lock();
  if (wait(guard, submitted_, Deadline::clock::now() + kGraceAtExit)) return;
  is_exiting_ = true;
  wait(guard, submitted_);
}

/// Resets the queue after a fork. The child has no engine thread, and the parent runs the pending
/// submissions.
void Device::restart_in_child() {
  new (&changed_) std::condition_variable;
  queue_.clear();
  completed_ = submitted_;
  engine_runs_ = false;
  mutex_.unlock();
}

}  // namespace genvk::sim
