#include "icd/bindings.h"

#include <algorithm>
#include <cstring>

#include "codegen/border_weights.h"
#include "codegen/sampler_borders.h"
#include "codegen/texel_window.h"
#include "gen_ir/lowering/driver_buffers.h"
#include "hardware/commands/state.h"

namespace genvk::icd {

void Bindings::bind_pipeline(const Pipeline& pipeline) {
  if (pipeline_ == &pipeline) return;
  pipeline_ = &pipeline;
  changes_ = kAllNew;
  surfaces_.resize(pipeline.surfaces().size());
  samplers_.resize(pipeline.samplers().size());
  derived_.reserve(surfaces_.size() + samplers_.size());
}

void Bindings::bind_sets(uint32_t first, std::span<const VkDescriptorSet> sets,
                         const uint32_t* offsets) {
  BoundSet* bound = &sets_[first];
  for (VkDescriptorSet handle : sets) {
    const DescriptorSet* set = from_handle(handle);
    const std::span<const uint32_t> own(offsets, set->layout().dynamic_offsets);
    // What a table takes from a set may not change while it is bound, so binding it again is idle.
    if (bound->set != set || !std::ranges::equal(bound->dynamic_offsets, own)) {
      bound->set = set;
      bound->dynamic_offsets.assign(own.begin(), own.end());
      changes_ |= kNewBindings;
      if (set->is_in_heap()) [[unlikely]]
        set_heap_arguments(bound - sets_.data(), *set);
    }
    offsets += own.size();
    ++bound;
  }
}

void Bindings::set_heap_arguments(uint32_t index, const DescriptorSet& set) {
  static_assert(kMaxDescriptorSets <= ir::kMaxSets);
  arguments_[ir::argument::kSetSlots / sizeof(uint32_t) + index] = set.first_slot();
  arguments_[ir::argument::kSetLastElements / sizeof(uint32_t) + index] =
      set.last_variable_element();
  changes_ |= kNewArguments;
}

DescriptorSet& Bindings::push_set(const PipelineLayout& layout, uint32_t index) {
  const std::shared_ptr<const SetLayout>& wanted = layout.sets()[index];
  // What was pushed before stays, if the layouts are alike.
  const bool keep =
      pushed_set_ && (&pushed_set_->layout() == wanted.get() || pushed_set_->layout() == *wanted);
  if (!keep) pushed_set_.emplace(resources_, wanted);
  sets_[index].set = &*pushed_set_;
  changes_ |= kNewBindings;
  return *pushed_set_;
}

void Bindings::push_constants(uint32_t offset, std::span<const std::byte> bytes) {
  std::memcpy(&arguments_[(ir::argument::kPushConstants + offset) / sizeof(uint32_t)], bytes.data(),
              bytes.size());
  changes_ |= kNewArguments;
}

/// Whether the value is new.
bool Bindings::set_argument(uint32_t offset, const GroupCounts& value) {
  uint32_t* words = &arguments_[offset / sizeof(uint32_t)];
  uint32_t difference = 0;
  for (const uint32_t word : value) difference |= std::exchange(*words++, word) ^ word;
  return difference != 0;
}

void Bindings::set_grid(const GroupCounts& base, const GroupCounts& counts) {
  const bool new_base = set_argument(ir::argument::kBaseWorkgroup, base);
  const bool new_counts = set_argument(ir::argument::kNumWorkgroups, counts);
  if (new_base || (new_counts && !pipeline_->program().count_slots().empty())) {
    changes_ |= kNewArguments;
  }
}

const Descriptor& Bindings::resolve(const TableSource& source) {
  using Kind = TableSource::Kind;
  if (source.kind == Kind::ConstantData) return pipeline_->program().constant_data();
  if (source.kind == Kind::DriverBuffer) return pipeline_->driver_buffer(source.index);
  if (source.kind == Kind::TexelPlacements) return place_texels();
  if (source.kind == Kind::SurfaceArguments) return place_surface_arguments();
  const BoundSet& bound = sets_[source.set];
  if (source.kind == Kind::Null || bound.set == nullptr) return resources_.null_descriptor();

  const Descriptor& descriptor = (*bound.set)[source.index];
  if (source.kind == Kind::Plain) return descriptor;
  if (source.kind == Kind::RawBits) {
    return derived_.emplace_back(as_raw_bits(resources_.gpu().traits, descriptor));
  }
  if (source.kind == Kind::Gathered) {
    return derived_.emplace_back(as_gathered(resources_.gpu().traits, descriptor));
  }
  const drm::Target moved = descriptor.address + bound.dynamic_offsets[source.dynamic_index];
  return derived_.emplace_back(
      buffer_descriptor(resources_, moved, descriptor.size, source.granule));
}

/// The samplers must be resolved.
const Descriptor& Bindings::place_texels() {
  const hw::Traits& traits = resources_.gpu().traits;
  placements_.clear();
  const auto append = [this](const auto& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    placements_.insert(placements_.end(), bytes.begin(), bytes.end());
  };
  for (size_t i = 0; i < ir::kMaxSamplers; ++i) {
    append(i < samplers_.size() ? filter_of(traits, samplers_[i]->sampler)
                                : codegen::SamplerFilter());
  }
  for (const TableSource& source : pipeline_->surfaces()) {
    const DescriptorSet* set =
        source.kind == TableSource::Kind::RawBits ? sets_[source.set].set : nullptr;
    append(set != nullptr ? texel_placement_of(traits, (*set)[source.index])
                          : codegen::TexelPlacement());
  }
  const auto bytes = static_cast<uint32_t>(placements_.size());
  return derived_.emplace_back(Descriptor{.size = bytes, .inline_data = placements_.data()});
}

/// The arguments themselves are filled in once all the surfaces are known.
const Descriptor& Bindings::place_surface_arguments() {
  const ir::Interface& interface = pipeline_->kernel().interface;
  loaded_arguments_ = interface.constant_data;
  const uint32_t bytes = ir::surface_arguments_offset(interface) + ir::kSurfaceArgumentBytes;
  loaded_arguments_.resize(bytes);
  return derived_.emplace_back(Descriptor{.size = bytes, .inline_data = loaded_arguments_.data()});
}

/// The table may be repeated for each layout of a border: see codegen/sampler_borders.h.
void Bindings::resolve_samplers() {
  for (size_t i = 0; i < samplers_.size(); ++i) samplers_[i] = &resolve(pipeline_->samplers()[i]);
  const std::vector<ir::Surface>& table = pipeline_->kernel().interface.sampler_table;
  const size_t distinct = std::ranges::count(table, false, &ir::Surface::as_raw_bits);
  if (distinct == 0 || distinct == table.size()) return;
  for (size_t i = 0; i < samplers_.size(); ++i) {
    const auto layout = static_cast<codegen::BorderLayout>(i / distinct);
    samplers_[i] = &derived_.emplace_back(
        with_border_layout(resources_.gpu().traits, samplers_[i]->sampler, layout));
  }
}

void Bindings::resolve_tables() {
  loaded_arguments_.clear();
  derived_.clear();
  resolve_samplers();
  for (size_t i = 0; i < surfaces_.size(); ++i) surfaces_[i] = &resolve(pipeline_->surfaces()[i]);
  if (pipeline_->program().reads_surface_arguments() || !loaded_arguments_.empty())
    set_surface_arguments();
}

void Bindings::set_surface_arguments() {
  uint32_t* size = &arguments_[ir::argument::kSurfaceSizes / sizeof(uint32_t)];
  uint32_t* address = &arguments_[ir::argument::kSurfaceAddresses / sizeof(uint32_t)];
  for (const Descriptor* surface : surfaces_) {
    const uint64_t value =
        hw::cmd::View(resources_.gen(), surface->surface).get(hw::cmd::surface_state::kAddress);
    *size++ = surface->size;
    *address++ = value;
    *address++ = value >> 32;
  }
  if (!loaded_arguments_.empty()) {
    std::memcpy(std::span(loaded_arguments_).last(ir::kSurfaceArgumentBytes).data(),
                &arguments_[ir::argument::kSurfaceSizes / sizeof(uint32_t)],
                ir::kSurfaceArgumentBytes);
  }
  changes_ |= kNewArguments;
}

Launch Bindings::take_launch() {
  if ((changes_ & kNewBindings) != 0) resolve_tables();
  return {.program = pipeline_->program(),
          .surfaces = surfaces_,
          .samplers = samplers_,
          .inline_bytes = pipeline_->inline_bytes(),
          .arguments = arguments_,
          .changes = std::exchange(changes_, 0)};
}

void Bindings::reset() {
  pipeline_ = nullptr;
  changes_ = kAllNew;
  for (BoundSet& bound : sets_) bound.set = nullptr;
  pushed_set_.reset();
}

}  // namespace genvk::icd
