#include "simulator/eu/dispatch.h"

#include <sched.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "hardware/gpu.h"
#include "simulator/eu/fault.h"
#include "simulator/eu/subslice.h"

namespace genvk::sim::eu {
namespace {

/// Starting host threads costs more than a dispatch of fewer instructions takes.
constexpr uint64_t kInstructionsBeforeHelpers = 20'000;

void check_state(const hw::Gpu& gpu, const Dispatch& dispatch) {
  const KernelDescriptor& kernel = dispatch.kernel;
  const uint32_t threads = thread_count(dispatch.walker);
  if (threads == 0 || threads > gpu.max_workgroup_threads()) {
    fail("a workgroup has {} threads, and a subslice runs at most {}", threads,
         gpu.max_workgroup_threads());
  }
  if (kernel.barrier_enable && kernel.threads_per_group != threads) {
    fail("the walker starts {} threads a workgroup, but its barrier waits for {}", threads,
         kernel.threads_per_group);
  }
  if (1 + kernel.cross_thread_registers + kernel.per_thread_registers > hw::kRegisterCount) {
    fail("the thread payload does not fit in the register file");
  }
  const size_t bytes = size_t{hw::kRegisterBytes} *
                       (kernel.cross_thread_registers + threads * kernel.per_thread_registers);
  if (bytes > dispatch.payload.size()) {
    fail("the threads read {} bytes of constants, but {} were loaded", bytes,
         dispatch.payload.size());
  }
  if (kernel.alternate_float_mode) {
    fail("the alternate float mode is not one that compute kernels use");
  }
}

std::span<const uint8_t> kernel_code(const AddressSpace& memory, const Dispatch& dispatch) {
  const uint64_t address =
      (dispatch.bases.instruction + dispatch.kernel.kernel_offset) & kAddressMask;
  const Mapping object = memory.find(address);
  if (object.size == 0) fail("the kernel at {:#x} lies in no object of the submission", address);
  return std::span(reinterpret_cast<const uint8_t*>(object.host), object.size)
      .subspan(address - object.address);
}

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Hands out workgroups in the walker's order, to as many host threads as are worth starting.
class Walk {
 public:
  Walk(const hw::Gpu& gpu, const AddressSpace& memory, const Dispatch& dispatch,
       DispatchResult& result)
      : gpu_(gpu), memory_(memory), dispatch_(dispatch), result_(result) {
    // The starting ids apply once: each later row and layer begins at zero.
    const auto [x, y, z] = dispatch.walker.first_group;
    const auto [width, height, depth] = dispatch.walker.group_end;
    next_ = (uint64_t{z} * height + y) * width + x;
    end_ = uint64_t{width} * height * depth;
  }

  void run() {
    if (next_ >= end_) return;
    check_state(gpu_, dispatch_);
    kernel_ = Kernel::cached(kernel_code(memory_, dispatch_), gpu_.traits);
    const unsigned wanted = dispatch_.options.host_threads;
    const unsigned cores = wanted != 0 ? wanted : usable_cores();
    const uint64_t groups = end_ - next_;
    // No more threads may be in flight than have a scratch space.
    const unsigned in_flight = gpu_.max_threads() / thread_count(dispatch_.walker);
    workers_ = std::min<uint64_t>({cores, in_flight, groups});
    groups_at_once_ = std::min<uint64_t>(
        {Subslice::groups_for_convoy(dispatch_), in_flight / workers_, groups / workers_});
    if (groups * thread_count(dispatch_.walker) * kernel_->instruction_count() >=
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
