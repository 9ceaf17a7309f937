#include "simulator/command_streamer/rules/texture_formats.h"

#include <algorithm>

#include "simulator/command_streamer/rules/batch_fault.h"

namespace genvk::sim {

void TextureFormats::walk(const Accesses& accesses) {
  const std::set<SampledSurface>& sampled = accesses.sampled();
  for (const SampledSurface& surface : sampled) {
    for (const SampledSurface& old : cached_) {
      const uint64_t first = std::max(surface.address, old.address);
      const uint64_t end = std::min(surface.address + surface.bytes, old.address + old.bytes);
      if (first >= end || surface.format == old.format) continue;
      throw BatchFault(
          "it samples {:#x} in format {:#x}, which the texture cache may hold in format {:#x}: a "
          "stall and then an invalidation are missing (pedantic)",
          first, surface.format, old.format);
    }
  }
  cached_.insert(sampled.begin(), sampled.end());
  running_.insert(sampled.begin(), sampled.end());
}

/// The cache is invalidated as the command is parsed, before its own stall.
void TextureFormats::pipe_control(const PipeControl& command) {
  if (command.empties(Cache::Texture)) cached_ = running_;
  if (command.stalls()) running_.clear();
}

}  // namespace genvk::sim
