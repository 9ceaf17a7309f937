// The immediates of the image operations.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace genvk::ir {

enum class Numeric : uint8_t { Unknown, Unorm, Snorm, Uint, Sint, Float };

/// How a texel's channels lie in memory, from the lowest bit up. It fits a dword, so that it can
/// be a constant where the shader declares a format, and an argument where it does not.
struct TexelLayout {
  static constexpr uint32_t kWidthBits = 6;
  static constexpr uint32_t kNumericShift = 24;
  static constexpr uint32_t kBlueFirstBit = 1U << 31;

  Numeric numeric = Numeric::Unknown;
  /// 0 for a channel that the format lacks.
  std::array<uint8_t, 4> widths{};
  /// Whether the channels are blue, green, red and alpha.
  bool is_blue_first = false;

  constexpr uint32_t word() const {
    uint32_t word = static_cast<uint32_t>(numeric) << kNumericShift;
    for (uint32_t i = 0; i < widths.size(); ++i) word |= widths[i] << (i * kWidthBits);
    return is_blue_first ? word | kBlueFirstBit : word;
  }
};

/// Each says what follows the coordinates among a Sample's operands.
enum class SampleKind : uint8_t {
  Fetch,         // An integer level. The coordinates are integers too.
  Size,          // Nothing, and there are no coordinates. Gives level 0's sizes, and the levels.
  Level,         // A float level.
  Gradients,     // The derivatives by x, then those by y.
  Gather,        // Nothing.
  GatherOffset,  // The offsets in u and v.
};

struct SampleMode {
  SampleKind kind = SampleKind::Fetch;
  /// A layer counts as one. Those of a cube are already divided by the largest.
  uint8_t coordinates = 0;
  /// Whether a depth reference is the last operand.
  bool compares = false;
  uint8_t gather_component = 0;
  /// From -8 to 7.
  std::array<int8_t, 4> offsets{};

  static SampleMode from(uint64_t immediate) { return std::bit_cast<SampleMode>(immediate); }
  uint64_t immediate() const { return std::bit_cast<uint64_t>(*this); }
};

}  // namespace genvk::ir
