// Copies, fills and updates of buffers.
#include "icd/transfer.h"

#include <algorithm>

#include "icd/device.h"
#include "icd/memory.h"

namespace genvk::icd {
namespace {

constexpr uint32_t kOword = 16;
constexpr uint32_t kDword = 4;
/// Below this size, a further dispatch to reach alignment costs more than it saves.
constexpr uint64_t kWorthAligning = 4096;

/// What one dispatch moves: `count` units of `unit` bytes.
struct Stretch {
  uint32_t unit;
  uint32_t count;
  uint32_t bytes() const { return unit * count; }
};

/// The first stretch of a transfer, in the widest units that the two offsets allow.
Stretch first_stretch(uint64_t source, uint64_t destination, uint64_t size) {
  const auto widest_unit = [](uint64_t bits) -> uint32_t {
    if (bits % kOword == 0) return kOword;
    return bits % kDword == 0 ? kDword : 1;
  };
  if (size < kWorthAligning) {
    const uint32_t unit = widest_unit(source | destination | size);
    return {unit, static_cast<uint32_t>(size / unit)};
  }
  const uint32_t unit = widest_unit(source | destination);
  const uint32_t best = widest_unit(source ^ destination);
  const uint64_t bytes = unit < best ? best - source % best : std::min(size, kMaxTransferBytes);
  return {unit, static_cast<uint32_t>(bytes / unit)};
}

TransferKernel copy_kernel(uint32_t unit) {
  if (unit == kOword) return TransferKernel::CopyOwords;
  return unit == kDword ? TransferKernel::CopyDwords : TransferKernel::CopyBytes;
}

/// Finishes a copy or a fill, whose source is given by `source`: an index or a value.
void run_stretch(Transfer& transfer, const Stretch& stretch, uint32_t source,
                 drm::Address destination) {
  const uint32_t start = transfer.bind(1, destination, stretch.bytes());
  transfer.push({source, start / stretch.unit, stretch.count});
  transfer.run({stretch.count, 1, 1});
}

template <typename Region>
void copy_regions(VkCommandBuffer commands, VkBuffer source, VkBuffer destination,
                  std::span<const Region> regions) {
  for (const Region& region : regions) {
    copy_memory(*from_handle(commands), from_handle(source)->address(region.srcOffset),
                from_handle(destination)->address(region.dstOffset), region.size);
  }
}

}  // namespace

Transfer::Transfer(CommandBuffer& commands, TransferKernel kernel)
    : commands_(commands), kernel_(commands.device().transfer_kernels().get(kernel)) {}

uint32_t Transfer::bind(uint32_t binding, drm::Address address, uint64_t size) {
  const uint32_t skipped = address.offset % kCacheLineBytes;
  address.offset -= skipped;
  bindings_[binding] = buffer_descriptor(commands_.device().resources(), address,
                                         std::min<uint64_t>(size + skipped, kMaxBufferRange));
  return skipped;
}

void Transfer::bind_source(std::span<const std::byte> data) {
  bindings_[0] = {.size = static_cast<uint32_t>(data.size()), .inline_data = data.data()};
}

void Transfer::push(std::initializer_list<uint32_t> words) {
  for (const uint32_t word : words) arguments_[pushed_++] = word;
}

void Transfer::run(const GroupCounts& invocations) {
  std::array<const Descriptor*, 2> surfaces{};
  const std::vector<ir::Surface>& table = kernel_.interface.binding_table;
  for (size_t i = 0; i < table.size(); ++i) surfaces.at(i) = &bindings_[table[i].binding];
  GroupCounts groups;
  for (size_t axis = 0; axis < groups.size(); ++axis) {
    groups[axis] = divide_up(invocations[axis], kernel_.interface.local_size[axis]);
  }
  const uint32_t inline_bytes = bindings_[0].inline_data != nullptr ? bindings_[0].size : 0;
  commands_.dispatch_internal(
      {.program = kernel_.program,
       .surfaces = std::span(surfaces).first(table.size()),
       .inline_bytes = static_cast<uint32_t>(align_up(inline_bytes, kUniformBlockBytes)),
       .arguments = arguments_},
      groups);
}

void copy_memory(CommandBuffer& commands, drm::Address source, drm::Address destination,
                 uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const Stretch stretch =
        first_stretch(source.offset + done, destination.offset + done, size - done);
    Transfer transfer(commands, copy_kernel(stretch.unit));
    const uint32_t start = transfer.bind(0, source + done, stretch.bytes());
    run_stretch(transfer, stretch, start / stretch.unit, destination + done);
    done += stretch.bytes();
  }
}

void api::CmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer destination,
                        uint32_t count, const VkBufferCopy* regions) {
  copy_regions(commands, source, destination, std::span(regions, count));
}

void api::CmdCopyBuffer2(VkCommandBuffer commands, const VkCopyBufferInfo2* info) {
  copy_regions(commands, info->srcBuffer, info->dstBuffer,
               std::span(info->pRegions, info->regionCount));
}

void api::CmdFillBuffer(VkCommandBuffer commands, VkBuffer handle, VkDeviceSize offset,
                        VkDeviceSize range, uint32_t value) {
  const Buffer& buffer = *from_handle(handle);
  const uint64_t size = buffer.range(offset, range) / kDword * kDword;
  for (uint64_t done = 0; done < size;) {
    const drm::Address destination = buffer.address(offset + done);
    const Stretch stretch = first_stretch(destination.offset, destination.offset, size - done);
    Transfer transfer(*from_handle(commands), stretch.unit == kOword ? TransferKernel::FillOwords
                                                                     : TransferKernel::FillDwords);
    run_stretch(transfer, stretch, value, destination);
    done += stretch.bytes();
  }
}

void api::CmdUpdateBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                          VkDeviceSize size, const void* data) {
  Transfer transfer(*from_handle(commands), TransferKernel::CopyDwords);
  transfer.bind_source({static_cast<const std::byte*>(data), size});
  run_stretch(transfer, {kDword, static_cast<uint32_t>(size / kDword)}, 0,
              from_handle(buffer)->address(offset));
}

}  // namespace genvk::icd
