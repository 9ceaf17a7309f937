#include "icd/gpu/pace.h"

#include <algorithm>

#include "hardware/gpu.h"
#include "icd/align.h"

namespace genvk::icd {
namespace {

/// How many times slower than it was last measured a kernel is planned to be, at most. With the 32
/// budgets of a heartbeat, that survives a loop whose count goes from 1 to 100,000.
constexpr double kDistrust = 4096;
/// The nominal time of a kernel whose loops all have known bounds errs upwards, so part of it is
/// enough to plan for, once the kernel has been seen to be that fast.
constexpr double kBoundedShare = 1.0 / 8;

uint64_t groups_in_wave(const hw::Gpu& gpu, const codegen::Kernel& kernel, uint32_t threads) {
  constexpr uint32_t kSharedBytesPerSubslice = 64 << 10;
  uint32_t per_subslice = divide_up(gpu.threads_per_subslice, threads);
  if (const uint32_t bytes = kernel.interface.shared_bytes; bytes != 0)
    per_subslice = std::clamp(kSharedBytesPerSubslice / bytes, 1U, per_subslice);
  return uint64_t{per_subslice} * gpu.topology.subslices();
}

}  // namespace

Pace::Pace(const hw::Gpu& gpu, const codegen::Kernel& kernel)
    : work_(kernel.work),
      argument_words_(ir::argument_words_of(work_.terms)),
      // An EU adds eight lanes a cycle, at about a gigahertz, for each of its threads in turn.
      wave_step_(gpu.topology.threads_per_eu * kernel.simd_width / 8.0) {
  std::vector<ir::Interval> values;
  fixed_work_ = ir::evaluate_work(work_.terms, {}, values);
  const uint32_t threads = divide_up(kernel.interface.invocations(), kernel.simd_width);
  wave_ = groups_in_wave(gpu, kernel, threads);
  // With one thread on each EU, fewer would run no faster. Workgroups that wait for each other
  // count on running together.
  fewest_groups_ =
      work_.may_spin ? wave_ : std::clamp<uint64_t>(gpu.topology.eus() / threads, 1, wave_);
}

Duration Pace::nominal_time(double work, uint64_t groups) const {
  if (groups == 0) return {};
  const double waves = std::max(static_cast<double>(groups) / static_cast<double>(wave_), 1.0);
  return wave_step_ * (work + 1) * waves;
}

Duration Pace::cautious(Duration nominal, double margin) const {
  if (!is_measured_) return nominal * margin;
  const double most = work_.is_data_dependent ? margin : margin * kBoundedShare;
  return nominal * std::max(scale_, std::min(most, kDistrust * scale_));
}

/// The batch's other kernels took an unknown share of its time. So all are blamed alike for a slow
/// batch, and a fast one proves only that this kernel took no longer than the whole.
void Pace::learn(Duration nominal, Duration expected, Duration measured) {
  const double at_most = measured / nominal;
  const double scale = std::min(at_most, scale_ * std::max(measured / expected, 1.0));
  is_measured_ |= scale != scale_;
  scale_ = scale;
}

}  // namespace genvk::icd
