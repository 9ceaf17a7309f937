#include "device/kernel/launch.h"

#include "abi/driver_buffers.h"

namespace genvk::device {

void LaunchState::set_program(const Program& program, uint32_t inline_bytes) {
  const abi::Interface& interface = program.kernel().interface;
  program_ = &program;
  inline_bytes_ = inline_bytes + program.inline_bytes();
  changes_ = kAllNew;
  surfaces_.resize(interface.binding_table.size());
  samplers_.resize(interface.sampler_table.size());
  // The API and complete_tables() may each make one descriptor for an entry.
  temporaries_.reserve(2 * (surfaces_.size() + samplers_.size()));
}

/// Stores a three-dword argument at byte `offset`, and returns whether its value has changed.
bool LaunchState::update_argument(uint32_t offset, const GroupCounts& value) {
  uint32_t* words = &arguments_[offset / sizeof(uint32_t)];
  uint32_t difference = 0;
  for (const uint32_t word : value) difference |= std::exchange(*words++, word) ^ word;
  return difference != 0;
}

void LaunchState::set_grid(const GroupCounts& base, const GroupCounts& counts) {
  const bool new_base = update_argument(abi::argument::kBaseWorkgroup, base);
  const bool new_counts = update_argument(abi::argument::kNumWorkgroups, counts);
  if (new_base || (new_counts && !program_->count_slots().empty())) changes_ |= kNewArguments;
}

/// Turns tables of the API's descriptors into the tables that the kernel expects.
void LaunchState::complete_tables() {
  // This reads the API's descriptors, so it comes before any of them is replaced.
  if (program_->reads_texel_placements()) write_texel_placements();
  if (const size_t period = program_->sampler_table_period(); period != 0) {
    for (size_t i = 0; i < samplers_.size(); ++i) {
      const auto layout = static_cast<abi::BorderLayout>(i / period);
      samplers_[i] = &keep(with_border_layout(context_.traits(), samplers_[i]->sampler, layout));
    }
  }
  surface_arguments_.clear();
  for (const DerivedEntry& entry : program_->derived_entries()) {
    surfaces_[entry.index] = &derive(entry);
  }
  if (program_->pushes_surface_arguments() || !surface_arguments_.empty())
    write_surface_arguments();
}

const Descriptor& LaunchState::derive(const DerivedEntry& entry) {
  using enum DerivedEntry::Kind;
  switch (entry.kind) {
    case RawView: return keep(as_raw_bits(context_.traits(), *surfaces_[entry.index]));
    case GatherView: return keep(as_gathered(context_.traits(), *surfaces_[entry.index]));
    case TexelView: return keep(as_texels(context_, *surfaces_[entry.index]));
    case TexelPlacements: return keep(inline_descriptor(placements_.data(), placements_.size()));
    case SurfaceArguments:
      // write_surface_arguments() fills in the rest, once all the surfaces are known.
      surface_arguments_ = program_->kernel().interface.constant_data;
      surface_arguments_.resize(entry.descriptor.buffer_bytes);
      return keep(inline_descriptor(surface_arguments_.data(), surface_arguments_.size()));
    default: return entry.descriptor;
  }
}

void LaunchState::write_texel_placements() {
  const auto write = [this](size_t offset, const auto& value) {
    std::memcpy(&placements_[offset], &value, sizeof value);
  };
  const auto offset_of = [](size_t entry) {
    return sizeof(abi::SamplerFilters) + entry * sizeof(abi::TexelPlacement);
  };
  placements_.assign(offset_of(surfaces_.size()), {});
  for (size_t i = 0; i < samplers_.size() && i < abi::kMaxSamplers; ++i) {
    write(i * sizeof(abi::SamplerFilter), filter_of(context_.traits(), samplers_[i]->sampler));
  }
  for (const DerivedEntry& entry : program_->derived_entries()) {
    if (entry.kind != DerivedEntry::Kind::RawView) continue;
    write(offset_of(entry.index), texel_placement_of(context_.traits(), *surfaces_[entry.index]));
  }
}

void LaunchState::write_surface_arguments() {
  uint32_t* const sizes = &arguments_[abi::argument::kSurfaceSizes / sizeof(uint32_t)];
  uint32_t* size = sizes;
  uint32_t* address = &arguments_[abi::argument::kSurfaceAddresses / sizeof(uint32_t)];
  for (const Descriptor* surface : surfaces_) {
    const uint64_t value =
        hw::cmd::View(context_.gen(), surface->surface).get(hw::cmd::surface_state::kAddress);
    *size++ = surface->kernel_argument;
    *address++ = value;
    *address++ = value >> 32;
  }
  if (!surface_arguments_.empty()) {
    const std::span tail = std::span(surface_arguments_).last(abi::kSurfaceArgumentBytes);
    std::memcpy(tail.data(), sizes, tail.size());
  }
  changes_ |= kNewArguments;
}

}  // namespace genvk::device
