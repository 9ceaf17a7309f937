// Typed reads of the formats that a GPU converts only when it writes them.
#include "hardware/commands/state.h"
#include "hardware/image/format.h"
#include "tests/unit/simulator/eu/fixture.h"

namespace genvk::sim::eu {
namespace {

using hw::Format;
using testing::ElementsAre;
using testing::HasSubstr;

/// Reads a texel for each lane from the buffer, and writes one channel of them over it.
std::string read_channel(TestGpu& gpu, Format format, unsigned channel) {
  constexpr uint32_t kStateOffset = 128;
  const auto state = hw::cmd::pack_buffer_surface(
      gpu.traits().gen,
      {TestGpu::kBuffer, 8, hw::info(format).bytes, static_cast<uint32_t>(format)});
  std::byte* const table =
      gpu.find(TestGpu::kBase).host + (gpu.dispatch.bases.surface - TestGpu::kBase);
  store(table + 4, kStateOffset);
  std::memcpy(table + kStateOffset, state.dwords().data(), state.dwords().size_bytes());
  gpu.write({0x04030201, 0x08070605, 0x0c0b0a09, 0x100f0e0d});
  const hw::Message read{.kind = hw::MessageKind::TypedRead,
                         .surface = 1,
                         .header = true,
                         .channels = 0b1111,
                         .parameters = 1};
  return gpu.run({{inst(Opcode::Mov, dst(8), ud(0xffff)), inst(Opcode::Mov, dst(9), src(2)),
                   gpu.send(read, 8, 10)},
                  gpu.store(10 + channel)});
}

Dwords on_skylake(Format format, unsigned channel) {
  TestGpu gpu("skl");
  EXPECT_EQ(read_channel(gpu, format, channel), "");
  return gpu.read(0, 2);
}

TEST(TypedRead, Gen9GivesTheBitsOfWhatItCannotConvert) {
  EXPECT_THAT(on_skylake(Format::R8Unorm, 0), ElementsAre(1, 2));
  EXPECT_THAT(on_skylake(Format::R8G8Snorm, 0), ElementsAre(0x0201, 0x0403));
  EXPECT_THAT(on_skylake(Format::R8G8B8A8Unorm, 0), ElementsAre(0x04030201, 0x08070605));
  EXPECT_THAT(on_skylake(Format::R16G16B16A16Unorm, 1), ElementsAre(0x08070605, 0x100f0e0d));
  EXPECT_THAT(on_skylake(Format::R8G8B8A8Uint, 1), ElementsAre(2, 6));
}

TEST(TypedRead, RawBitsAreRefusedBeforeGen9AndWhenPedantic) {
  TestGpu broadwell("bdw");
  EXPECT_THAT(read_channel(broadwell, Format::R8G8B8A8Unorm, 0), HasSubstr("no typed read"));
  TestGpu skylake("skl");
  EXPECT_THAT(read_channel(skylake, Format::R8G8B8A8Srgb, 0), HasSubstr("no typed read"));
  skylake.dispatch.options.pedantic = true;
  EXPECT_THAT(read_channel(skylake, Format::R8G8B8A8Unorm, 0), HasSubstr("no typed read"));
}

}  // namespace
}  // namespace genvk::sim::eu
