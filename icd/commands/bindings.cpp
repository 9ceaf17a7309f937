#include "icd/commands/bindings.h"

#include <algorithm>

namespace genvk::icd {

void Bindings::bind_pipeline(const Pipeline& pipeline) {
  if (pipeline_ == &pipeline) return;
  pipeline_ = &pipeline;
  launch_.set_program(pipeline.program(), pipeline.inline_bytes());
}

void Bindings::bind_sets(uint32_t first, std::span<const VkDescriptorSet> sets,
                         const uint32_t* offsets) {
  BoundSet* bound = &sets_[first];
  for (VkDescriptorSet handle : sets) {
    const DescriptorSet* set = from_handle(handle);
    const std::span<const uint32_t> own(offsets, set->layout().dynamic_offsets);
    // A set's table entries may not change while it is bound, so binding it again changes nothing.
    if (bound->set != set || !std::ranges::equal(bound->dynamic_offsets, own)) {
      bound->set = set;
      bound->dynamic_offsets.assign(own.begin(), own.end());
      launch_.mark_bindings_changed();
      if (set->is_in_heap()) [[unlikely]]
        set_heap_arguments(bound - sets_.data(), *set);
    }
    offsets += own.size();
    ++bound;
  }
}

void Bindings::set_heap_arguments(uint32_t index, const DescriptorSet& set) {
  static_assert(kMaxDescriptorSets <= abi::kMaxSets);
  const auto set_dword = [&](uint32_t array, uint32_t value) {
    launch_.set_arguments(array + index * sizeof value, &value, sizeof value);
  };
  set_dword(abi::argument::kSetSlots, set.first_slot());
  set_dword(abi::argument::kSetLastElements, set.last_variable_element());
}

DescriptorSet& Bindings::push_set(const PipelineLayout& layout, uint32_t index) {
  const std::shared_ptr<const SetLayout>& wanted = layout.sets()[index];
  // Descriptors that were pushed earlier stay, if the two layouts are equal.
  const bool keep =
      pushed_set_ && (&pushed_set_->layout() == wanted.get() || pushed_set_->layout() == *wanted);
  if (!keep) pushed_set_.emplace(context_, wanted);
  sets_[index].set = &*pushed_set_;
  launch_.mark_bindings_changed();
  return *pushed_set_;
}

const device::Descriptor& Bindings::find(const TableSource& source) {
  const BoundSet& bound = sets_[source.set];
  if (source.kind == TableSource::Kind::None || bound.set == nullptr)
    return context_.null_descriptor();
  const device::Descriptor& descriptor = (*bound.set)[source.index];
  if (source.kind == TableSource::Kind::Plain) return descriptor;
  const device::WeakAddress moved =
      descriptor.address + bound.dynamic_offsets[source.dynamic_index];
  return launch_.keep(
      device::buffer_descriptor(context_, moved, descriptor.buffer_bytes, source.granule));
}

device::Launch Bindings::take_launch(const device::GroupCounts& base,
                                     const device::GroupCounts& counts,
                                     device::Synchronizer& sync) {
  launch_.set_grid(base, counts);
  const device::Launch launch =
      launch_.take_launch([this](size_t i) -> auto& { return find(pipeline_->surfaces()[i]); },
                          [this](size_t i) -> auto& { return find(pipeline_->samplers()[i]); });
  const device::SampledEntries& sampled = pipeline_->sampled_entries();
  if (!sampled.empty()) [[unlikely]] {
    const bool are_new = (launch.changes & device::kNewBindings) != 0;
    if (sampled_formats_.note(sampled, launch.surfaces, are_new)) {
      sync.request(device::kStall | device::kInvalidate);
    }
  }
  return launch;
}

void Bindings::reset() {
  pipeline_ = nullptr;
  for (BoundSet& bound : sets_) bound.set = nullptr;
  pushed_set_.reset();
  sampled_formats_.reset();
}

}  // namespace genvk::icd
