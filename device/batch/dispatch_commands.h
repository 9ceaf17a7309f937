// Emits the commands that start a dispatch, once the pipeline is set up and the states are in
// memory. The packets are packed in advance, because this runs for every dispatch.
#pragma once

#include "device/batch/batch.h"
#include "device/kernel/program.h"
#include "hardware/commands/pipeline.h"

namespace genvk::device {

inline constexpr uint32_t kInterfaceDescriptorBytes = 32;

/// All offsets count bytes from the dynamic state base.
class DispatchCommands {
 public:
  explicit DispatchCommands(Batch& batch)
      : batch_(batch),
        interface_load_(
            batch.packet(hw::cmd::media_interface_descriptor_load::kLayout)
                .set(hw::cmd::media_interface_descriptor_load::kBytes, kInterfaceDescriptorBytes)),
        curbe_load_(batch.packet(hw::cmd::media_curbe_load::kLayout)),
        state_flush_(batch.packet(hw::cmd::media_state_flush::kLayout)) {}

  void load_interface(uint32_t offset) {
    hw::cmd::set_field(batch_.emit(interface_load_), batch_.gen(),
                       hw::cmd::media_interface_descriptor_load::kOffset, offset);
  }

  void load_curbe(const Program& program, uint32_t offset) {
    namespace load = hw::cmd::media_curbe_load;
    const std::span<uint32_t> command = batch_.emit(curbe_load_);
    hw::cmd::set_field(command, batch_.gen(), load::kBytes, program.curbe_bytes());
    hw::cmd::set_field(command, batch_.gen(), load::kOffset, offset);
  }

  /// Emits a GPGPU_WALKER for the workgroups from `start` up to `end`, in the order of their linear
  /// index. No count in `end` may be zero: see Workarounds::empty_indirect_walker_hangs.
  void walk(const Program& program, const GroupCounts& start, const GroupCounts& end) {
    namespace walker = hw::cmd::gpgpu_walker;
    const hw::Gen gen = batch_.gen();
    const std::span<uint32_t> command = batch_.emit(program.walker());
    hw::cmd::set_field(command, gen, walker::kEndX, end[0]);
    hw::cmd::set_field(command, gen, walker::kEndY, end[1]);
    hw::cmd::set_field(command, gen, walker::kEndZ, end[2]);
    if ((start[0] | start[1] | start[2]) != 0) {
      hw::cmd::set_field(command, gen, walker::kStartX, start[0]);
      hw::cmd::set_field(command, gen, walker::kStartY, start[1]);
      hw::cmd::set_field(command, gen, walker::kStartZ, start[2]);
    }
    flush_state();
  }

  /// A MEDIA_STATE_FLUSH must follow a walker, and must be complete before the CURBE or the
  /// descriptor is loaded again. Only a second one ensures that: see the Ivy Bridge manual, volume
  /// 2 part 2, 1.8.5, and Skylake's workarounds 0240 and 0243.
  void flush_state() {
    for (uint32_t i = 0; i < kStateFlushes; ++i) batch_.emit(state_flush_);
  }

  /// The number of dwords that walk() emits.
  uint32_t walk_dwords(const Program& program) const {
    return program.walker().dwords().size() + kStateFlushes * state_flush_.dwords().size();
  }

 private:
  static constexpr uint32_t kStateFlushes = 2;

  Batch& batch_;
  const hw::cmd::Packet interface_load_;
  const hw::cmd::Packet curbe_load_;
  const hw::cmd::Packet state_flush_;
};

}  // namespace genvk::device
