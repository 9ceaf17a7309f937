// The GPU memory of bindless descriptors, which the host may change after they are bound.
// abi/descriptor_heap.h says how a kernel names them.
//
// The heap is one array of 64-byte slots. Its address never changes, and is both the bindless
// surface base and the dynamic state base. The addresses are reserved at once, but buffer objects
// (chunks) are added behind them only as the heap fills. The first chunk holds null surfaces, the
// border colours and abi::heap::kOwnSlot.
#pragma once

#include <array>
#include <bit>
#include <mutex>
#include <optional>
#include <span>

#include "abi/descriptor_heap.h"
#include "device/base/range_allocator.h"
#include "device/drm/bo.h"
#include "device/state/descriptor.h"

namespace genvk::device {

/// Safe to use from many threads.
class DescriptorHeap {
 public:
  /// An allocation of consecutive slots. Their initial contents are unspecified.
  class Slots {
   public:
    Slots(DescriptorHeap& heap, uint32_t count);
    Slots(const Slots&) = delete;
    Slots& operator=(const Slots&) = delete;
    ~Slots();

    uint32_t first() const { return first_; }
    // `slot`, and `offset` in bytes, count from the allocation's first slot.
    void write_surface(uint32_t slot, const Descriptor& descriptor) const;
    void write_sampler(uint32_t slot, const SamplerState& sampler) const;
    void write_bytes(uint32_t offset, std::span<const std::byte> bytes) const;
    /// Returns a buffer descriptor for bytes that write_bytes() fills.
    Descriptor describe_bytes(uint32_t offset, uint32_t size) const;

   private:
    DescriptorHeap& heap_;
    uint32_t count_;
    uint32_t first_;
  };

  /// The heap must be the first user of the low 4 GiB, so that state blocks lie above its base.
  explicit DescriptorHeap(Context& context);

  Address base() const { return {&*chunks_[0], 0}; }
  /// The byte offset from the base of kBorderColors[index].
  static uint32_t border_color_offset(uint32_t index);

 private:
  /// The number of chunks in a full heap. Each chunk after the first doubles the heap.
  static constexpr uint32_t kChunks = std::bit_width(abi::heap::kSlots / abi::heap::kFirstSetSlot);

  uint32_t allocate(uint32_t count);
  void add_chunk();
  std::byte* at(uint32_t slot) const;
  void write_surface(uint32_t slot, const Descriptor& descriptor) const;

  Context& context_;
  uint64_t address_;
  std::mutex mutex_;
  RangeAllocator free_{abi::heap::kFirstSetSlot, abi::heap::kSlots};
  uint32_t chunk_count_ = 0;
  std::array<std::optional<Bo>, kChunks> chunks_;
  std::array<std::byte*, kChunks> mappings_{};
};

}  // namespace genvk::device
