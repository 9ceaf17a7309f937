#include "simulator/shared_functions/typed_port.h"

#include "simulator/eu/fault.h"
#include "simulator/eu/float_mode.h"
#include "simulator/eu/garbage.h"
#include "simulator/shared_functions/atomics.h"

namespace genvk::sim::eu {
namespace {

using hw::MessageKind;

void check_format(MessageKind kind, const Surface& surface, hw::Gen gen) {
  if (surface.type == hw::SurfaceType::Null) return;
  if (surface.type == hw::SurfaceType::Cube) fail("a typed message takes a cube as a 2D array");
  const hw::FormatInfo& format = surface.texel_format();
  const bool supported = kind == MessageKind::TypedRead    ? format.can_typed_read(gen)
                         : kind == MessageKind::TypedWrite ? format.can_typed_write(gen)
                                                           : format.can_typed_atomic();
  if (!supported) {
    fail("this GPU has no {} of surface format {:#x}", hw::name_of(kind), surface.format_number);
  }
}

/// The state's count of levels names the one level that typed messages use.
TexelPosition position_of(const Transfer& transfer, const Surface& surface, unsigned lane) {
  return surface.position(transfer.parameter(0, lane), transfer.parameter(1, lane),
                          transfer.parameter(2, lane), surface.image.levels - 1);
}

void read(const Transfer& transfer, unsigned lane, const hw::Texel& texel) {
  unsigned component = 0;
  for (const unsigned channel : EachBit(transfer.message.channels)) {
    store(transfer.response + transfer.offset_of(component++, lane), texel[channel]);
  }
}

void write(const Transfer& transfer, unsigned lane, const hw::FormatInfo& format, std::byte* to) {
  hw::Texel texel = transfer.message.channels == 0xf ? hw::Texel{} : hw::decode_texel(format, to);
  unsigned component = 0;
  for (const unsigned channel : EachBit(transfer.message.channels)) {
    texel[channel] = load<uint32_t>(transfer.data + transfer.offset_of(component++, lane));
  }
  hw::encode_texel(format, texel, to);
}

}  // namespace

void access_texels(const Transfer& transfer, Memory& memory, const Surface& surface,
                   const hw::Traits& traits) {
  const MessageKind kind = transfer.message.kind;
  check_format(kind, surface, traits.gen);
  const ScopedFloatMode mode(kIeeeFloatMode);
  AtomicTargets targets{};
  for (const unsigned lane : EachBit(transfer.lanes)) {
    const TexelPosition position = position_of(transfer, surface, lane);
    std::byte* const target =
        surface.contains(position)
            ? memory.at(surface.buffer, surface.offset_of(position), surface.format->bytes)
            : nullptr;
    if (kind == MessageKind::TypedAtomic) {
      targets[lane] = target;
    } else if (kind == MessageKind::TypedWrite) {
      if (target != nullptr) write(transfer, lane, *surface.format, target);
    } else {
      hw::Texel texel = read_texel(surface, position, memory);
      if (traits.typed_reads_whole_dwords && target != nullptr && surface.format->bytes < 4) {
        // Which neighbours come along depends on the tiling; that some do is what matters.
        texel[0] |= garbage(surface.offset_of(position)) << 8 * surface.format->bytes;
      }
      read(transfer, lane, texel);
    }
  }
  if (kind == MessageKind::TypedAtomic) run_atomics(transfer, targets, Sharing::AllHostThreads);
}

}  // namespace genvk::sim::eu
