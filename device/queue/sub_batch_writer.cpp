#include "device/queue/sub_batch_writer.h"

#include <algorithm>
#include <cstring>

namespace genvk::device {

SubBatchWriter::SubBatchWriter(const Context& context)
    : context_(context), batch_(context.gen()), sync_(context, batch_), commands_(batch_) {}

void SubBatchWriter::begin(const Recording& recording, const SizedDispatch& dispatch,
                           uint64_t first, uint64_t count, Address clock) {
  const RecordedDispatch& recorded = dispatch.recorded;
  batch_.clear();
  sync_.reset();
  recording_ = &recording;
  copied_ = 0;
  // The first sub-batch also runs the commands before the first dispatch, such as query resets.
  if (first == 0 && &recorded == recording.dispatches.data()) copy_to(recorded.begin);
  copied_ = recorded.end;

  const PipelineSetup& setup = recording.setups[recorded.setup];
  change_setup(context_, batch_, sync_, {}, setup);
  sync_.write_timestamp(clock);
  if (first == 0 && recorded.is_indirect()) write_counts(dispatch);
  commands_.load_interface(setup.dynamic_offset + recorded.interface);
  commands_.load_curbe(*recorded.program, setup.dynamic_offset + recorded.curbe);
  walk(dispatch, first, count);
}

void SubBatchWriter::add(const SizedDispatch& dispatch) {
  const RecordedDispatch& recorded = dispatch.recorded;
  if (recorded.is_indirect()) {
    copy_to(recorded.end);
    write_counts(dispatch);
  } else if (dispatch.groups > dispatch.groups_per_walker) {
    copy_to(recorded.end - commands_.walk_dwords(*recorded.program));
    copied_ = recorded.end;
  } else {
    return;  // The dispatch is complete in the recording, and a later copy_to() takes it.
  }
  walk(dispatch, 0, dispatch.groups);
}

const Batch& SubBatchWriter::finish(uint32_t end, Address clock) {
  copy_to(end);
  sync_.note_work();
  sync_.drain();
  sync_.write_timestamp(clock);
  batch_.end();
  return batch_;
}

void SubBatchWriter::copy_to(uint32_t end) {
  if (end <= copied_) return;
  batch_.append(recording_->batch, copied_, end);
  copied_ = end;
}

/// Patches an indirect dispatch's counts into its CURBE. No batch in flight reads these dwords: no
/// other dispatch shares the CURBE, and the queue was idle either when the counts were read or at
/// an earlier indirect dispatch of the same recording.
void SubBatchWriter::write_counts(const SizedDispatch& dispatch) const {
  const RecordedDispatch& recorded = dispatch.recorded;
  std::byte* curbe = recording_->setups[recorded.setup].state_heap->map() + recorded.curbe;
  for (const auto [offset, axis] : recorded.program->count_slots())
    std::memcpy(curbe + offset, &dispatch.counts.at(axis), sizeof(uint32_t));
}

/// Emits the walkers for `count` workgroups from the linear index `first` on. A walker counts up
/// from its start, and wraps each coordinate to zero at its end. So one walker can run a part of
/// one row, whole rows of one slab (an x-y plane), or whole slabs. In a grid of 4 x 3 x 2, the
/// workgroups 2 to 13 take three walkers: the rest of row 0, the rows 1 and 2, and two workgroups
/// of the next slab.
void SubBatchWriter::walk(const SizedDispatch& dispatch, uint64_t first, uint64_t count) {
  if (count == 0) return commands_.flush_state();
  const auto [width, height, depth] = dispatch.counts;
  const uint64_t slab = uint64_t{width} * height;
  for (const uint64_t end_index = first + count; first < end_index;) {
    const uint64_t remaining = std::min(end_index - first, dispatch.groups_per_walker);
    const GroupCounts start{static_cast<uint32_t>(first % width),
                            static_cast<uint32_t>(first % slab / width),
                            static_cast<uint32_t>(first / slab)};
    GroupCounts end{width, start[1] + 1, start[2] + 1};
    if (start[0] != 0 || remaining < width) {
      end[0] = std::min<uint64_t>(start[0] + remaining, width);
    } else if (start[1] != 0 || remaining < slab) {
      end[1] = std::min<uint64_t>(start[1] + remaining / width, height);
    } else {
      end = {width, height, static_cast<uint32_t>(start[2] + remaining / slab)};
    }
    commands_.walk(*dispatch.recorded.program, start, end);
    first += uint64_t{end[0] - start[0]} * (end[1] - start[1]) * (end[2] - start[2]);
  }
}

}  // namespace genvk::device
