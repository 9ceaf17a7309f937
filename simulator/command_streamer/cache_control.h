#pragma once

#include <array>
#include <utility>

#include "simulator/command_streamer/rules/pipe_control.h"
#include "simulator/core/stale_caches.h"

namespace genvk::sim {

/// Applies PIPE_CONTROLs to the contents of the caches.
class CacheControl {
 public:
  StaleCaches& caches() { return caches_; }

  /// An invalidation happens as the command is parsed, and so before the same command's flush. A
  /// flush is put off until a stall or a post-sync write shows that it is complete (the Ivy Bridge
  /// manual, volume 1 part 7, "L3 Invalidation and Flush Flows").
  void pipe_control(const PipeControl& command) {
    for (const Cache cache : kReadOnlyCaches) {
      if (command.empties(cache)) caches_.empty(cache);
    }
    for (const Cache cache : kWriteCaches) {
      bool& is_flushing = is_flushing_[static_cast<size_t>(cache)];
      is_flushing |= command.empties(cache);
      if ((command.stalls() || command.writes()) && std::exchange(is_flushing, false))
        caches_.empty(cache);
    }
  }

 private:
  StaleCaches caches_;
  std::array<bool, kCacheCount> is_flushing_{};
};

}  // namespace genvk::sim
