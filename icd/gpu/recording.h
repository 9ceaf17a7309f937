// What a command buffer leaves for the queue: its commands, and enough about each dispatch to start
// a new batch there.
#pragma once

#include <memory>
#include <vector>

#include "icd/gpu/dispatch_commands.h"
#include "icd/gpu/pipeline_setup.h"

namespace genvk::icd {

struct RecordedDispatch {
  static constexpr uint32_t kDirect = UINT32_MAX;
  bool is_indirect() const { return indirect != kDirect; }

  const Program* program;
  /// The work of one invocation, and the workgroups. An indirect dispatch has neither yet.
  double work;
  GroupCounts counts;
  /// Indices into Recording::setups and Recording::indirect_dispatches.
  uint32_t setup;
  uint32_t indirect;
  /// The offsets of its interface descriptor and its CURBE in the setup's state heap.
  uint32_t interface;
  uint32_t curbe;
  /// The dwords of the batch from its first barrier or state to its walker's flush. Those of an
  /// indirect dispatch stop where its walker belongs.
  uint32_t begin;
  uint32_t end;
};

struct IndirectDispatch {
  /// The three counts, as the host sees them.
  const std::byte* counts;
  /// Whether the GPU may write the counts later than it wrote those of the last indirect dispatch.
  bool follows_barrier;
  /// The first dwords of the dispatch's arguments, as far as its work depends on them.
  std::vector<uint32_t> arguments;
};

struct Recording {
  explicit Recording(hw::Gen gen) : batch(gen) {}

  Batch batch;
  /// The dwords of `batch` before its closing flush.
  uint32_t end = 0;
  std::vector<PipelineSetup> setups;
  std::vector<RecordedDispatch> dispatches;
  std::vector<IndirectDispatch> indirect_dispatches;
  /// The state heaps.
  std::vector<drm::Bo*> objects;
  /// A copy of `batch` that can run as it is, unless there are indirect dispatches.
  std::unique_ptr<drm::Bo> whole;
};

}  // namespace genvk::icd
