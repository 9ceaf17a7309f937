#include "icd/gpu/splitter.h"

#include <algorithm>
#include <cstring>

#include "codegen/debug_flags.h"

namespace genvk::icd {
namespace {

/// Two batches are in flight at once, and each may take many times its estimate.
constexpr double kBudgetsInHeartbeat = 32;
/// A recording that is estimated at less than this share of the budget is not worth timing.
constexpr double kUntimedShare = 1.0 / 256;
/// How many times its estimate a first wave of workgroups is planned to take.
constexpr double kWaveMargin = 8;
/// A piece has at most this many times the workgroups of its dispatch that have been timed.
constexpr double kGrowth = 4;
/// The workgroups to come may take their whole nominal time, though those timed left early. So a
/// piece holds at most this many budgets of nominal time...
constexpr double kNominalBudgets = 8;
/// ...unless it would then be so short that starting and draining it cost much: under this share of
/// the budget, or under this many waves.
constexpr double kShortestShare = 1.0 / 16;
constexpr double kFewestWaves = 2;

Duration heartbeat_of(const drm::Node& node) {
  return codegen::debug_flags().unbroken ? Duration(1e30) : Duration(node.heartbeat);
}

/// Where the kernel preempts, it allows a workgroup 640 ms, or a quarter of the default heartbeat.
Duration wave_limit_of(const drm::Node& node) {
  constexpr double kSafeShare = 0.75;
  return heartbeat_of(node) * kSafeShare / (node.gpu.traits.preemption ? 4 : 1);
}

const Pace& pace_of(const SizedDispatch& dispatch) { return *dispatch.recorded.program->pace(); }

Duration estimate_of(const SizedDispatch& dispatch, uint64_t groups) {
  const Pace& pace = pace_of(dispatch);
  return pace.cautious(pace.nominal_time(dispatch.work, groups));
}

uint64_t groups_of(const GroupCounts& counts) {
  return uint64_t{counts[0]} * counts[1] * counts[2];
}

bool waits_for_earlier_work(const Recording& recording, size_t index) {
  const RecordedDispatch& dispatch = recording.dispatches[index];
  return dispatch.is_indirect() && recording.indirect_dispatches[dispatch.indirect].follows_barrier;
}

/// Rounds down to whole waves, unless there is less than one.
uint64_t to_groups(double groups, const Pace& pace) {
  const auto whole = static_cast<uint64_t>(std::min(groups, 0x1p62));
  return whole < pace.wave() ? std::max(whole, pace.fewest_groups()) : whole - whole % pace.wave();
}

/// One share for each kernel.
std::vector<Piece::Share> merge(std::vector<Piece::Share> shares) {
  std::ranges::sort(shares, {}, &Piece::Share::pace);
  std::vector<Piece::Share> merged;
  for (Piece::Share& share : shares) {
    if (merged.empty() || merged.back().pace != share.pace) {
      merged.push_back(std::move(share));
    } else {
      merged.back().nominal += share.nominal;
    }
  }
  return merged;
}

}  // namespace

Splitter::Splitter(GpuResources& resources, const drm::Node& node)
    : resources_(resources),
      budget_(heartbeat_of(node) / kBudgetsInHeartbeat),
      wave_limit_(wave_limit_of(node)),
      cache_(resources.connection()),
      writer_(resources) {}

bool Splitter::has_room_for(Duration estimate) const {
  return pieces_in_flight_ == 0 || in_flight_ + estimate <= 2 * budget_;
}

/// The most workgroups that may be sent before any of this dispatch has been timed.
uint64_t Splitter::first_groups(const SizedDispatch& dispatch) const {
  const Pace& pace = pace_of(dispatch);
  const Duration wave = pace.nominal_time(dispatch.work, pace.wave());
  if (pace.cautious(wave, kWaveMargin) > wave_limit_) return pace.fewest_groups();
  const double waves = std::max(budget_ / pace.cautious(wave), 1.0);
  return static_cast<uint64_t>(std::min(waves * static_cast<double>(pace.wave()), 0x1p62));
}

uint64_t Splitter::groups_after(const Sample& sample, const SizedDispatch& dispatch) const {
  const Pace& pace = pace_of(dispatch);
  const auto timed = static_cast<double>(sample.groups);
  const auto wave = static_cast<double>(pace.wave());
  const auto groups_in = [&](Duration time) { return timed * (time / sample.time); };
  const double safe_waves = kNominalBudgets * budget_ / pace.nominal_time(dispatch.work, 1);
  const double safe =
      std::max(std::max(safe_waves, kFewestWaves) * wave, groups_in(budget_ * kShortestShare));
  double groups = std::min(groups_in(budget_), safe);
  // Less than a wave leaves the GPU partly idle, so only the kernel's limit justifies it.
  groups = std::max(groups, std::min(wave, groups_in(wave_limit_)));
  return to_groups(std::min(groups, static_cast<double>(sample.groups_so_far) * kGrowth), pace);
}

SizedDispatch Splitter::size_of(const Recording& recording, size_t index) {
  const RecordedDispatch& recorded = recording.dispatches[index];
  if (!recorded.is_indirect())
    return {recorded, recorded.counts, groups_of(recorded.counts), recorded.work};

  const IndirectDispatch& indirect = recording.indirect_dispatches[recorded.indirect];
  GroupCounts counts;
  std::memcpy(counts.data(), indirect.counts, sizeof counts);
  Arguments arguments;
  std::ranges::copy(indirect.arguments, arguments.begin());
  std::ranges::copy(counts, &arguments[ir::argument::kNumWorkgroups / sizeof(uint32_t)]);
  return {recorded, counts, groups_of(counts),
          recorded.program->pace()->work_for(arguments, values_)};
}

std::optional<Piece> Splitter::plan(const Recording& recording) {
  if (next_group_ != 0) return plan_part(recording, planned_.front());
  planned_.clear();
  Duration estimate{};
  for (size_t index = next_dispatch_; index < recording.dispatches.size(); ++index) {
    if (waits_for_earlier_work(recording, index)) {
      if (!planned_.empty()) break;
      if (pieces_in_flight_ != 0) return std::nullopt;
    }
    const SizedDispatch dispatch = size_of(recording, index);
    const Duration more = estimate_of(dispatch, dispatch.groups);
    const bool must_be_cut = dispatch.groups > first_groups(dispatch);
    if (!planned_.empty() && (must_be_cut || estimate + more > budget_)) break;
    planned_.push_back(dispatch);
    if (must_be_cut) return plan_part(recording, dispatch);
    estimate += more;
  }
  return plan_whole_dispatches(recording, estimate);
}

std::optional<Piece> Splitter::plan_whole_dispatches(const Recording& recording,
                                                     Duration estimate) {
  if (!has_room_for(estimate)) return std::nullopt;
  Piece piece{.estimate = estimate, .next_dispatch = next_dispatch_ + planned_.size()};
  piece.ends_recording = piece.next_dispatch == recording.dispatches.size();
  if (next_dispatch_ == 0 && piece.ends_recording && recording.whole &&
      estimate < budget_ * kUntimedShare) {
    piece.execution = {.batch = recording.whole.get(),
                       .bytes = static_cast<uint32_t>(recording.batch.dwords().size_bytes()),
                       .objects = recording.objects};
  } else {
    write(recording, planned_.front().groups, piece);
  }
  return piece;
}

std::optional<Piece> Splitter::plan_part(const Recording& recording,
                                         const SizedDispatch& dispatch) {
  const Pace& pace = pace_of(dispatch);
  Piece piece;
  if (next_group_ == 0) {
    ++cut_dispatch_;
    sample_.reset();
    piece.groups = to_groups(static_cast<double>(first_groups(dispatch)), pace);
    piece.estimate = estimate_of(dispatch, piece.groups);
  } else if (sample_) {
    piece.groups = std::min(groups_after(*sample_, dispatch), dispatch.groups - next_group_);
    const auto waves = [&](uint64_t groups) { return pace.nominal_time(0, groups); };
    // A piece that could take far longer than the last leaves no room for another beside it.
    piece.estimate = std::max(sample_->time * (waves(piece.groups) / waves(sample_->groups)),
                              pace.nominal_time(dispatch.work, piece.groups) / kNominalBudgets);
  } else {
    return std::nullopt;
  }
  // Each piece is to be sized by the one before the last.
  if (!has_room_for(piece.estimate) || (next_group_ != 0 && pieces_in_flight_ > 1))
    return std::nullopt;

  const bool is_last = next_group_ + piece.groups == dispatch.groups;
  piece.cut_dispatch = cut_dispatch_;
  piece.next_dispatch = next_dispatch_ + is_last;
  piece.next_group = is_last ? 0 : next_group_ + piece.groups;
  piece.ends_recording = piece.next_dispatch == recording.dispatches.size();
  write(recording, piece.groups, piece);
  return piece;
}

/// Makes the batch that runs `groups` of the first planned dispatch, and all of the others.
void Splitter::write(const Recording& recording, uint64_t groups, Piece& piece) {
  piece.timestamps = std::make_unique<Heap::Block>(resources_.status_heap(), 2 * sizeof(uint64_t));
  std::memset(piece.timestamps->data(), 0, 2 * sizeof(uint64_t));
  const drm::Address clock = piece.timestamps->address();
  std::vector<Piece::Share> shares;
  for (const SizedDispatch& dispatch : planned_) {
    if (&dispatch == planned_.data()) {
      writer_.begin(recording, dispatch, next_group_, groups, clock);
    } else {
      writer_.add(dispatch);
      groups = dispatch.groups;
    }
    const std::shared_ptr<Pace>& pace = dispatch.recorded.program->pace();
    if (groups != 0) shares.push_back({pace, pace->nominal_time(dispatch.work, groups)});
  }
  piece.shares = merge(std::move(shares));

  const uint32_t end =
      piece.ends_recording ? recording.end : recording.dispatches[piece.next_dispatch].begin;
  const Batch& batch = writer_.finish(end, clock + sizeof(uint64_t));
  piece.batch = cache_.take(batch.dwords().size_bytes());
  batch.copy_to(*piece.batch);
  piece.execution = {.batch = piece.batch.get(),
                     .bytes = static_cast<uint32_t>(batch.dwords().size_bytes()),
                     .objects = recording.objects};
}

void Splitter::note_sent(const Piece& piece) noexcept {
  next_dispatch_ = piece.ends_recording ? 0 : piece.next_dispatch;
  next_group_ = piece.next_group;
  ++pieces_in_flight_;
  in_flight_ += piece.estimate;
}

/// The low dwords are enough for minutes, and wrap alike on every GPU.
Duration Splitter::measured_time(const Piece& piece) const {
  std::array<uint64_t, 2> ticks{};
  std::memcpy(ticks.data(), piece.timestamps->data(), sizeof ticks);
  const uint32_t elapsed = std::max(static_cast<uint32_t>(ticks[1] - ticks[0]), 1U);
  return std::chrono::duration<double>(static_cast<double>(elapsed) /
                                       resources_.gpu().timestamp_hz);
}

void Splitter::note_ended(Piece& piece) noexcept {
  // Rounding must not leave a remainder behind.
  in_flight_ = --pieces_in_flight_ == 0 ? Duration{} : in_flight_ - piece.estimate;
  if (!piece.batch) return;
  const Duration measured = measured_time(piece);
  if (piece.groups != 0 && piece.cut_dispatch == cut_dispatch_)
    sample_ = {piece.groups, measured, piece.next_group};
  Duration expected{};
  for (const auto& [pace, nominal] : piece.shares) expected += pace->expected(nominal);
  for (const auto& [pace, nominal] : piece.shares) pace->learn(nominal, expected, measured);
  cache_.give_back(std::move(piece.batch));
}

}  // namespace genvk::icd
