#include "icd/gpu/descriptor.h"

#include <cstring>

#include "codegen/border_weights.h"
#include "codegen/image_reads.h"
#include "codegen/image_word.h"
#include "codegen/sampler_borders.h"
#include "codegen/texel_window.h"
#include "hardware/commands/state.h"
#include "hardware/image/format.h"
#include "icd/gpu/resources.h"

namespace genvk::icd {

namespace cmd = hw::cmd;

namespace {

const hw::FormatInfo* format_of(const hw::Traits& traits, const Descriptor& descriptor) {
  return hw::find_format(
      cmd::View(traits.gen, descriptor.surface).get(cmd::surface_state::kFormat));
}

std::optional<codegen::RawView> view_of(const hw::Traits& traits, const Descriptor& descriptor) {
  const hw::FormatInfo* format = format_of(traits, descriptor);
  return format != nullptr ? codegen::raw_view_of(format->format, traits) : std::nullopt;
}

codegen::TexelWindow window_of(const hw::Traits& traits, const Descriptor& descriptor) {
  return codegen::texel_window_of(traits.gen, {traits.gen, descriptor.surface});
}

}  // namespace

SurfaceState to_surface_state(const cmd::Packet& packet) {
  SurfaceState state;
  static_assert(sizeof state <= cmd::Packet::kMaxDwords * sizeof(uint32_t));
  std::memcpy(state.data(), packet.dwords().data(), sizeof state);
  return state;
}

Descriptor make_null_descriptor(hw::Gen gen) {
  namespace ss = cmd::surface_state;
  // The manuals want a null surface tiled, and Ivy Bridge hangs on one of some other formats.
  constexpr auto kR32Uint = static_cast<uint32_t>(hw::Format::R32Uint);
  cmd::Packet state = cmd::pack_buffer_surface(gen, {.elements = 1, .format = kR32Uint});
  state.set(ss::kType, ss::Type::Null).set(ss::kTileMode, ss::TileMode::Y);
  return {.surface = to_surface_state(state)};
}

Descriptor as_raw_bits(const hw::Traits& traits, const Descriptor& descriptor) {
  namespace ss = cmd::surface_state;
  const std::optional<codegen::RawView> view = view_of(traits, descriptor);
  // A null surface has a format too, but a kernel must not supply that format's alpha.
  if (!view || descriptor.address.handle == 0) return make_null_descriptor(traits.gen);
  Descriptor raw = descriptor;
  if (view->is_window()) raw.surface = to_surface_state(window_of(traits, descriptor).surface);
  cmd::set_field(raw.surface, traits.gen, ss::kFormat, static_cast<uint32_t>(view->format));
  cmd::set_field(raw.surface, traits.gen, ss::kIsInteger, hw::info(view->format).is_integer());
  raw.size = view->layout_word;
  return raw;
}

codegen::TexelPlacement texel_placement_of(const hw::Traits& traits, const Descriptor& descriptor) {
  const std::optional<codegen::RawView> view = view_of(traits, descriptor);
  if (!view || !view->is_window()) return {};
  return window_of(traits, descriptor).placement;
}

Descriptor as_gathered(const hw::Traits& traits, const Descriptor& descriptor) {
  namespace ss = cmd::surface_state;
  const hw::FormatInfo* format = format_of(traits, descriptor);
  if (format == nullptr || !format->is_two_dwords()) return descriptor;
  Descriptor gathered = descriptor;
  const auto set = [&](const cmd::Field& field, auto value) {
    cmd::set_field(gathered.surface, traits.gen, field, static_cast<uint32_t>(value));
  };
  set(ss::kFormat, hw::Format::R32G32FloatLd);
  set(ss::kIsInteger, false);
  set(ss::kRed, ss::Channel::Red);
  set(ss::kGreen, ss::Channel::Green);
  set(ss::kBlue, ss::Channel::Blue);
  set(ss::kAlpha, ss::Channel::Alpha);
  gathered.size = codegen::gather_word_of(descriptor.size);
  return gathered;
}

Descriptor with_border_layout(const hw::Traits& traits, const SamplerState& sampler,
                              codegen::BorderLayout layout) {
  Descriptor descriptor{.sampler = sampler};
  cmd::set_field(descriptor.surface, traits.gen, cmd::surface_state::kFormat,
                 static_cast<uint32_t>(codegen::format_with(layout)));
  return descriptor;
}

codegen::SamplerFilter filter_of(const hw::Traits& traits, const SamplerState& sampler) {
  namespace ss = cmd::sampler_state;
  using Filter = codegen::SamplerFilter;
  const cmd::View state(traits.gen, sampler.dwords);
  const auto flag = [&](const cmd::Field& field, auto value, uint32_t bit) {
    return state.get<decltype(value)>(field) == value ? bit : 0;
  };
  uint32_t flags = flag(ss::kMinFilter, ss::Filter::Linear, Filter::kLinearMin) |
                   flag(ss::kMagFilter, ss::Filter::Linear, Filter::kLinearMag) |
                   flag(ss::kMipFilter, ss::MipFilter::Linear, Filter::kLinearMip) |
                   flag(ss::kUnnormalized, true, Filter::kUnnormalized);
  if (sampler.border_color == BorderColor{0, 0, 0, kFloatOne}) {
    flags |= flag(ss::kWrapX, ss::Wrap::ClampToBorder, 1) |
             flag(ss::kWrapY, ss::Wrap::ClampToBorder, 2) |
             flag(ss::kWrapZ, ss::Wrap::ClampToBorder, 4);
  }
  // Levels have eight bits of fraction, and the bias is a signed number of 13 bits.
  const auto level = [&](const cmd::Field& field) { return state.get<float>(field) / 256; };
  const float bias = level(ss::kLodBias);
  return {flags, bias < 16 ? bias : bias - 32, level(ss::kMinLod), level(ss::kMaxLod)};
}

BorderState border_state_of(const hw::Traits& traits, const Descriptor& descriptor) {
  // A sampler alone has a null surface, whose channels are 32 bits wide.
  const hw::FormatInfo* format = format_of(traits, descriptor);
  if (format == nullptr) return {};
  BorderColor color = descriptor.sampler.border_color;
  // The view's swizzle applies to the border too, and takes Vulkan's alpha from this format's blue.
  if (format->format == hw::Format::B4G4R4A4Unorm) std::swap(color[2], color[3]);
  BorderState state{};
  std::memcpy(state.data(), color.data(), sizeof color);
  if (traits.packed_integer_border && format->is_integer()) {
    const auto [bytes, offsets] = hw::packed_border_of(*format);
    for (size_t i = 0; i < color.size(); ++i) {
      std::memcpy(&state[kCacheLineBytes + offsets[i]], &color[i], bytes);
    }
  }
  return state;
}

Descriptor buffer_descriptor(const GpuResources& resources, const drm::Target& address,
                             uint32_t size, uint32_t granule) {
  if (size == 0) return resources.null_descriptor();
  const cmd::BufferSurface buffer{
      .address = address.value,
      .elements = (uint64_t{size} + granule - 1) & ~uint64_t{granule - 1},
      .mocs = resources.mocs()};
  return {.surface = to_surface_state(cmd::pack_buffer_surface(resources.gen(), buffer)),
          .address = address,
          .size = size};
}

}  // namespace genvk::icd
