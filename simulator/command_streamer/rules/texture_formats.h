// Detects memory that one walker samples in one format and a later one in another, with no stall
// and invalidation between. The sampler's cache would mix the two up
// (WaSamplerCacheFlushBetweenRedescribedSurfaceReads). Mesa guards only its own copies, so surfaces
// are recorded only under --pedantic. Two formats in one walker pass, since nothing can part them.
#pragma once

#include <set>

#include "simulator/command_streamer/rules/pipe_control.h"
#include "simulator/core/accesses.h"

namespace genvk::sim {

class TextureFormats {
 public:
  bool empty() const { return cached_.empty(); }

  /// Throws a BatchFault if the cache may hold any of the walker's surfaces in another format.
  void walk(const Accesses& accesses);
  void pipe_control(const PipeControl& command);

 private:
  std::set<SampledSurface> cached_;
  /// The surfaces of the walkers since the last stall, which can fill the cache again.
  std::set<SampledSurface> running_;
};

}  // namespace genvk::sim
