// Turns dispatches into a recording and its states, sending only what the GPU does not have yet.
#pragma once

#include <span>

#include "icd/gpu/recording.h"
#include "icd/gpu/state_stream.h"

namespace genvk::icd {

enum ChangeBit : uint8_t {
  /// The program, or any of its descriptors.
  kNewBindings = 1,
  kNewArguments = 2,
  kAllNew = kNewBindings | kNewArguments,
};

struct Launch {
  const Program& program;
  /// One for each entry of the program's binding table.
  std::span<const Descriptor* const> surfaces;
  /// One for each entry of its sampler table.
  std::span<const Descriptor* const> samplers;
  /// The sum of the surfaces' inline data, each part rounded up to whole uniform blocks.
  uint32_t inline_bytes = 0;
  const Arguments& arguments;
  /// What differs from the last launch.
  uint8_t changes = kAllNew;
};

class Encoder {
 public:
  Encoder(GpuResources& resources, BoCache& cache);

  Batch& batch() { return recording_.batch; }
  Synchronizer& sync() { return sync_; }

  void dispatch(const Launch& launch, const GroupCounts& counts);
  /// The queue reads the three counts from memory, once the work that may write them has ended.
  void dispatch_indirect(const Launch& launch, drm::Address counts);
  /// Copies in the commands of a finished secondary, which keeps its own states.
  void execute(const Encoder& secondary);

  void finish_secondary() { sync_.drain(); }
  void finish_primary();
  const Recording& recording() const { return recording_; }
  void reset();

 private:
  RecordedDispatch& begin_dispatch(const Launch& launch, uint8_t changes);
  void end_dispatch(RecordedDispatch& dispatch);
  void set_up(const Program& program);
  uint32_t size() const { return recording_.batch.dwords().size(); }

  uint32_t write_surface(const Descriptor& descriptor);
  uint32_t write_inline_surface(const Descriptor& descriptor);
  uint32_t write_samplers(std::span<const Descriptor* const> samplers);
  void load_interface(const Launch& launch);
  void load_curbe(const Launch& launch);
  void collect_blocks(std::vector<drm::Bo*>& objects) const;

  GpuResources& resources_;
  BoCache& cache_;
  const bool drain_each_dispatch_;
  Recording recording_;
  DispatchCommands commands_;
  Synchronizer sync_;
  StateStream states_;
  /// What the GPU has been told, and where in the state heap its last states were loaded from.
  PipelineSetup setup_;
  uint32_t interface_ = 0;
  uint32_t curbe_ = 0;
  /// What the next launch must send, even if its caller has changed nothing.
  uint8_t lost_ = kAllNew;
  std::vector<ir::Interval> work_values_;
};

}  // namespace genvk::icd
