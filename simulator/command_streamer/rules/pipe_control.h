#pragma once

#include "hardware/commands/pipeline.h"
#include "simulator/core/accesses.h"

namespace genvk::sim {

/// What a PIPE_CONTROL asks for.
class PipeControl {
 public:
  using PostSync = hw::cmd::pipe_control::PostSync;

  explicit PipeControl(const hw::cmd::View& command) : command_(command) {}

  bool has(const hw::cmd::Field& bit) const { return command_.get<bool>(bit); }
  bool stalls() const { return has(hw::cmd::pipe_control::kCommandStreamerStall); }
  PostSync post_sync() const { return command_.get<PostSync>(hw::cmd::pipe_control::kPostSync); }
  bool writes() const { return post_sync() != PostSync::None; }
  uint64_t address() const { return command_.get(hw::cmd::pipe_control::kAddress); }

  /// Whether the command flushes `cache`, if that is writable, or invalidates it, if it is
  /// read-only.
  bool empties(Cache cache) const {
    namespace pc = hw::cmd::pipe_control;
    switch (cache) {
      case Cache::Data: return has(pc::kDataCacheFlush);
      case Cache::Render: return has(pc::kRenderTargetFlush);
      case Cache::Texture: return has(pc::kTextureCacheInvalidate);
      case Cache::Constant: return has(pc::kConstantCacheInvalidate);
      case Cache::State: return has(pc::kStateCacheInvalidate);
      case Cache::Instruction: return has(pc::kInstructionCacheInvalidate);
    }
    return false;
  }

 private:
  hw::cmd::View command_;
};

}  // namespace genvk::sim
