// Writes a batch that runs a part of a recording.
#pragma once

#include "icd/gpu/recording.h"

namespace genvk::icd {

/// A dispatch of a recording, with its size known even if it is indirect.
struct SizedDispatch {
  const RecordedDispatch& recorded;
  GroupCounts counts;
  uint64_t groups;
  double work;
};

class PieceWriter {
 public:
  explicit PieceWriter(const GpuResources& resources);

  /// Starts at workgroup `first` of the dispatch, and runs `count` of them. The time then is
  /// written to `clock`.
  void begin(const Recording& recording, const SizedDispatch& dispatch, uint64_t first,
             uint64_t count, drm::Address clock);
  /// Goes on through the whole of the next dispatch.
  void add(const SizedDispatch& dispatch);
  /// Goes on to that dword of the recording, if it is not there yet, and writes the time to
  /// `clock`.
  const Batch& finish(uint32_t end, drm::Address clock);

 private:
  void copy_to(uint32_t end);
  void write_counts(const SizedDispatch& dispatch) const;
  void walk(const SizedDispatch& dispatch, uint64_t first, uint64_t count);

  const GpuResources& resources_;
  Batch batch_;
  Synchronizer sync_;
  DispatchCommands commands_;
  const Recording* recording_ = nullptr;
  /// The first dword of the recording that has been neither copied nor replaced.
  uint32_t copied_ = 0;
};

}  // namespace genvk::icd
