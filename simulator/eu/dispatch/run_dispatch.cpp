// Spreads the workgroups of a dispatch over host threads by self-scheduling: each worker takes the
// next few workgroups from an atomic counter and runs them on its own Subslice. A workgroup never
// spans host threads, so its barrier and shared memory need no locks. The first fault stops every
// worker.
#include "simulator/eu/dispatch/run_dispatch.h"

#include <sched.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "simulator/core/fault.h"
#include "simulator/eu/dispatch/subslice.h"

namespace genvk::sim::eu {
namespace {

/// Helper threads start only for a dispatch of at least this many instructions. A smaller one takes
/// less time than starting them.
constexpr uint64_t kInstructionsBeforeHelpers = 20'000;

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Hands out workgroups in the walker's order, to as many host threads as are worth starting.
class Walk {
 public:
  Walk(const hw::Gpu& gpu, const AddressSpace& memory, const Dispatch& dispatch,
       DispatchResult& result)
      : gpu_(gpu),
        memory_(memory),
        dispatch_(dispatch),
        result_(result),
        next_(groups_of(dispatch.walker).first),
        end_(groups_of(dispatch.walker).end) {}

  void run() {
    if (next_ >= end_) return;
    kernel_ = load_kernel(gpu_, memory_, dispatch_, Observation::Off);
    const unsigned wanted = dispatch_.options.host_threads;
    const unsigned cores = wanted != 0 ? wanted : usable_cores();
    const uint64_t groups = end_ - next_;
    // No more threads may be in flight than have a scratch space.
    const unsigned in_flight = gpu_.max_threads() / dispatch_.walker.thread_count();
    workers_ = std::min<uint64_t>({cores, in_flight, groups});
    groups_at_once_ = std::min<uint64_t>(
        {Subslice::groups_for_lockstep(dispatch_), in_flight / workers_, groups / workers_});
    if (groups * dispatch_.walker.thread_count() * kernel_->operations().size() >=
        kInstructionsBeforeHelpers) {
      start_helpers();
    }
    work(0);
    helpers_.clear();
  }

 private:
  void start_helpers() {
    for (unsigned i = helpers_.size() + 1; i < workers_; ++i)
      helpers_.emplace_back([this, i] { work(i); });
  }

  void work(unsigned index) {
    const std::atomic<bool>* const cancel = dispatch_.options.cancel;
    Subslice subslice(gpu_, memory_, dispatch_, *kernel_, index, groups_at_once_, abandoned_);
    try {
      while (!abandoned_) {
        const uint64_t first = next_.fetch_add(groups_at_once_);
        if (first >= end_) break;
        if (cancel != nullptr && *cancel) throw Hang("the dispatch was cancelled");
        subslice.run(first, std::min<uint64_t>(groups_at_once_, end_ - first));
        if (index == 0 && subslice.statistics().instructions >= kInstructionsBeforeHelpers)
          start_helpers();
      }
    } catch (const Fault& fault) {
      if (!abandoned_.exchange(true)) {
        result_.fault = {dynamic_cast<const Hang*>(&fault) != nullptr, fault.what()};
      }
    }
    const std::lock_guard lock(mutex_);
    result_.statistics.threads += subslice.statistics().threads;
    result_.statistics.instructions += subslice.statistics().instructions;
    result_.statistics.sends += subslice.statistics().sends;
  }

  const hw::Gpu& gpu_;
  const AddressSpace& memory_;
  const Dispatch& dispatch_;
  DispatchResult& result_;
  std::shared_ptr<const Kernel> kernel_;
  std::atomic<uint64_t> next_;
  uint64_t end_;
  unsigned workers_ = 1;
  unsigned groups_at_once_ = 1;
  alignas(64) std::atomic<bool> abandoned_ = false;
  std::mutex mutex_;
  std::vector<std::jthread> helpers_;
};

}  // namespace
}  // namespace genvk::sim::eu

namespace genvk::sim {

DispatchResult run_dispatch(const hw::Gpu& gpu, const AddressSpace& memory,
                            const Dispatch& dispatch) {
  DispatchResult result{.statistics = {.simd = dispatch.walker.simd,
                                       .scratch_bytes = dispatch.scratch.per_thread_bytes}};
  const uint32_t callers_float_mode = _mm_getcsr();
  try {
    eu::Walk(gpu, memory, dispatch, result).run();
  } catch (const eu::Fault& fault) {
    result.fault = {.message = fault.what()};
  }
  _mm_setcsr(callers_float_mode);
  return result;
}

}  // namespace genvk::sim
