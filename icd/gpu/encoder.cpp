#include "icd/gpu/encoder.h"

#include <algorithm>
#include <cstring>

#include "codegen/debug_flags.h"
#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"
#include "hardware/commands/registers.h"
#include "hardware/commands/state.h"

namespace genvk::icd {
namespace {

namespace cmd = hw::cmd;
namespace interface_load = cmd::media_interface_descriptor_load;
namespace walker = cmd::gpgpu_walker;

constexpr uint32_t kCountRegisters[] = {cmd::reg::kDispatchX, cmd::reg::kDispatchY,
                                        cmd::reg::kDispatchZ};
constexpr uint32_t kInterfaceDescriptorBytes = 32;

constexpr cmd::ByGen<uint32_t> kBorderColorAlignment{64, 512, 64, 64};
constexpr uint32_t kMostBytesPerSampler = StateStream::kStateAlignment + sizeof(BorderState) + 512;

}  // namespace

Encoder::Encoder(GpuResources& resources, BoCache& cache)
    : resources_(resources),
      cache_(cache),
      drain_each_dispatch_(codegen::debug_flags().synchronous),
      batch_(resources.gen()),
      interface_load_(batch_.packet(interface_load::kLayout)
                          .set(interface_load::kBytes, kInterfaceDescriptorBytes)),
      curbe_load_(batch_.packet(cmd::media_curbe_load::kLayout)),
      state_flush_(batch_.packet(cmd::media_state_flush::kLayout)),
      sync_(batch_, resources.sync_address()),
      states_(cache) {}

/// A walker counts on from its start, and wraps to zero. So a long dispatch is cut into whole
/// slabs, whole rows of one slab, or parts of one row.
void Encoder::dispatch(const Launch& launch, const GroupCounts& counts) {
  const uint64_t most = launch.program.groups_in_batch();
  const uint64_t slab = uint64_t{counts[0]} * counts[1];
  if (slab * counts[2] <= most) [[likely]]
    return dispatch_box(launch, {}, counts);

  const auto step = [&](uint64_t stride, uint32_t count) {
    return static_cast<uint32_t>(std::clamp<uint64_t>(most / stride, 1, count));
  };
  const GroupCounts steps{step(1, counts[0]), step(counts[0], counts[1]), step(slab, counts[2])};
  for (uint32_t z = 0; z < counts[2]; z += steps[2]) {
    for (uint32_t y = 0; y < counts[1]; y += steps[1]) {
      for (uint32_t x = 0; x < counts[0]; x += steps[0]) {
        dispatch_box(launch, {x, y, z},
                     {std::min(x + steps[0], counts[0]), std::min(y + steps[1], counts[1]),
                      std::min(z + steps[2], counts[2])});
      }
    }
  }
}

void Encoder::dispatch_box(const Launch& launch, const GroupCounts& start, const GroupCounts& end) {
  const uint64_t groups = uint64_t{end[0] - start[0]} * (end[1] - start[1]) * (end[2] - start[2]);
  spend(launch.program.duration_of(groups));
  if ((prepare(launch, launch.changes) & kNewArguments) != 0) {
    load_curbe(launch.program, write_curbe(launch));
  }
  const hw::Gen gen = batch_.gen();
  const std::span<uint32_t> command = batch_.emit(launch.program.walker());
  cmd::set_field(command, gen, walker::kEndX, end[0]);
  cmd::set_field(command, gen, walker::kEndY, end[1]);
  cmd::set_field(command, gen, walker::kEndZ, end[2]);
  if ((start[0] | start[1] | start[2]) != 0) {
    cmd::set_field(command, gen, walker::kStartX, start[0]);
    cmd::set_field(command, gen, walker::kStartY, start[1]);
    cmd::set_field(command, gen, walker::kStartZ, start[2]);
  }
  finish_walker();
}

/// Starts another batch first, if this one would get too long.
void Encoder::spend(std::chrono::nanoseconds duration) {
  if (duration_.count() != 0 && duration_ + duration > resources_.batch_duration()) [[unlikely]]
    end_batch();
  duration_ += duration;
}

void Encoder::end_batch() {
  sync_.drain();
  batch_.end();
  const uint32_t start =
      executions_.empty() ? 0 : executions_.back().start + executions_.back().bytes;
  executions_.push_back({.start = start,
                         .bytes = static_cast<uint32_t>(batch_.dwords().size_bytes() - start),
                         .duration = std::exchange(duration_, {})});
  sent_ = {};
  lost_ = kAllNew;
}

void Encoder::dispatch_indirect(const Launch& launch, drm::Address counts) {
  // Its size is not known yet, so it cannot be cut.
  spend(launch.program.duration_of(resources_.gpu().max_threads()));
  const std::span<const Program::CountSlot> slots = launch.program.count_slots();
  const uint8_t changes = prepare(launch, launch.changes | (slots.empty() ? 0 : kNewArguments));
  for (uint32_t axis = 0; axis < 3; ++axis) {
    batch_.load_register(kCountRegisters[axis], counts + axis * sizeof(uint32_t));
  }
  if ((changes & kNewArguments) != 0) {
    const uint32_t curbe = write_curbe(launch);
    for (const auto [offset, axis] : slots) {
      batch_.store_register(kCountRegisters[axis], {&states_.block(), curbe + offset});
    }
    if (!slots.empty()) {
      // The command streamer's writes must land, and no cache may hold what was there before.
      sync_.stall();
      sync_.invalidate_all();
      lost_ |= kNewArguments;
    }
    load_curbe(launch.program, curbe);
  }
  const bool predicated = resources_.gpu().traits.empty_indirect_walker_hangs;
  if (predicated) predicate_on_counts(counts);
  cmd::Packet packet = launch.program.walker();
  batch_.emit(packet.set(walker::kIndirect, 1).set(walker::kPredicated, predicated));
  finish_walker();
}

/// Makes room for all the launch's states, and sends what comes before its CURBE. Gives `changes`,
/// with whatever else the GPU has lost.
uint8_t Encoder::prepare(const Launch& launch, uint8_t changes) {
  changes |= std::exchange(lost_, 0);
  if (changes != 0) {
    const uint32_t table_bytes =
        align_up(launch.surfaces.size() * sizeof(uint32_t), StateStream::kTableAlignment);
    const uint32_t state_bytes = (launch.surfaces.size() + 1) * StateStream::kStateAlignment +
                                 launch.samplers.size() * kMostBytesPerSampler +
                                 launch.inline_bytes + launch.program.curbe_bytes();
    if (!states_.has_room(table_bytes, state_bytes)) [[unlikely]]
      states_.start_block(table_bytes, state_bytes);
    if (!is_set_up_for(launch.program)) [[unlikely]] {
      set_up(launch.program);
      changes = kAllNew;
    }
  }
  sync_.apply();
  if ((changes & kNewBindings) != 0) load_interface(launch);
  return changes;
}

uint32_t Encoder::write_surface(const Descriptor& descriptor) {
  if (descriptor.inline_data != nullptr) [[unlikely]]
    return write_inline_surface(descriptor);
  const uint32_t offset = states_.allocate(sizeof descriptor.surface);
  std::memcpy(states_.at(offset), descriptor.surface.data(), sizeof descriptor.surface);
  if (!resources_.gpu().traits.softpin && descriptor.address.handle != 0) {
    states_.block().add_relocation(offset + cmd::surface_state::kAddress.byte_offset(batch_.gen()),
                                   descriptor.address);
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
      states_.align(kBorderColorAlignment[batch_.gen()]);
      const BorderState color = border_state_of(resources_.gpu().traits, *samplers[i]);
      const uint32_t border = states_.allocate(sizeof color);
      std::memcpy(states_.at(border), color.data(), sizeof color);
      cmd::set_field(sampler.dwords, batch_.gen(), cmd::sampler_state::kBorderColor, border);
    }
    std::memcpy(states_.at(table + i * kEntryBytes), sampler.dwords.data(), kEntryBytes);
  }
  return sent_.dynamic_offset + table;
}

void Encoder::load_interface(const Launch& launch) {
  const uint32_t table = states_.allocate_table(launch.surfaces.size() * sizeof(uint32_t));
  auto* entry = reinterpret_cast<uint32_t*>(states_.at(table));
  for (const Descriptor* descriptor : launch.surfaces) *entry++ = write_surface(*descriptor);

  cmd::Packet interface = launch.program.interface_descriptor();
  if (!launch.surfaces.empty()) interface.set(cmd::interface_descriptor::kBindingTable, table);
  if (!launch.samplers.empty()) {
    interface.set(cmd::interface_descriptor::kSamplers, write_samplers(launch.samplers));
    interface.set(cmd::interface_descriptor::kSamplerCount, divide_up(launch.samplers.size(), 4));
  }
  const uint32_t offset = states_.allocate(kInterfaceDescriptorBytes);
  std::memcpy(states_.at(offset), interface.dwords().data(), kInterfaceDescriptorBytes);
  cmd::set_field(batch_.emit(interface_load_), batch_.gen(), interface_load::kOffset,
                 sent_.dynamic_offset + offset);
}

uint32_t Encoder::write_curbe(const Launch& launch) {
  const uint32_t offset = states_.allocate(launch.program.curbe_bytes());
  launch.program.write_curbe(launch.arguments, states_.at(offset));
  return offset;
}

void Encoder::load_curbe(const Program& program, uint32_t offset) {
  namespace load = cmd::media_curbe_load;
  const std::span<uint32_t> command = batch_.emit(curbe_load_);
  cmd::set_field(command, batch_.gen(), load::kBytes, program.curbe_bytes());
  cmd::set_field(command, batch_.gen(), load::kOffset, sent_.dynamic_offset + offset);
}

/// Sets the predicate if none of the three counts is zero.
void Encoder::predicate_on_counts(drm::Address counts) {
  namespace predicate = cmd::mi_predicate;
  const auto update = [this](predicate::Load load, predicate::Combine combine,
                             predicate::Compare compare) {
    batch_.emit(batch_.packet(predicate::kLayout)
                    .set(predicate::kLoad, load)
                    .set(predicate::kCombine, combine)
                    .set(predicate::kCompare, compare));
  };
  batch_.load_register(cmd::reg::kPredicateSource0 + sizeof(uint32_t), 0);
  batch_.load_register(cmd::reg::kPredicateSource1, 0);
  batch_.load_register(cmd::reg::kPredicateSource1 + sizeof(uint32_t), 0);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    batch_.load_register(cmd::reg::kPredicateSource0, counts + axis * sizeof(uint32_t));
    update(predicate::Load::Load, axis == 0 ? predicate::Combine::Set : predicate::Combine::Or,
           predicate::Compare::SourcesEqual);
  }
  update(predicate::Load::LoadInverted, predicate::Combine::Or, predicate::Compare::False);
}

void Encoder::finish_walker() {
  // Skylake needs it after a walker, and every generation before the CURBE is loaded again.
  batch_.emit(state_flush_);
  sync_.note_work();
  if (drain_each_dispatch_) [[unlikely]]
    sync_.apply(kFullSync);
}

void Encoder::collect_blocks(std::vector<drm::Bo*>& objects) const {
  for (const std::unique_ptr<drm::Bo>& block : states_.blocks()) objects.push_back(block.get());
}

void Encoder::execute(const Encoder& secondary) {
  if (secondary.executions_.empty()) {
    spend(secondary.duration_);
    sync_.drain();
  } else {
    end_batch();
    for (drm::Execution part : secondary.executions_) {
      part.start += batch_.dwords().size_bytes();
      executions_.push_back(part);
    }
    duration_ = secondary.duration_;
  }
  batch_.append(secondary.batch_);
  secondary.collect_blocks(objects_);
  // A secondary sets up everything for itself. So will our next dispatch, which also invalidates.
  sent_ = {};
  lost_ = kAllNew;
}

void Encoder::finish_primary() {
  end_batch();
  batch_bo_ = cache_.take(batch_.dwords().size_bytes());
  batch_.copy_to(*batch_bo_);

  collect_blocks(objects_);
  // A secondary may be executed twice, but the kernel refuses an object that is listed twice.
  std::ranges::sort(objects_);
  objects_.erase(std::ranges::unique(objects_).begin(), objects_.end());
  for (drm::Execution& execution : executions_) {
    execution.batch = batch_bo_.get();
    execution.objects = objects_;
  }
}

void Encoder::reset() {
  batch_.clear();
  sync_.reset();
  sent_ = {};
  lost_ = kAllNew;
  objects_.clear();
  executions_.clear();
  duration_ = {};
  states_.reset();
  if (batch_bo_) cache_.give_back(std::move(batch_bo_));
}

}  // namespace genvk::icd
