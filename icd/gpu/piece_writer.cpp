// A batch starts with idle, empty caches and no state. So a piece sets the pipeline up as its first
// dispatch found it, loads that dispatch's states again, and needs none of the barriers before it.
// From there on, the recorded commands are right as they are.
#include "icd/gpu/piece_writer.h"

#include <algorithm>
#include <cstring>

namespace genvk::icd {

PieceWriter::PieceWriter(const GpuResources& resources)
    : resources_(resources),
      batch_(resources.gen()),
      sync_(batch_, resources.sync_address()),
      commands_(batch_) {}

void PieceWriter::begin(const Recording& recording, const SizedDispatch& dispatch, uint64_t first,
                        uint64_t count, drm::Address clock) {
  const RecordedDispatch& recorded = dispatch.recorded;
  batch_.clear();
  sync_.reset();
  recording_ = &recording;
  copied_ = 0;
  if (first == 0 && &recorded == recording.dispatches.data()) copy_to(recorded.begin);
  copied_ = recorded.end;

  const PipelineSetup& setup = recording.setups[recorded.setup];
  change_setup(resources_, batch_, sync_, {}, setup);
  sync_.write_timestamp(clock);
  if (first == 0 && recorded.is_indirect()) write_counts(dispatch);
  commands_.load_interface(setup.dynamic_offset + recorded.interface);
  commands_.load_curbe(*recorded.program, setup.dynamic_offset + recorded.curbe);
  walk(dispatch, first, count);
}

void PieceWriter::add(const SizedDispatch& dispatch) {
  if (!dispatch.recorded.is_indirect()) return;
  copy_to(dispatch.recorded.end);
  write_counts(dispatch);
  walk(dispatch, 0, dispatch.groups);
}

const Batch& PieceWriter::finish(uint32_t end, drm::Address clock) {
  copy_to(end);
  sync_.note_work();
  sync_.drain();
  sync_.write_timestamp(clock);
  batch_.end();
  return batch_;
}

void PieceWriter::copy_to(uint32_t end) {
  if (end <= copied_) return;
  batch_.append(recording_->batch, copied_, end);
  copied_ = end;
}

/// No batch that is in flight reads these dwords: the CURBE is this dispatch's own, and the queue
/// was idle when the counts were read, or at an earlier indirect dispatch of the same recording.
void PieceWriter::write_counts(const SizedDispatch& dispatch) const {
  const RecordedDispatch& recorded = dispatch.recorded;
  std::byte* curbe = recording_->setups[recorded.setup].state_heap->map() + recorded.curbe;
  for (const auto [offset, axis] : recorded.program->count_slots())
    std::memcpy(curbe + offset, &dispatch.counts.at(axis), sizeof(uint32_t));
}

/// A walker counts on from its start, and wraps to zero at its end. So one walker can run the rest
/// of a row, whole rows of one slab, or whole slabs.
void PieceWriter::walk(const SizedDispatch& dispatch, uint64_t first, uint64_t count) {
  if (count == 0) return commands_.flush_state();
  const auto [width, height, depth] = dispatch.counts;
  const uint64_t slab = uint64_t{width} * height;
  for (const uint64_t last = first + count; first < last;) {
    const uint64_t left = last - first;
    const GroupCounts start{static_cast<uint32_t>(first % width),
                            static_cast<uint32_t>(first % slab / width),
                            static_cast<uint32_t>(first / slab)};
    GroupCounts end{width, start[1] + 1, start[2] + 1};
    if (start[0] != 0 || left < width) {
      end[0] = std::min<uint64_t>(start[0] + left, width);
    } else if (start[1] != 0 || left < slab) {
      end[1] = std::min<uint64_t>(start[1] + left / width, height);
    } else {
      end = {width, height, static_cast<uint32_t>(start[2] + left / slab)};
    }
    commands_.walk(*dispatch.recorded.program, start, end);
    first += uint64_t{end[0] - start[0]} * (end[1] - start[1]) * (end[2] - start[2]);
  }
}

}  // namespace genvk::icd
