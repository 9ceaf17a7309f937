// Turns what is bound at a dispatch into a script, and the copies that will fill its buffers.
#pragma once

#include <set>

#include "layers/capture/objects.h"

namespace genvk::layers {

struct BufferRead {
  VkBuffer buffer;
  VkBufferCopy copy;  ///< Its destination is relative to the script's buffer.
};

struct ImageRead {
  VkImage image;
  VkImageLayout layout;
  VkImageSubresourceLayers subresource;
};

/// Where one of the script's buffers comes from.
struct Source {
  std::vector<BufferRead> buffer_reads;
  std::optional<ImageRead> image_read;
  VkDeviceSize size = 0;
  /// For each of the shader's declarations of it, the float type that it has throughout, or "".
  std::set<std::string> declared_types;
  std::set<std::string> written_types;

  bool is_written() const { return !written_types.empty(); }
};

struct Plan {
  tools::Script script;         ///< One pipeline and no command. Its buffers have no contents yet.
  std::vector<Source> sources;  ///< For each buffer but the push constants, which come last.
};

/// Throws NotReplayable.
Plan plan_capture(const Objects& objects, const CapturedKernel& kernel, const BoundState& bound);

/// Gives the script a buffer's contents from before the dispatch, in the type that suits them.
void set_contents(tools::Buffer& buffer, const Source& source, std::span<const uint8_t> before);

}  // namespace genvk::layers
