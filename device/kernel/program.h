// A program is a compiled kernel that has been loaded into GPU memory. It also holds as much of its
// dispatch as can be packed in advance, so that recording a dispatch is mostly copying.
//
// The CURBE (constant URB entry) is the data that the hardware loads into each thread's registers
// as the thread starts. abi/kernel.h lists its parts. Where the GPU has cross-thread constants, the
// parts that all threads share are stored once. For a workgroup of two threads:
//
//   with them:    pushed words | constants | indices 0 | indices 1
//   without them: pushed words | constants | indices 0 | pushed words | constants | indices 1
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "abi/driver_buffers.h"
#include "device/kernel/cost_model.h"
#include "device/state/context.h"

namespace genvk::device {

inline constexpr uint32_t kRegisterBytes = 32;

/// All that a dispatch passes by value, as dwords at the offsets of abi/arguments.h.
using Arguments = std::array<uint32_t, abi::argument::kEnd / sizeof(uint32_t)>;

/// A number of workgroups, or the id of one, in x, y and z.
using GroupCounts = std::array<uint32_t, 3>;

/// Whether the application binds the resource behind this entry of a binding table.
inline bool is_bound_by_api(const abi::Surface& surface) {
  return surface.set != abi::kDriverSet && surface.kind != abi::ResourceKind::ConstantData;
}

/// An entry of the binding table that is not simply the descriptor that the application has bound.
struct DerivedEntry {
  enum class Kind : uint8_t {
    /// Every dispatch binds `descriptor`: the kernel's constant data, or a buffer of the driver's.
    Fixed,
    /// These two are the bound descriptor, converted by as_raw_bits() and by as_gathered().
    RawView,
    GatherView,
    /// The bound buffer, converted by as_texels().
    TexelView,
    /// The abi::DriverBuffer of that name, which is made anew for each set of bindings. Only the
    /// size of `descriptor` is set.
    TexelPlacements,
    SurfaceArguments,
  };

  uint32_t index;
  Kind kind;
  Descriptor descriptor;
};

class Program {
 public:
  Program(Context& context, std::shared_ptr<const abi::Kernel> shared_kernel);

  const abi::Kernel& kernel() const { return *kernel_; }
  const Bo& instruction_heap() const { return *memory_.address().bo; }
  const ScratchSpace& scratch() const { return scratch_; }
  bool uses_shared_memory() const { return uses_shared_memory_; }
  /// A packed INTERFACE_DESCRIPTOR_DATA that lacks only its binding table and its samplers.
  const hw::cmd::Packet& interface_descriptor() const { return interface_descriptor_; }
  /// A packed GPGPU_WALKER that lacks only its range of workgroups.
  const hw::cmd::Packet& walker() const { return walker_; }

  /// The queue updates the model with each measurement, possibly after the program is destroyed.
  const std::shared_ptr<CostModel>& cost_model() const { return cost_model_; }

  uint32_t curbe_bytes() const { return curbe_bytes_; }
  void write_curbe(const Arguments& arguments, std::byte* curbe) const;

  /// A dword of the CURBE that holds the count of workgroups along an axis.
  struct CountSlot {
    uint32_t offset;
    uint32_t axis;
  };
  std::span<const CountSlot> count_slots() const { return count_slots_; }
  std::span<const DerivedEntry> derived_entries() const { return derived_entries_; }
  /// The inline data of the derived entries, counted as Launch::inline_bytes is.
  uint32_t inline_bytes() const { return inline_bytes_; }
  bool reads_texel_placements() const { return reads_texel_placements_; }
  /// Whether the CURBE holds the size or the address of any surface.
  bool pushes_surface_arguments() const { return pushes_surface_arguments_; }
  /// The number of samplers in one copy of the sampler table, if the table repeats once for each
  /// abi::BorderLayout. It is 0 if the table does not repeat.
  uint32_t sampler_table_period() const { return sampler_table_period_; }

 private:
  void lay_out_curbe(const abi::Kernel& kernel, uint32_t threads, bool cross_thread);
  void find_derived_entries(Context& context);
  DerivedEntry driver_buffer_entry(Context& context, uint32_t index);

  std::shared_ptr<const abi::Kernel> kernel_;
  /// The GPU memory that holds the machine code, and after it the constant data.
  Suballocator::Block memory_;
  SharedBuffers shared_buffers_;
  ScratchSpace scratch_;
  bool uses_shared_memory_;
  hw::cmd::Packet interface_descriptor_;
  hw::cmd::Packet walker_;
  std::shared_ptr<CostModel> cost_model_;

  /// For each pushed word, its index in Arguments.
  std::vector<uint16_t> pushed_;
  /// The byte offset in the CURBE of each copy of the pushed words.
  std::vector<uint32_t> pushed_offsets_;
  /// The CURBE from byte `template_offset_` on, with zeros for any pushed words. Each dispatch
  /// copies it.
  std::vector<uint32_t> curbe_template_;
  uint32_t template_offset_ = 0;
  uint32_t curbe_bytes_ = 0;
  std::vector<CountSlot> count_slots_;
  bool pushes_surface_arguments_ = false;

  std::vector<DerivedEntry> derived_entries_;
  uint32_t inline_bytes_ = 0;
  uint32_t sampler_table_period_ = 0;
  bool reads_texel_placements_ = false;
};

}  // namespace genvk::device
