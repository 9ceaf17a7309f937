// How a kernel learns the format of a storage image that it must convert itself.
#pragma once

#include <array>
#include <cstdint>

namespace genvk::abi {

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

}  // namespace genvk::abi
