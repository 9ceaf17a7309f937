#include "simulator/shared_functions/data_port/typed_port.h"

#include <cstring>

#include "hardware/tolerances.h"
#include "simulator/core/fault.h"
#include "simulator/core/float_mode.h"
#include "simulator/core/garbage.h"
#include "simulator/shared_functions/data_port/atomics.h"

namespace genvk::sim::eu {
namespace {

using hw::MessageKind;

/// Whether the message is a read that gives a texel's bits, since the GPU cannot convert them.
bool is_raw_read(MessageKind kind, const Surface& surface, const hw::Traits& traits) {
  return kind == MessageKind::TypedRead && hw::tolerances_of(traits).has_raw_typed_reads &&
         surface.format != nullptr && surface.format->can_typed_write(traits.gen) &&
         !surface.format->can_typed_read(traits.gen);
}

/// The texel's bits fill the first channels, extended with zeros. No source says what the other
/// channels hold.
hw::Texel raw_texel(const hw::FormatInfo& format, const std::byte* from, unsigned lane) {
  hw::Texel texel{};
  std::memcpy(texel.data(), from, format.bytes);
  for (unsigned i = (format.bytes + 3) / 4; i < texel.size(); ++i) texel[i] = garbage(4 * lane + i);
  return texel;
}

void check_format(MessageKind kind, const Surface& surface, hw::Gen gen, bool allows_raw_read) {
  if (surface.type == hw::SurfaceType::Null) return;
  if (surface.type == hw::SurfaceType::Cube) fail("a typed message takes a cube as a 2D array");
  const hw::FormatInfo& format = surface.texel_format();
  const bool supported = kind == MessageKind::TypedRead    ? format.can_typed_read(gen)
                         : kind == MessageKind::TypedWrite ? format.can_typed_write(gen)
                                                           : format.can_typed_atomic();
  if (!supported && !allows_raw_read) {
    fail("this GPU has no {} of surface format {:#x}", hw::name_of(kind), surface.format_number);
  }
}

/// Returns the one mip level that typed messages access. The surface state's mip count field
/// selects it.
int32_t level_of(const Surface& surface) { return static_cast<int32_t>(surface.image.levels) - 1; }

TexelPosition position_of(const Transfer& transfer, const Surface& surface, unsigned lane) {
  return surface.position(transfer.parameter(0, lane), transfer.parameter(1, lane),
                          transfer.parameter(2, lane), level_of(surface));
}

/// Returns the host address of each lane's texel, or null for a lane that is outside the surface.
[[gnu::flatten]] AtomicTargets find_texels(const Transfer& transfer, Memory& memory,
                                           const Surface& surface) {
  AtomicTargets texels{};
  LevelLocator locator(surface, level_of(surface));
  for (const unsigned lane : EachBit(transfer.lanes)) {
    if (const auto offset = locator.offset_of(position_of(transfer, surface, lane))) {
      texels[lane] = memory.at(surface.buffer, *offset, surface.format->bytes);
    }
  }
  return texels;
}

/// Whether a texel is a single 32-bit channel, which needs no conversion.
bool is_one_dword(const hw::FormatInfo& format) {
  return format.bytes == 4 && format.channels[0].bits == 32 &&
         (format.is_integer() || format.numeric == hw::Numeric::Float);
}

/// Copies texels of one dword without conversion. Returns the lanes that are outside the surface,
/// which the caller must still serve.
uint32_t move_dwords(const Transfer& transfer, const AtomicTargets& texels) {
  const bool writes = transfer.message.kind == MessageKind::TypedWrite;
  uint32_t outside = 0;
  for (const unsigned lane : EachBit(transfer.lanes)) {
    if (texels[lane] == nullptr) {
      outside |= 1U << lane;
    } else if (writes) {
      store(texels[lane], load<uint32_t>(transfer.data + 4 * lane));
    } else {
      store(transfer.response + 4 * lane, load<uint32_t>(texels[lane]));
    }
  }
  return outside;
}

/// Whether `move_dwords` can serve the message: the texel is one dword, and no other channel is
/// read.
bool moves_only_dwords(const hw::Message& message, const Surface& surface) {
  const unsigned ignored = message.kind == MessageKind::TypedWrite ? 0xe : 0;
  return surface.format != nullptr && is_one_dword(*surface.format) &&
         (message.channels & ~ignored) == 1;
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
                   const hw::Traits& traits, bool pedantic) {
  const MessageKind kind = transfer.message.kind;
  const bool is_raw = is_raw_read(kind, surface, traits);
  check_format(kind, surface, traits.gen, is_raw && !pedantic);
  if (kind == MessageKind::TypedAtomic && surface.type == hw::SurfaceType::Null &&
      transfer.lanes != 0 && traits.workarounds.typed_atomics_ignore_null_surfaces) {
    fail("on this GPU, a typed atomic on a null surface reads and writes memory at random");
  }
  const AtomicTargets texels = find_texels(transfer, memory, surface);
  if (kind == MessageKind::TypedAtomic)
    return run_atomics(transfer, texels, Sharing::AllHostThreads);
  const uint32_t lanes =
      moves_only_dwords(transfer.message, surface) ? move_dwords(transfer, texels) : transfer.lanes;
  const ScopedFloatMode mode(kIeeeFloatMode);
  for (const unsigned lane : EachBit(lanes)) {
    std::byte* const target = texels[lane];
    if (kind == MessageKind::TypedWrite) {
      if (target != nullptr) write(transfer, lane, *surface.format, target);
    } else if (target == nullptr && traits.workarounds.typed_reads_outside_lose_alpha) {
      // Zero in all channels: the workarounds of Broadwell (volume 15) and Cherryview (volume 16).
      read(transfer, lane, {});
    } else if (target == nullptr) {
      read(transfer, lane, read_texel(surface, position_of(transfer, surface, lane), memory));
    } else if (is_raw) {
      read(transfer, lane, raw_texel(*surface.format, target, lane));
    } else {
      hw::Texel texel = hw::decode_texel(*surface.format, target);
      if (traits.typed_reads_whole_dwords && surface.format->bytes < 4) {
        // The read returns a whole dword, with neighbouring texels in the upper bytes. Which ones
        // depends on the tiling, so garbage stands in for them.
        LevelLocator locator(surface, level_of(surface));
        const uint64_t offset = *locator.offset_of(position_of(transfer, surface, lane));
        texel[0] |= garbage(offset) << 8 * surface.format->bytes;
      }
      read(transfer, lane, texel);
    }
  }
}

}  // namespace genvk::sim::eu
