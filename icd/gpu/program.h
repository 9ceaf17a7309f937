// A compiled kernel in GPU memory, with as much of its dispatch as can be packed in advance.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "codegen/compile.h"
#include "hardware/commands/packet.h"
#include "icd/gpu/descriptor.h"
#include "icd/gpu/resources.h"

namespace genvk::icd {

inline constexpr uint32_t kRegisterBytes = 32;

/// All that a dispatch passes by value, as dwords at the offsets of ir::argument.
using Arguments = std::array<uint32_t, ir::argument::kEnd / sizeof(uint32_t)>;

class Pace;

class Program {
 public:
  Program(GpuResources& resources, const codegen::Kernel& kernel);

  const drm::Bo& instruction_heap() const { return *memory_.address().bo; }
  const ScratchSpace& scratch() const { return scratch_; }
  bool uses_shared_memory() const { return uses_shared_memory_; }
  const Descriptor& constant_data() const { return constant_data_; }
  /// Lacks only its tables.
  const hw::cmd::Packet& interface_descriptor() const { return interface_descriptor_; }
  /// Lacks only its counts of workgroups.
  const hw::cmd::Packet& walker() const { return walker_; }

  /// The queue corrects it with each measurement.
  const std::shared_ptr<Pace>& pace() const { return pace_; }

  /// The constants that the threads of a workgroup start with are called the CURBE.
  uint32_t curbe_bytes() const { return curbe_bytes_; }
  void write_curbe(const Arguments& arguments, std::byte* curbe) const;

  /// A dword of the CURBE that holds the count of workgroups along an axis.
  struct CountSlot {
    uint32_t offset;
    uint32_t axis;
  };
  std::span<const CountSlot> count_slots() const { return count_slots_; }
  /// Whether the size or the address of any surface is pushed.
  bool reads_surface_arguments() const { return reads_surface_arguments_; }

 private:
  void lay_out_curbe(const codegen::Kernel& kernel, uint32_t threads, bool cross_thread);

  Heap::Block memory_;
  SharedBuffers shared_buffers_;
  ScratchSpace scratch_;
  bool uses_shared_memory_;
  Descriptor constant_data_;
  hw::cmd::Packet interface_descriptor_;
  hw::cmd::Packet walker_;
  std::shared_ptr<Pace> pace_;

  /// For each pushed dword, its index in Arguments.
  std::vector<uint16_t> pushed_;
  /// Where each copy of the pushed dwords starts: one for all threads, or else one for each.
  std::vector<uint32_t> pushed_offsets_;
  /// The CURBE from `fixed_offset_` on, but for the pushed dwords: constants and indices.
  std::vector<uint32_t> fixed_part_;
  uint32_t fixed_offset_ = 0;
  uint32_t curbe_bytes_ = 0;
  std::vector<CountSlot> count_slots_;
  bool reads_surface_arguments_ = false;
};

}  // namespace genvk::icd
