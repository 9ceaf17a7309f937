#include "icd/gpu/synchronizer.h"

#include "hardware/commands/pipeline.h"

namespace genvk::icd {
namespace {

namespace cmd = hw::cmd;
namespace pc = cmd::pipe_control;

/// Haswell's command streamer runs on before a flush's final write has landed. Loading that write
/// into a register holds it back. The register is one of the 3D pipeline's that the kernel allows.
constexpr cmd::ByGen<bool> kFlushNeedsReadBack{false, true, false, false};
constexpr uint32_t kUnusedRegister = 0x243c;
/// Ivy Bridge's typed writes go through the render cache.
constexpr cmd::ByGen<bool> kImagesUseRenderCache{true, false, false, false};
/// Skylake's workaround 0673, WaStallBeforePostSyncOpOnGPGPU.
constexpr cmd::ByGen<bool> kWriteNeedsEarlierStall{false, false, false, true};

}  // namespace

/// Every PIPE_CONTROL of ours stalls the command streamer. In GPGPU mode Broadwell needs that with
/// any flush, Gen9 with a texture invalidation or a write, and Ivy Bridge on every fourth.
cmd::Packet Synchronizer::stalling_packet() {
  has_stalled_ = true;
  return batch_.packet(pc::kLayout).set(pc::kCommandStreamerStall, 1);
}

/// A stall is not allowed alone. Of the bits that may go with it, this one costs nothing.
void Synchronizer::stall() {
  batch_.emit(stalling_packet().set(pc::kStallAtScoreboard, 1));
  needed_ &= ~kStall;
}

/// Flushed data is known to be in memory only when a write that follows it is.
void Synchronizer::send_flush(cmd::Packet packet) {
  if (kWriteNeedsEarlierStall[batch_.gen()]) stall();
  if (kImagesUseRenderCache[batch_.gen()]) packet.set(pc::kRenderTargetFlush, 1);
  packet.set(pc::kDataCacheFlush, 1).set(pc::kPostSync, pc::PostSync::WriteImmediate);
  batch_.emit(packet, pc::kAddress, sync_address_);
  if (kFlushNeedsReadBack[batch_.gen()]) batch_.load_register(kUnusedRegister, sync_address_);
  needed_ &= ~(kStall | kFlush);
}

/// Caches are invalidated as the command is parsed, before its stall. So it cannot share a packet
/// with the flush: work that is still running would fill them again.
void Synchronizer::send_invalidation(cmd::Packet packet) {
  packet.set(pc::kConstantCacheInvalidate, 1).set(pc::kTextureCacheInvalidate, 1);
  batch_.emit(packet.set(pc::kStallAtScoreboard, 1));
  if ((needed_ & kFlush) == 0) needed_ &= ~kInvalidate;
}

void Synchronizer::send_requested() {
  const uint8_t bits = requested_ & needed_;
  if ((bits & kFlush) != 0) {
    send_flush(stalling_packet());
  } else if ((bits & kStall) != 0) {
    stall();
  }
  if ((bits & kInvalidate) != 0) send_invalidation(stalling_packet());
}

void Synchronizer::flush_all() {
  send_flush(stalling_packet().set(pc::kRenderTargetFlush, 1).set(pc::kDepthCacheFlush, 1));
}

void Synchronizer::invalidate_all() {
  send_invalidation(
      stalling_packet().set(pc::kStateCacheInvalidate, 1).set(pc::kInstructionCacheInvalidate, 1));
}

void Synchronizer::write_timestamp(drm::Address destination) {
  apply();
  if (kWriteNeedsEarlierStall[batch_.gen()]) stall();
  batch_.emit(stalling_packet().set(pc::kPostSync, pc::PostSync::WriteTimestamp), pc::kAddress,
              destination);
}

}  // namespace genvk::icd
