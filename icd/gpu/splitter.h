// Cuts recordings into batches that the kernel's time limits allow, as they are sent.
//
// i915 resets a batch that runs too long, and no static estimate is near enough to prevent that
// without slowing other work down. So each batch is planned by Pace's cautious estimate, and times
// itself. A dispatch that does not fit one batch starts with a piece that does, and each later
// piece is sized by the time of an earlier one, growing geometrically as in TCP's slow start.
//
// The host reads an indirect dispatch's counts, and then it is cut like any other. If a barrier
// comes before it, that has to wait until the GPU is idle.
//
// The estimates of the batches in flight add up to at most two budgets, unless there is only one.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "icd/gpu/bo_cache.h"
#include "icd/gpu/pace.h"
#include "icd/gpu/piece_writer.h"

namespace genvk::icd {

/// One batch, from its planning until it has ended.
struct Piece {
  /// The nominal time of one kernel's work in the batch. The pipeline may be destroyed first.
  struct Share {
    std::shared_ptr<Pace> pace;
    Duration nominal;
  };

  drm::Execution execution;
  Duration estimate{};
  /// Where the recording goes on: at a dispatch, and at a workgroup of it.
  size_t next_dispatch = 0;
  uint64_t next_group = 0;
  bool ends_recording = false;

  // The rest is empty for a recording that is short enough to run as it is, untimed.
  std::unique_ptr<drm::Bo> batch;
  std::unique_ptr<Heap::Block> timestamps;
  std::vector<Share> shares;
  /// If it holds a part of one dispatch: how many workgroups, and a number for that dispatch.
  uint64_t groups = 0;
  uint64_t cut_dispatch = 0;
};

/// Works through one recording after another. The queue's mutex guards it.
class Splitter {
 public:
  Splitter(GpuResources& resources, const drm::Node& node);

  /// The next batch of the recording, or nothing if one that is in flight must end first.
  std::optional<Piece> plan(const Recording& recording);
  /// The kernel has taken the piece that was planned last.
  void note_sent(const Piece& piece) noexcept;
  /// It has run to its end. Pieces end in order.
  void note_ended(Piece& piece) noexcept;

 private:
  /// The newest piece of the current dispatch that has ended.
  struct Sample {
    uint64_t groups;
    Duration time;
    /// With those of the pieces before it.
    uint64_t groups_so_far;
  };

  bool has_room_for(Duration estimate) const;
  uint64_t first_groups(const SizedDispatch& dispatch) const;
  uint64_t groups_after(const Sample& sample, const SizedDispatch& dispatch) const;
  SizedDispatch size_of(const Recording& recording, size_t index);

  std::optional<Piece> plan_whole_dispatches(const Recording& recording, Duration estimate);
  std::optional<Piece> plan_part(const Recording& recording, const SizedDispatch& dispatch);
  void write(const Recording& recording, uint64_t groups, Piece& piece);
  Duration measured_time(const Piece& piece) const;

  GpuResources& resources_;
  /// The time that a batch aims at, and the most that a wave of workgroups is allowed.
  const Duration budget_;
  const Duration wave_limit_;
  BoCache cache_;
  PieceWriter writer_;

  size_t next_dispatch_ = 0;
  uint64_t next_group_ = 0;
  /// The dispatches that the piece being planned runs. While one is being cut, it stays here.
  std::vector<SizedDispatch> planned_;
  uint64_t cut_dispatch_ = 0;
  std::optional<Sample> sample_;
  size_t pieces_in_flight_ = 0;
  Duration in_flight_{};
  std::vector<ir::Interval> values_;
};

}  // namespace genvk::icd
