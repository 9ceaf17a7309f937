#include "icd/gpu/encoder.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "codegen/debug_flags.h"
#include "hardware/commands/state.h"
#include "icd/gpu/pace.h"

namespace genvk::icd {
namespace {

namespace cmd = hw::cmd;

constexpr cmd::ByGen<uint32_t> kBorderColorAlignment{64, 512, 64, 64};
constexpr uint32_t kMostBytesPerSampler = StateStream::kStateAlignment + sizeof(BorderState) + 512;

}  // namespace

Encoder::Encoder(GpuResources& resources, BoCache& cache)
    : resources_(resources),
      cache_(cache),
      drain_each_dispatch_(codegen::debug_flags().synchronous),
      recording_(resources.gen()),
      commands_(recording_.batch),
      sync_(recording_.batch, resources.sync_address()),
      states_(cache) {}

void Encoder::dispatch(const Launch& launch, const GroupCounts& counts) {
  RecordedDispatch& dispatch = begin_dispatch(launch, launch.changes);
  dispatch.work = launch.program.pace()->work_for(launch.arguments, work_values_);
  dispatch.counts = counts;
  commands_.walk(launch.program, {}, counts);
  end_dispatch(dispatch);
}

void Encoder::dispatch_indirect(const Launch& launch, drm::Address counts) {
  // The queue writes the counts into the CURBE, which no other dispatch may then share.
  const uint8_t own_curbe = launch.program.count_slots().empty() ? 0 : kNewArguments;
  RecordedDispatch& dispatch = begin_dispatch(launch, launch.changes | own_curbe);
  lost_ |= own_curbe;
  dispatch.indirect = recording_.indirect_dispatches.size();
  const size_t words =
      std::min<size_t>(launch.program.pace()->argument_words(), launch.arguments.size());
  recording_.indirect_dispatches.push_back(
      {.counts = counts.bo->map() + counts.offset,
       .follows_barrier = sync_.take_has_stalled(),
       .arguments = {launch.arguments.begin(), launch.arguments.begin() + words}});
  end_dispatch(dispatch);
}

/// Writes the states that have changed, and sends all that comes before the walker.
RecordedDispatch& Encoder::begin_dispatch(const Launch& launch, uint8_t changes) {
  const uint32_t begin = size();
  changes |= std::exchange(lost_, 0);
  if (changes != 0) {
    const uint32_t table_bytes =
        align_up(launch.surfaces.size() * sizeof(uint32_t), StateStream::kTableAlignment);
    const uint32_t state_bytes = (launch.surfaces.size() + 1) * StateStream::kStateAlignment +
                                 launch.samplers.size() * kMostBytesPerSampler +
                                 launch.inline_bytes + launch.program.curbe_bytes();
    if (!states_.has_room(table_bytes, state_bytes)) [[unlikely]]
      states_.start_block(table_bytes, state_bytes);
    if (!setup_.serves(launch.program, states_.block())) [[unlikely]] {
      set_up(launch.program);
      changes = kAllNew;
    }
  }
  sync_.apply();
  if ((changes & kNewBindings) != 0) load_interface(launch);
  if ((changes & kNewArguments) != 0) load_curbe(launch);
  return recording_.dispatches.emplace_back(
      RecordedDispatch{.program = &launch.program,
                       .setup = static_cast<uint32_t>(recording_.setups.size() - 1),
                       .indirect = RecordedDispatch::kDirect,
                       .interface = interface_,
                       .curbe = curbe_,
                       .begin = begin});
}

void Encoder::end_dispatch(RecordedDispatch& dispatch) {
  dispatch.end = size();
  sync_.note_work();
  if (drain_each_dispatch_) [[unlikely]]
    sync_.apply(kFullSync);
}

void Encoder::set_up(const Program& program) {
  const PipelineSetup& wider =
      recording_.setups.emplace_back(setup_.widened_for(resources_, program, states_.block()));
  change_setup(resources_, batch(), sync_, setup_, wider);
  setup_ = wider;
}

uint32_t Encoder::write_surface(const Descriptor& descriptor) {
  if (descriptor.inline_data != nullptr) [[unlikely]]
    return write_inline_surface(descriptor);
  const uint32_t offset = states_.allocate(sizeof descriptor.surface);
  std::memcpy(states_.at(offset), descriptor.surface.data(), sizeof descriptor.surface);
  if (!resources_.gpu().traits.softpin && descriptor.address.handle != 0) {
    states_.block().add_relocation(
        offset + cmd::surface_state::kAddress.byte_offset(resources_.gen()), descriptor.address);
  }
  return offset;
}

uint32_t Encoder::write_inline_surface(const Descriptor& descriptor) {
  const uint32_t offset = states_.allocate(descriptor.size);
  std::memcpy(states_.at(offset), descriptor.inline_data, descriptor.size);
  return write_surface(buffer_descriptor(resources_, drm::Address{&states_.block(), offset},
                                         descriptor.size, kUniformBlockBytes));
}

uint32_t Encoder::write_samplers(std::span<const Descriptor* const> samplers) {
  constexpr uint32_t kEntryBytes = sizeof(SamplerState::dwords);
  const uint32_t table = states_.allocate(samplers.size() * kEntryBytes);
  for (size_t i = 0; i < samplers.size(); ++i) {
    SamplerState sampler = samplers[i]->sampler;
    if (!resources_.has_descriptor_heap()) {
      states_.align(kBorderColorAlignment[resources_.gen()]);
      const BorderState color = border_state_of(resources_.gpu().traits, *samplers[i]);
      const uint32_t border = states_.allocate(sizeof color);
      std::memcpy(states_.at(border), color.data(), sizeof color);
      cmd::set_field(sampler.dwords, resources_.gen(), cmd::sampler_state::kBorderColor, border);
    }
    std::memcpy(states_.at(table + i * kEntryBytes), sampler.dwords.data(), kEntryBytes);
  }
  return setup_.dynamic_offset + table;
}

void Encoder::load_interface(const Launch& launch) {
  const uint32_t table = states_.allocate_table(launch.surfaces.size() * sizeof(uint32_t));
  auto* entry = reinterpret_cast<uint32_t*>(states_.at(table));
  for (const Descriptor* descriptor : launch.surfaces) *entry++ = write_surface(*descriptor);

  cmd::Packet interface = launch.program.interface_descriptor();
  if (!launch.surfaces.empty()) interface.set(cmd::interface_descriptor::kBindingTable, table);
  if (!launch.samplers.empty()) {
    interface.set(cmd::interface_descriptor::kSamplers, write_samplers(launch.samplers));
    // The count only asks for a prefetch, of at most 16.
    interface.set(cmd::interface_descriptor::kSamplerCount,
                  std::min<size_t>(divide_up(launch.samplers.size(), 4), 4));
  }
  interface_ = states_.allocate(kInterfaceDescriptorBytes);
  std::memcpy(states_.at(interface_), interface.dwords().data(), kInterfaceDescriptorBytes);
  commands_.load_interface(setup_.dynamic_offset + interface_);
}

void Encoder::load_curbe(const Launch& launch) {
  curbe_ = states_.allocate(launch.program.curbe_bytes());
  launch.program.write_curbe(launch.arguments, states_.at(curbe_));
  commands_.load_curbe(launch.program, setup_.dynamic_offset + curbe_);
}

void Encoder::collect_blocks(std::vector<drm::Bo*>& objects) const {
  for (const std::unique_ptr<drm::Bo>& block : states_.blocks()) objects.push_back(block.get());
}

void Encoder::execute(const Encoder& secondary) {
  const Recording& other = secondary.recording_;
  sync_.drain();
  for (RecordedDispatch dispatch : other.dispatches) {
    dispatch.setup += recording_.setups.size();
    if (dispatch.is_indirect()) dispatch.indirect += recording_.indirect_dispatches.size();
    dispatch.begin += size();
    dispatch.end += size();
    recording_.dispatches.push_back(dispatch);
  }
  std::ranges::copy(other.setups, std::back_inserter(recording_.setups));
  std::ranges::copy(other.indirect_dispatches, std::back_inserter(recording_.indirect_dispatches));
  batch().append(other.batch, 0, secondary.size());
  secondary.collect_blocks(recording_.objects);
  // A secondary sets up everything for itself. So will our next dispatch, which also invalidates.
  setup_ = {};
  lost_ = kAllNew;
}

void Encoder::finish_primary() {
  recording_.end = size();
  sync_.drain();
  batch().end();
  if (recording_.indirect_dispatches.empty()) {
    recording_.whole = cache_.take(batch().dwords().size_bytes());
    batch().copy_to(*recording_.whole);
  }

  std::vector<drm::Bo*>& objects = recording_.objects;
  collect_blocks(objects);
  // A secondary may be executed twice, but the kernel refuses an object that is listed twice.
  std::ranges::sort(objects);
  objects.erase(std::ranges::unique(objects).begin(), objects.end());
}

void Encoder::reset() {
  batch().clear();
  recording_.setups.clear();
  recording_.dispatches.clear();
  recording_.indirect_dispatches.clear();
  recording_.objects.clear();
  if (recording_.whole) cache_.give_back(std::move(recording_.whole));
  sync_.reset();
  setup_ = {};
  lost_ = kAllNew;
  states_.reset();
}

}  // namespace genvk::icd
