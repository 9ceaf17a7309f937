// Plans a capture: turns what is bound at a dispatch into a script with empty buffers, and lists
// the copies that will fill those buffers.
#pragma once

#include <set>

#include "layers/capture/objects.h"

namespace genvk::layers {

/// A copy from one of the program's buffers.
struct BufferRead {
  VkBuffer buffer;
  VkBufferCopy copy;  ///< dstOffset counts from the start of the script's buffer.
};

/// A copy of one mip level and layer of one of the program's images.
struct ImageRead {
  VkImage image;
  VkImageLayout layout;
  VkImageSubresourceLayers subresource;
};

/// Where the contents of one of the script's buffers come from: buffers, or one image.
struct Source {
  std::vector<BufferRead> buffer_reads;
  std::optional<ImageRead> image_read;
  VkDeviceSize size = 0;  ///< In bytes.
  /// The types with which the shader's variables declare this memory. A variable adds the name of
  /// its float type if all of its members have that type, and otherwise adds "".
  std::set<std::string> declared_types;
  /// The same, for only those variables that the shader may write.
  std::set<std::string> written_types;

  bool is_written() const { return !written_types.empty(); }
};

struct Plan {
  /// The script has one pipeline and no command. Only its push constants have contents yet.
  amber::Script script;
  /// One for each of the script's buffers but that of the push constants, which comes last.
  std::vector<Source> sources;
};

/// Throws NotReplayable if the dispatch uses something that a script cannot express.
Plan plan_capture(const Objects& objects, const CapturedKernel& kernel, const BoundState& bound);

/// Fills a script's buffer with the bytes from before the dispatch, and chooses its data type.
void set_contents(amber::Buffer& buffer, const Source& source, std::span<const uint8_t> before);

}  // namespace genvk::layers
