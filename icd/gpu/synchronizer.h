// Stalls, flushes and invalidations: every PIPE_CONTROL that the driver sends.
#pragma once

#include <utility>

#include "icd/gpu/batch.h"

namespace genvk::icd {

enum SyncBit : uint8_t {
  /// Wait until earlier dispatches have ended.
  kStall = 1,
  /// Also write back the data cache, and drop its lines.
  kFlush = 2,
  /// Drop the constant and texture caches, which do not see the data port's writes.
  kInvalidate = 4,
  kFullSync = kStall | kFlush | kInvalidate,
};

/// Gathers what barriers ask for, and sends only the part that earlier commands made necessary.
/// A batch starts and ends idle and flushed.
class Synchronizer {
 public:
  Synchronizer(Batch& batch, drm::Address sync_address)
      : batch_(batch), sync_address_(sync_address) {}

  /// Takes effect at the next apply().
  void request(uint8_t bits) { requested_ |= bits; }
  void apply() {
    if ((requested_ & needed_) != 0) send_requested();
    requested_ = 0;
  }
  void apply(uint8_t bits) {
    request(bits);
    apply();
  }

  /// Ends a batch's work. Whatever runs next starts by invalidating, so that request is dropped.
  void drain() {
    requested_ = kFlush;
    apply();
  }

  /// Notes a dispatch, or a write to memory from outside the caches.
  void note_work() { needed_ = kFullSync; }
  void reset() {
    requested_ = needed_ = 0;
    has_stalled_ = true;
  }
  /// Whether anything has waited for earlier work since the last call. A batch's start does.
  bool take_has_stalled() { return std::exchange(has_stalled_, false); }

  /// These are sent whether or not we know of a need, where the manuals ask for them.
  void stall();
  void flush_all();
  void invalidate_all();

  /// Writes the time at which all earlier work has ended.
  void write_timestamp(drm::Address destination);

 private:
  void send_requested();
  hw::cmd::Packet stalling_packet();
  void send_flush(hw::cmd::Packet packet);
  void send_invalidation(hw::cmd::Packet packet);

  Batch& batch_;
  drm::Address sync_address_;
  uint8_t requested_ = 0;
  uint8_t needed_ = 0;
  bool has_stalled_ = true;
};

}  // namespace genvk::icd
