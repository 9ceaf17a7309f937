// Copies and clears of images. They move bytes and convert nothing, so one kernel, which sees an
// image as a buffer and does the tiling itself, serves every format and every kind of image.
#include <algorithm>
#include <bit>

#include "icd/image.h"
#include "icd/memory.h"
#include "icd/transfer.h"

namespace genvk::icd {
namespace {

constexpr uint32_t kTileRows = 32;

/// The corner of a rectangle in a buffer, or in one slice of an image.
struct Corner {
  drm::Address base;
  uint64_t pitch = 0;
  bool is_tiled = false;
  uint32_t x_bytes = 0;
  uint32_t y = 0;

  Corner below(uint32_t rows) const { return {base, pitch, is_tiled, x_bytes, y + rows}; }
  uint64_t alignment_bits() const { return base.offset | pitch | x_bytes; }
};

struct Size {
  uint32_t width_bytes;
  uint32_t rows;
};

/// A 3D image's slices are its depths, and any other's are its layers.
Corner corner_of(const Image& image, const VkImageSubresourceLayers& subresource, VkOffset3D offset,
                 uint32_t slice) {
  const hw::ImageLayout& layout = image.layout();
  const hw::ImageLayout::Point origin =
      layout.origin(subresource.mipLevel, subresource.baseArrayLayer + offset.z + slice);
  return {image.address(), layout.row_pitch, layout.shape.tiling != hw::Tiling::Linear,
          (origin.x + offset.x) * layout.shape.texel_bytes, origin.y + offset.y};
}

/// Binds only the rows that are needed, since a whole image can be larger than a surface.
void add_plane(Transfer& transfer, uint32_t binding, const Corner& corner, Size size) {
  const uint32_t y = corner.is_tiled ? corner.y % kTileRows : 0;
  const uint64_t bytes = corner.is_tiled
                             ? align_up(y + size.rows, kTileRows) * corner.pitch
                             : (size.rows - 1) * corner.pitch + corner.x_bytes + size.width_bytes;
  const uint32_t start = transfer.bind(binding, corner.base + (corner.y - y) * corner.pitch, bytes);
  transfer.push({start, static_cast<uint32_t>(corner.pitch), corner.is_tiled, corner.x_bytes, y});
}

/// `add_source(transfer, first_row, size)` binds the source, and pushes its plane.
template <typename AddSource>
void write_rectangle(CommandBuffer& commands, const Corner& from, const Corner& to, Size size,
                     uint32_t source_mask, AddSource add_source) {
  const bool in_dwords = (from.alignment_bits() | to.alignment_bits() | size.width_bytes) % 4 == 0;
  const uint32_t band = std::max<uint64_t>(kMaxTransferBytes / std::max(from.pitch, to.pitch), 1);
  for (uint32_t row = 0; row < size.rows; row += band) {
    const Size part{size.width_bytes, std::min(band, size.rows - row)};
    Transfer transfer(commands,
                      in_dwords ? TransferKernel::CopyImageDwords : TransferKernel::CopyImageBytes);
    add_source(transfer, row, part);
    add_plane(transfer, 1, to.below(row), part);
    transfer.push({part.width_bytes, part.rows, source_mask});
    transfer.run({part.width_bytes / (in_dwords ? 4 : 1), part.rows, 1});
  }
}

void copy_rectangle(CommandBuffer& commands, const Corner& from, const Corner& to, Size size) {
  write_rectangle(commands, from, to, size, ~0U, [&](Transfer& transfer, uint32_t row, Size part) {
    add_plane(transfer, 0, from.below(row), part);
  });
}

/// One texel, repeated to fill the size of the largest.
using Pattern = std::array<std::byte, 16>;

Pattern pattern_of(const FormatMapping& format, const VkClearColorValue& color) {
  const auto channels = std::bit_cast<hw::Texel>(color);
  hw::Texel texel{};
  for (size_t i = 0; i < texel.size(); ++i) texel[format.order[i]] = channels[i];
  Pattern pattern{};
  for (size_t offset = 0; offset < pattern.size(); offset += format.info().bytes) {
    hw::encode_texel(format.info(), texel, &pattern[offset]);
  }
  return pattern;
}

void fill_rectangle(CommandBuffer& commands, const Pattern& pattern, const Corner& to, Size size) {
  write_rectangle(commands, {}, to, size, pattern.size() - 1,
                  [&](Transfer& transfer, uint32_t /*row*/, Size /*part*/) {
                    transfer.bind_source(pattern);
                    transfer.push({0, 0, 0, 0, 0});
                  });
}

Size size_of(const Image& image, VkExtent3D extent) {
  return {extent.width * image.layout().shape.texel_bytes, extent.height};
}

template <typename Region>
void copy_images(VkCommandBuffer commands, VkImage source, VkImage destination,
                 std::span<const Region> regions) {
  const Image& from = *from_handle(source);
  const Image& to = *from_handle(destination);
  for (const Region& region : regions) {
    const uint32_t slices = from.is_3d() ? region.extent.depth : region.srcSubresource.layerCount;
    for (uint32_t slice = 0; slice < slices; ++slice) {
      copy_rectangle(*from_handle(commands),
                     corner_of(from, region.srcSubresource, region.srcOffset, slice),
                     corner_of(to, region.dstSubresource, region.dstOffset, slice),
                     size_of(from, region.extent));
    }
  }
}

enum class Direction : uint8_t { ToImage, ToBuffer };

template <typename Region>
void copy_with_buffer(VkCommandBuffer commands, VkBuffer buffer, VkImage handle,
                      Direction direction, std::span<const Region> regions) {
  const Image& image = *from_handle(handle);
  for (const Region& region : regions) {
    const VkExtent3D extent = region.imageExtent;
    const uint64_t row_length = region.bufferRowLength != 0 ? region.bufferRowLength : extent.width;
    const uint64_t rows = region.bufferImageHeight != 0 ? region.bufferImageHeight : extent.height;
    const uint64_t pitch = row_length * image.layout().shape.texel_bytes;
    for (uint32_t slice = 0; slice < extent.depth * region.imageSubresource.layerCount; ++slice) {
      Corner from{from_handle(buffer)->address(region.bufferOffset + slice * rows * pitch), pitch};
      Corner to = corner_of(image, region.imageSubresource, region.imageOffset, slice);
      if (direction == Direction::ToBuffer) std::swap(from, to);
      copy_rectangle(*from_handle(commands), from, to, size_of(image, extent));
    }
  }
}

}  // namespace

void api::CmdCopyImage(VkCommandBuffer commands, VkImage source, VkImageLayout /*source_layout*/,
                       VkImage destination, VkImageLayout /*destination_layout*/, uint32_t count,
                       const VkImageCopy* regions) {
  copy_images(commands, source, destination, std::span(regions, count));
}

void api::CmdCopyImage2(VkCommandBuffer commands, const VkCopyImageInfo2* info) {
  copy_images(commands, info->srcImage, info->dstImage,
              std::span(info->pRegions, info->regionCount));
}

void api::CmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer buffer, VkImage image,
                               VkImageLayout /*layout*/, uint32_t count,
                               const VkBufferImageCopy* regions) {
  copy_with_buffer(commands, buffer, image, Direction::ToImage, std::span(regions, count));
}

void api::CmdCopyBufferToImage2(VkCommandBuffer commands, const VkCopyBufferToImageInfo2* info) {
  copy_with_buffer(commands, info->srcBuffer, info->dstImage, Direction::ToImage,
                   std::span(info->pRegions, info->regionCount));
}

void api::CmdCopyImageToBuffer(VkCommandBuffer commands, VkImage image, VkImageLayout /*layout*/,
                               VkBuffer buffer, uint32_t count, const VkBufferImageCopy* regions) {
  copy_with_buffer(commands, buffer, image, Direction::ToBuffer, std::span(regions, count));
}

void api::CmdCopyImageToBuffer2(VkCommandBuffer commands, const VkCopyImageToBufferInfo2* info) {
  copy_with_buffer(commands, info->dstBuffer, info->srcImage, Direction::ToBuffer,
                   std::span(info->pRegions, info->regionCount));
}

void api::CmdClearColorImage(VkCommandBuffer commands, VkImage handle, VkImageLayout /*layout*/,
                             const VkClearColorValue* color, uint32_t count,
                             const VkImageSubresourceRange* ranges) {
  const Image& image = *from_handle(handle);
  const Pattern pattern = pattern_of(image.format(), *color);
  for (const VkImageSubresourceRange& given : std::span(ranges, count)) {
    const VkImageSubresourceRange range = image.resolve(given);
    for (uint32_t i = 0; i < range.levelCount; ++i) {
      const VkImageSubresourceLayers level{.mipLevel = range.baseMipLevel + i,
                                           .baseArrayLayer = range.baseArrayLayer};
      const VkExtent3D extent = image.extent(level.mipLevel);
      for (uint32_t slice = 0; slice < extent.depth * range.layerCount; ++slice) {
        fill_rectangle(*from_handle(commands), pattern, corner_of(image, level, {}, slice),
                       size_of(image, extent));
      }
    }
  }
}

}  // namespace genvk::icd
