#include "simulator/command_streamer/time_slices.h"

#include <cmath>

#include "hardware/commands/decode.h"
#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"

namespace genvk::sim {
namespace {

namespace cmd = hw::cmd;

/// DRM_I915_TIMESLICE_DURATION in Kconfig.profile.
constexpr double kSliceMicroseconds = 1000;

/// The commands that Skylake's volume 6 lists under "ExecList Scheduling", at i915's level of
/// preemption. The table's other commands need a finer level, or a semaphore that is not signalled.
bool allows_preemption(uint32_t opcode, bool is_gpgpu) {
  return opcode == cmd::mi_arb_check::kLayout.opcode ||
         (is_gpgpu && (opcode == cmd::pipe_control::kLayout.opcode ||
                       opcode == cmd::media_state_flush::kLayout.opcode));
}

}  // namespace

TimeSlices::TimeSlices(timing::Timeline* timeline, double divisor) : timeline_(timeline) {
  if (timeline == nullptr) return;
  length_ = std::ceil(kSliceMicroseconds * timeline->parameters().megahertz / divisor);
  start_ = timeline->now();
}

bool TimeSlices::yield_after(uint32_t header, bool is_gpgpu) {
  if (!has_run_ || !allows_preemption(cmd::opcode_of(header), is_gpgpu)) return false;
  if (timeline_ != nullptr) {
    if (timeline_->now() - start_ < length_) return false;
    // The other program fills its slice with empty batches, each of which takes time.
    const timing::Cycle end = timeline_->drained() + length_;
    while (timeline_->now() < end) timeline_->finish_batch();
    start_ = timeline_->now();
  }
  has_run_ = false;
  return true;
}

}  // namespace genvk::sim
