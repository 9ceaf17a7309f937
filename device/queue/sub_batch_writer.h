// Writes a sub-batch: a batch that runs a consecutive part of a recording, and times itself.
//
// Every batch starts with empty caches and no pipeline state. So a sub-batch sets the pipeline up
// as its first dispatch found it, loads that dispatch's states again, and needs none of the
// barriers before that dispatch. From there on, the recorded commands are right as they are, and
// are copied. Only the walkers of indirect dispatches have to be added, and those that are cut
// into several have to be replaced.
#pragma once

#include "device/batch/recording.h"

namespace genvk::device {

/// A recorded dispatch whose size is known. For an indirect dispatch, the host has read the counts.
struct SizedDispatch {
  const RecordedDispatch& recorded;
  GroupCounts counts;
  /// The number of workgroups: the product of the counts.
  uint64_t groups;
  /// The work of one invocation, counted in additions (CostModel::work_for).
  double work;
  /// The most workgroups that one walker may run.
  uint64_t groups_per_walker = UINT64_MAX;
};

class SubBatchWriter {
 public:
  explicit SubBatchWriter(const Context& context);

  /// Starts a sub-batch with `count` workgroups of `dispatch`, from the linear index `first` on.
  /// The GPU writes its start time to `clock`.
  void begin(const Recording& recording, const SizedDispatch& dispatch, uint64_t first,
             uint64_t count, Address clock);
  /// Adds the whole of the recording's next dispatch.
  void add(const SizedDispatch& dispatch);
  /// Adds the recording's commands up to dword `end`, and ends the batch. The GPU writes its end
  /// time to `clock`.
  const Batch& finish(uint32_t end, Address clock);

 private:
  void copy_to(uint32_t end);
  void write_counts(const SizedDispatch& dispatch) const;
  void walk(const SizedDispatch& dispatch, uint64_t first, uint64_t count);

  const Context& context_;
  Batch batch_;
  Synchronizer sync_;
  DispatchCommands commands_;
  const Recording* recording_ = nullptr;
  /// The first dword of the recording that has been neither copied nor replaced.
  uint32_t copied_ = 0;
};

}  // namespace genvk::device
