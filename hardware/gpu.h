// The GPUs from Ivy Bridge to Gen9, and the named behaviours in which they differ.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace genvk::hw {

/// Picks a column of an encoding table. Everything else asks a trait.
enum class Gen : uint8_t { Gen7 = 70, Gen75 = 75, Gen8 = 80, Gen9 = 90 };

/// What a family of GPUs does. The defaults describe Ivy Bridge.
struct Traits {
  Gen gen = Gen::Gen7;

  // Arithmetic.

  /// On and/or/xor/not, a negated source means ~x rather than -x, and there is no absolute value.
  bool logical_source_modifiers = false;
  /// The types Q and UQ exist.
  bool native_int64 = false;
  /// The type DF exists.
  bool doubles = true;
  /// A one-source instruction can hold a 64-bit immediate.
  bool immediates_64bit = false;
  /// The type HF exists. Without it, `f32to16` and `f16to32` convert.
  bool half_floats = false;
  /// One arithmetic instruction may mix HF and F operands.
  bool mixed_float = false;
  /// `math` takes HF operands.
  bool half_float_math = false;
  /// `math` takes an immediate as its second source.
  bool math_immediate = false;
  /// A dword by dword `mul` gives the whole low dword at full rate. Otherwise, build it from
  /// dword by word products.
  bool full_dword_multiply = false;
  /// An integer `mul` silently cuts a dword second source to its low word.
  bool multiply_reads_low_word = true;
  /// `cmp` and `cmpn` cannot write an architecture register, and with a null destination they
  /// need ThreadControl::Switch.
  bool restricted_compare = true;
  /// Half-float arithmetic can keep denormals. hasvk found that Broadwell's does not.
  bool half_denormals = false;

  // Errata of the EU.

  /// A thread that ends with a flag register written but not read can hang the GPU
  /// (WaClearArfDependenciesBeforeEot).
  bool unread_flag_hangs_thread_end = false;
  /// A 16-lane `cmp` to a null destination of any type but D releases its flag before it has
  /// written it (WaCMPInstFlagDepClearedEarly).
  bool compare_releases_flag_early = true;
  /// An `else` that jumps straight to its `endif` may land after it, with all lanes off
  /// (Wa_220160235).
  bool else_may_skip_endif = false;
  /// In a 16-lane instruction that writes dwords, packed words in the second source do not step on
  /// to the high lanes' if the low eight lanes are off.
  bool word_source_needs_low_lanes = true;
  /// `mach` reads the accumulator at the offset of its own destination.
  bool mach_reads_accumulator_at_destination = true;
  /// A half-float `mad` misreads a vector that starts in the upper half of a register.
  bool half_mad_needs_aligned_sources = false;

  // Regions and execution sizes.

  /// With a 64-bit operand or a dword multiply, sources and destination must step by the same
  /// number of whole qwords from the same offset, directly addressed, in general registers.
  bool qword_aligned_64bit_regions = false;
  /// Execution sizes and regions of DF instructions are written in 32-bit units.
  bool doubles_count_as_pairs = true;
  /// A three-source instruction may span two registers (SIMD16 floats).
  bool simd16_three_source = false;
  /// A compare of 16 dwords may have a destination other than null.
  bool simd16_compare_result = false;
  /// `bfi1` and `bfi2` work on 16 lanes.
  bool simd16_bit_field_insert = true;
  /// An instruction that spans two registers is not simply run as two halves of eight channels, one
  /// register further on. So each operand may have any span, and SIMD32 has 32 mask bits.
  bool free_source_span = false;
  /// A destination may put more of its elements in one register or OWord than in the other.
  bool uneven_destination_span = false;
  /// Three-source instructions have a compact form.
  bool three_source_compaction = false;
  /// Word sub-registers of a0: the lanes that one per-lane indirect operand can address.
  uint8_t address_subregisters = 8;

  // Messages.

  /// Untyped and typed surface messages go to the second data cache port. Otherwise untyped ones
  /// go to the first, and typed ones to the render cache.
  bool second_data_port = false;
  /// `sends` takes two payloads, so address and data need not be adjacent.
  bool split_send = false;
  /// Messages with 64-bit addresses.
  bool a64_messages = false;
  /// A64 reads and writes take 16 lanes. A64 atomics never do.
  bool simd16_a64_messages = false;
  /// Float minimum, maximum and compare-exchange in memory.
  bool float_atomics = false;
  /// A message can name a surface state by its offset instead of a binding table entry.
  bool bindless_surfaces = false;
  /// Typed messages work without a header.
  bool headerless_typed_messages = false;
  /// A typed read of an 8- or 16-bit texel returns the whole dword that starts at it.
  bool typed_reads_whole_dwords = true;
  /// The sampler's `ld` takes u, v, lod, r. Otherwise it takes u, lod, v, r.
  bool load_takes_lod_third = false;
  /// The border colour of an integer format lies 16 dwords after the float one, packed by size.
  bool packed_integer_border = false;
  /// `gather4` from an R32G32 format needs a surface of R32G32_FLOAT_LD, gives green when it is
  /// asked for blue, and gives 1.0 where an integer 1 is due.
  bool gather_misreads_rg32 = true;
  /// A typed read outside the surface gives an alpha of 0, even where the format has no alpha.
  bool typed_reads_outside_lose_alpha = false;
  /// The bits of r0.2 that a barrier message must copy to dword 2 of its payload.
  uint32_t barrier_id_mask = 0x0f000000;

  // Dispatch and memory.

  /// Constants common to a workgroup are stored once, ahead of each thread's own.
  bool cross_thread_constants = false;
  /// A kernel that uses shared memory must copy its index from r0.0[27:24] to sr0.1[11:8].
  bool kernel_sets_shared_memory_index = false;
  /// An indirect walker with a count of zero hangs, so a predicate must skip it
  /// (WaIndirectDispatchPredicate).
  bool empty_indirect_walker_hangs = true;
  /// The kernel can take the GPU from a batch that has not ended (can_preempt in i915).
  bool preemption = false;
  /// CPU and GPU share the last-level cache, so cached mappings are coherent.
  bool llc = true;
  /// The driver chooses GPU addresses. Otherwise the kernel does, and applies relocations.
  bool softpin = false;
  /// The width of the address space that the kernel gives a context.
  uint8_t address_bits = 31;
  /// A thread's scratch space is any multiple of the minimum, rather than a power of two.
  bool linear_scratch_sizes = true;
  uint32_t min_scratch_bytes = 1024;
  uint32_t max_scratch_bytes = 12 * 1024;
};

inline constexpr Traits kIvyBridge{};

inline constexpr Traits kBayTrail = [] {
  Traits traits = kIvyBridge;
  traits.llc = false;
  return traits;
}();

inline constexpr Traits kHaswell = [] {
  Traits traits = kIvyBridge;
  traits.gen = Gen::Gen75;
  traits.doubles_count_as_pairs = false;
  traits.simd16_three_source = true;
  traits.simd16_compare_result = true;
  traits.simd16_bit_field_insert = false;
  traits.compare_releases_flag_early = false;
  traits.second_data_port = true;
  traits.typed_reads_whole_dwords = false;
  traits.packed_integer_border = true;
  traits.cross_thread_constants = true;
  traits.kernel_sets_shared_memory_index = true;
  traits.linear_scratch_sizes = false;
  traits.min_scratch_bytes = 2048;
  traits.max_scratch_bytes = 2 * 1024 * 1024;
  return traits;
}();

inline constexpr Traits kBroadwell = [] {
  Traits traits = kHaswell;
  traits.gen = Gen::Gen8;
  traits.logical_source_modifiers = true;
  traits.native_int64 = true;
  traits.immediates_64bit = true;
  traits.half_floats = true;
  traits.math_immediate = true;
  traits.full_dword_multiply = true;
  traits.multiply_reads_low_word = false;
  traits.restricted_compare = false;
  traits.unread_flag_hangs_thread_end = true;
  traits.else_may_skip_endif = true;
  traits.word_source_needs_low_lanes = false;
  traits.mach_reads_accumulator_at_destination = false;
  traits.half_mad_needs_aligned_sources = true;
  traits.gather_misreads_rg32 = false;
  traits.typed_reads_outside_lose_alpha = true;
  traits.simd16_bit_field_insert = true;
  traits.free_source_span = true;
  traits.three_source_compaction = true;
  traits.address_subregisters = 16;
  traits.a64_messages = true;
  traits.packed_integer_border = false;
  traits.kernel_sets_shared_memory_index = false;
  traits.softpin = true;
  traits.address_bits = 48;
  traits.min_scratch_bytes = 1024;
  return traits;
}();

inline constexpr Traits kCherryview = [] {
  Traits traits = kBroadwell;
  traits.mixed_float = true;
  traits.full_dword_multiply = false;
  traits.mach_reads_accumulator_at_destination = true;
  traits.qword_aligned_64bit_regions = true;
  traits.llc = false;
  traits.softpin = false;
  traits.address_bits = 32;
  return traits;
}();

inline constexpr Traits kSkylake = [] {
  Traits traits = kBroadwell;
  traits.gen = Gen::Gen9;
  traits.mixed_float = true;
  traits.half_float_math = true;
  traits.half_denormals = true;
  traits.half_mad_needs_aligned_sources = false;
  traits.typed_reads_outside_lose_alpha = false;
  traits.empty_indirect_walker_hangs = false;
  traits.uneven_destination_span = true;
  traits.split_send = true;
  traits.load_takes_lod_third = true;
  traits.simd16_a64_messages = true;
  traits.float_atomics = true;
  traits.bindless_surfaces = true;
  traits.headerless_typed_messages = true;
  traits.barrier_id_mask = 0x8f000000;
  traits.preemption = true;
  return traits;
}();

inline constexpr Traits kBroxton = [] {
  Traits traits = kSkylake;
  traits.full_dword_multiply = false;
  traits.mach_reads_accumulator_at_destination = true;
  traits.qword_aligned_64bit_regions = true;
  traits.llc = false;
  return traits;
}();

/// The full configuration of a part. Some chips have units fused off, which the kernel reports.
struct Topology {
  uint8_t slices;
  uint8_t subslices_per_slice;
  uint8_t eus_per_subslice;
  uint8_t threads_per_eu;

  constexpr uint32_t subslices() const { return slices * subslices_per_slice; }
  constexpr uint32_t eus() const { return subslices() * eus_per_subslice; }
  constexpr uint32_t threads() const { return eus() * threads_per_eu; }
};

struct Gpu {
  std::string_view name;         ///< The family as command lines spell it: "skl".
  std::string_view description;  ///< "Skylake GT2".
  uint16_t pci_id;
  Traits traits;
  Topology topology;
  /// The threads that one subslice runs at once. Where fusing varies much, the least.
  uint32_t threads_per_subslice;
  /// Thread ids are sparse, so a scratch buffer holds this many per-thread spaces.
  uint32_t scratch_slots;
  uint32_t timestamp_hz;
  /// The registers of constants that one workgroup's threads can be given together.
  uint32_t curbe_registers;

  /// A workgroup runs on one subslice, and the walker counts its threads in six bits.
  constexpr uint32_t max_workgroup_threads() const {
    return threads_per_subslice < 64 ? threads_per_subslice : 64;
  }
  /// The threads that a dispatch may keep in flight.
  constexpr uint32_t max_threads() const { return threads_per_subslice * topology.subslices(); }
};

/// Every supported GPU. The first of each family stands for its name.
std::span<const Gpu> all_gpus();

/// Null if the id is not that of a supported GPU.
const Gpu* find_gpu(uint32_t pci_id);

/// Takes a family ("skl") or a hexadecimal PCI id ("1912", "0x1912"). Null if unknown.
const Gpu* find_gpu(std::string_view name_or_pci_id);

}  // namespace genvk::hw
