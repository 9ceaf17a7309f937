#include "device/state/descriptor_heap.h"

#include <algorithm>
#include <cstring>

#include "device/base/error.h"
#include "device/state/context.h"
#include "support/invariant.h"

namespace genvk::device {
namespace {

using abi::heap::kFirstSetSlot;
using abi::heap::kSlotBytes;

constexpr uint32_t kHeapBytes = abi::heap::kSlots * kSlotBytes;
/// A sampler state can point to a border colour only within 16 MiB of the base. So all samplers
/// share the colours that start at this slot.
constexpr uint32_t kFirstBorderSlot = abi::heap::kOwnSlot - kBorderColors.size();

static_assert(kFirstBorderSlot >= abi::kMaxSurfaces);
static_assert(sizeof(SurfaceState) == kSlotBytes);

constexpr uint32_t first_slot_of(uint32_t chunk) {
  return chunk == 0 ? 0 : kFirstSetSlot << (chunk - 1);
}

}  // namespace

DescriptorHeap::DescriptorHeap(Context& context)
    : context_(context), address_(context.connection().reserve_low_addresses(kHeapBytes)) {
  invariant(hw::cmd::surface_state::kAddress.byte_offset(context.gen()) == abi::heap::kAddressByte,
            "a surface state has its address where a kernel loads it from");
  add_chunk();
  for (uint32_t slot = 0; slot < kFirstBorderSlot; ++slot) {
    write_surface(slot, context.null_descriptor());
  }
  for (uint32_t i = 0; i < kBorderColors.size(); ++i) {
    std::memcpy(at(kFirstBorderSlot + i), kBorderColors[i].data(), sizeof kBorderColors[i]);
  }
  write_surface(abi::heap::kOwnSlot, buffer_descriptor(context, base(), kHeapBytes));
}

uint32_t DescriptorHeap::border_color_offset(uint32_t index) {
  return (kFirstBorderSlot + index) * kSlotBytes;
}

void DescriptorHeap::add_chunk() {
  const uint32_t start = first_slot_of(chunk_count_) * kSlotBytes;
  const uint32_t end = first_slot_of(chunk_count_ + 1) * kSlotBytes;
  const BoOptions options{.resident = true, .reserved_address = address_ + start};
  mappings_[chunk_count_] =
      chunks_[chunk_count_].emplace(context_.connection(), end - start, options).map();
  ++chunk_count_;
}

uint32_t DescriptorHeap::allocate(uint32_t count) {
  const std::scoped_lock lock(mutex_);
  const std::optional<uint64_t> first = free_.allocate(count);
  if (!first) {
    throw Error(Failure::OutOfDeviceMemory, "the descriptor heap has no room for the set");
  }
  try {
    while (first_slot_of(chunk_count_) < *first + count) add_chunk();
  } catch (...) {
    free_.release(*first, count);
    throw;
  }
  return *first;
}

std::byte* DescriptorHeap::at(uint32_t slot) const {
  const uint32_t chunk = std::bit_width(slot / kFirstSetSlot);
  return mappings_[chunk] + size_t{slot - first_slot_of(chunk)} * kSlotBytes;
}

void DescriptorHeap::write_surface(uint32_t slot, const Descriptor& descriptor) const {
  SurfaceState state = descriptor.surface;
  state[abi::heap::kSizeByte / sizeof(uint32_t)] = descriptor.kernel_argument;
  std::memcpy(at(slot), state.data(), sizeof state);
}

DescriptorHeap::Slots::Slots(DescriptorHeap& heap, uint32_t count)
    : heap_(heap), count_(count), first_(heap.allocate(count)) {}

DescriptorHeap::Slots::~Slots() {
  const std::scoped_lock lock(heap_.mutex_);
  heap_.free_.release(first_, count_);
}

void DescriptorHeap::Slots::write_surface(uint32_t slot, const Descriptor& descriptor) const {
  heap_.write_surface(first_ + slot, descriptor);
}

void DescriptorHeap::Slots::write_sampler(uint32_t slot, const SamplerState& sampler) const {
  std::memcpy(heap_.at(first_ + slot), sampler.dwords.data(), sizeof sampler.dwords);
}

void DescriptorHeap::Slots::write_bytes(uint32_t offset, std::span<const std::byte> bytes) const {
  // Copy slot by slot, because neighbouring slots may lie in two chunks with separate mappings.
  while (!bytes.empty()) {
    const size_t count = std::min<size_t>(bytes.size(), kSlotBytes - offset % kSlotBytes);
    std::memcpy(heap_.at(first_ + offset / kSlotBytes) + offset % kSlotBytes, bytes.data(), count);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

Descriptor DescriptorHeap::Slots::describe_bytes(uint32_t offset, uint32_t size) const {
  return buffer_descriptor(heap_.context_, heap_.base() + (first_ * kSlotBytes + offset), size);
}

}  // namespace genvk::device
