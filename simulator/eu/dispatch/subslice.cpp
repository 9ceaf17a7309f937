#include "simulator/eu/dispatch/subslice.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "simulator/core/fault.h"
#include "simulator/core/garbage.h"
#include "simulator/eu/kernel/control_flow.h"

namespace genvk::sim::eu {
namespace {

/// The longest time slice, in instructions. Lengths vary so that teams do not advance in step.
constexpr uint64_t kMaxSlice = 4096;

/// With a seed, short slices are as common as long ones, so that short kernels interleave too.
uint64_t slice_length(uint64_t random, const RunOptions& options) {
  const unsigned halvings = options.seed != 0 ? (random >> 32) % 10 : 0;
  return 1 + (random % kMaxSlice >> halvings);
}

/// Returns the number of teams. Threads that can communicate form at least two, because running
/// them all in lockstep would hide a missing barrier.
unsigned team_count(const Dispatch& dispatch) {
  const unsigned threads = dispatch.walker.thread_count();
  return std::max<unsigned>((threads + kMaxLockstep - 1) / kMaxLockstep,
                            dispatch.kernel.threads_cooperate() && threads > 1 ? 2 : 1);
}

}  // namespace

Subslice::Subslice(const hw::Gpu& gpu, const AddressSpace& memory, const Dispatch& dispatch,
                   const Kernel& kernel, unsigned index, unsigned groups_at_once,
                   const std::atomic<bool>& abandoned)
    : dispatch_(dispatch),
      kernel_(kernel),
      index_(index),
      abandoned_(abandoned),
      threads_(groups_at_once * dispatch.walker.thread_count()),
      groups_(groups_at_once),
      teams_(team_count(dispatch)),
      thread_order_(dispatch.walker.thread_count()),
      launcher_(gpu, memory, dispatch, kernel),
      statistics_{.executions = dispatch.executions} {
  std::iota(thread_order_.begin(), thread_order_.end(), 0);
  const size_t count = dispatch.walker.thread_count();
  for (size_t i = 0; i < groups_.size(); ++i) {
    launcher_.assemble(groups_[i], std::span(threads_).subspan(i * count, count));
  }
}

unsigned Subslice::groups_for_lockstep(const Dispatch& dispatch) {
  const unsigned teams = team_count(dispatch);
  return kMaxLockstep / ((dispatch.walker.thread_count() + teams - 1) / teams);
}

/// Divides every workgroup's threads evenly among the teams. A seed shuffles which threads go
/// where, and their order.
void Subslice::form_teams(unsigned groups) {
  const size_t count = dispatch_.walker.thread_count();
  const bool is_seeded = dispatch_.options.seed != 0;
  std::minstd_rand random(groups_[0].key);
  if (is_seeded) std::ranges::shuffle(thread_order_, random);
  for (size_t i = 0; i < teams_.size(); ++i) {
    teams_[i].clear();
    const size_t first = i * count / teams_.size();
    const size_t end = (i + 1) * count / teams_.size();
    for (Workgroup& group : std::span(groups_).first(groups)) {
      for (size_t k = first; k < end; ++k) teams_[i].push_back(&group.threads[thread_order_[k]]);
    }
    if (is_seeded) std::ranges::shuffle(teams_[i], random);
  }
}

const Thread* Subslice::unfinished_thread() const {
  const auto found = std::ranges::find_if(
      threads_, [](const Thread& thread) { return thread.status != ThreadStatus::Ended; });
  return found != threads_.end() ? &*found : nullptr;
}

void Subslice::run(uint64_t first, unsigned count) {
  const RunOptions& options = dispatch_.options;
  for (unsigned i = 0; i < count; ++i) launcher_.start(groups_[i], first + i);
  form_teams(count);
  const auto hang = [&](const char* reason) { launcher_.hang(*unfinished_thread(), reason); };
  const uint64_t key = groups_[0].key;
  const uint64_t at_start = statistics_.instructions;
  for (bool starting = true; !abandoned_; starting = false) {
    const uint64_t before = statistics_.instructions;
    for (size_t turn = 0; turn < teams_.size(); ++turn) {
      const std::vector<Thread*>& team = teams_[(key % teams_.size() + turn) % teams_.size()];
      // A thread starts just before it first runs, while its registers are in the host's cache.
      for (size_t i = 0; starting && i < team.size(); ++i) {
        launcher_.start(*team[i], index_ * threads_.size() + (team[i] - threads_.data()));
      }
      const uint64_t random = garbage(key + statistics_.instructions - at_start);
      run_threads(kernel_, team, slice_length(random, options), statistics_);
    }
    if (unfinished_thread() == nullptr) break;
    if (statistics_.instructions == before) hang("it waits for a barrier that others never reach");
    if ((statistics_.instructions - at_start) / count > options.instruction_budget) {
      hang("its workgroup has used up the instruction budget");
    }
    if (options.cancel != nullptr && *options.cancel) hang("the dispatch was cancelled");
  }
  statistics_.threads += count * dispatch_.walker.thread_count();
}

}  // namespace genvk::sim::eu
