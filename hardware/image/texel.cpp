// Converts between the bits of a texel in memory and its channels in registers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "hardware/image/format.h"

namespace genvk::hw {
namespace {

using Channel = FormatInfo::Channel;
/// No channel crosses a dword.
using Dwords = std::array<uint32_t, 4>;

constexpr unsigned kAlpha = 3;
// Floats of 16, 11 and 10 bits, and the shared exponent, all have this exponent.
constexpr int kExponentBits = 5;
constexpr int kExponentBias = 15;
constexpr uint32_t kTopExponent = 31;
constexpr int kSharedMantissaBits = 9;
constexpr unsigned kSharedExponentShift = 27;

constexpr uint32_t mask_of(unsigned bits) { return ~0U >> (32 - bits); }
constexpr int32_t sign_extend(uint32_t value, unsigned bits) {
  return static_cast<int32_t>(value << (32 - bits)) >> (32 - bits);
}

/// Only a half has a sign.
constexpr int mantissa_bits(unsigned bits) { return bits == 16 ? 10 : bits - kExponentBits; }

float decode_small_float(uint32_t value, unsigned bits) {
  const int precision = mantissa_bits(bits);
  const uint32_t mantissa = value & mask_of(precision);
  const uint32_t exponent = (value >> precision) & kTopExponent;
  float magnitude = 0;
  if (exponent == kTopExponent) {
    magnitude = mantissa == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  } else {
    const uint32_t significand = exponent == 0 ? mantissa * 2 : mantissa | 1U << precision;
    magnitude = std::ldexp(static_cast<float>(significand),
                           static_cast<int>(exponent) - kExponentBias - precision);
  }
  return value >> (precision + kExponentBits) != 0 ? -magnitude : magnitude;
}

uint32_t encode_small_float(float value, unsigned bits) {
  const int precision = mantissa_bits(bits);
  const uint32_t infinity = kTopExponent << precision;
  const bool is_half = bits == 16;
  const uint32_t sign = is_half && std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | infinity | 1U << (precision - 1);
  if (std::signbit(value) && !is_half) return 0;
  if (std::isinf(value)) return sign | infinity;

  // A significand that rounds up carries into the exponent by itself.
  const int exponent = std::max(std::ilogb(value), 1 - kExponentBias);
  const auto significand =
      static_cast<uint32_t>(std::nearbyint(std::ldexp(std::fabs(value), precision - exponent)));
  const uint32_t magnitude = ((exponent + kExponentBias - 1) << precision) + significand;
  // Vulkan has a half overflow to infinity, and the unsigned floats stop at their largest value.
  return sign | std::min(magnitude, is_half ? infinity : infinity - 1);
}

float srgb_to_linear(float value) {
  return static_cast<float>(value <= 0.04045 ? value / 12.92
                                             : std::pow((value + 0.055) / 1.055, 2.4));
}

double linear_to_srgb(double value) {
  return value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
}

/// NaN becomes zero.
double clamp(float value, double low, double high) {
  return std::isnan(value) ? 0 : std::clamp<double>(value, low, high);
}

/// Alpha is linear even in an sRGB format.
Numeric numeric_of(const FormatInfo& format, unsigned channel) {
  return format.numeric == Numeric::Srgb && channel == kAlpha ? Numeric::Unorm : format.numeric;
}

uint32_t decode_channel(Numeric numeric, unsigned bits, uint32_t value, int shared_exponent) {
  const auto as_bits = [](float number) { return std::bit_cast<uint32_t>(number); };
  const auto fraction = [](float number, uint32_t whole) {
    return number / static_cast<float>(whole);
  };
  switch (numeric) {
    case Numeric::Uint: return value;
    case Numeric::Sint: return sign_extend(value, bits);
    case Numeric::Unorm: return as_bits(fraction(value, mask_of(bits)));
    case Numeric::Srgb: return as_bits(srgb_to_linear(fraction(value, mask_of(bits))));
    case Numeric::Snorm:
      return as_bits(std::max(fraction(sign_extend(value, bits), mask_of(bits - 1)), -1.0F));
    case Numeric::Float: return bits == 32 ? value : as_bits(decode_small_float(value, bits));
    case Numeric::SharedExponent:
      return as_bits(std::ldexp(static_cast<float>(value),
                                shared_exponent - kExponentBias - kSharedMantissaBits));
  }
  return 0;
}

uint32_t encode_channel(Numeric numeric, unsigned bits, uint32_t value) {
  const auto number = std::bit_cast<float>(value);
  const auto largest_signed = static_cast<int32_t>(mask_of(bits) >> 1);
  switch (numeric) {
    case Numeric::Uint: return std::min(value, mask_of(bits));
    case Numeric::Sint:
      return std::clamp(static_cast<int32_t>(value), -largest_signed - 1, largest_signed);
    case Numeric::Unorm: return std::lrint(clamp(number, 0, 1) * mask_of(bits));
    case Numeric::Srgb: return std::lrint(linear_to_srgb(clamp(number, 0, 1)) * mask_of(bits));
    case Numeric::Snorm: return std::lrint(clamp(number, -1, 1) * largest_signed);
    default: return bits == 32 ? value : encode_small_float(number, bits);
  }
}

/// As in Vulkan's "RGB to Shared Exponent Conversion".
uint32_t encode_shared_exponent(const Texel& texel) {
  constexpr double kLargest = 511.0 / 512 * 65536;
  std::array<double, 3> color{};
  for (unsigned i = 0; i < color.size(); ++i)
    color[i] = clamp(std::bit_cast<float>(texel[i]), 0, kLargest);
  const double brightest = std::ranges::max(color);
  int exponent = std::max(std::ilogb(brightest), -kExponentBias - 1) + 1 + kExponentBias;
  const auto mantissa = [&](double value) {
    return static_cast<uint32_t>(
        std::lround(std::ldexp(value, kExponentBias + kSharedMantissaBits - exponent)));
  };
  if (mantissa(brightest) >> kSharedMantissaBits != 0) ++exponent;
  uint32_t packed = static_cast<uint32_t>(exponent) << kSharedExponentShift;
  for (unsigned i = 0; i < color.size(); ++i)
    packed |= mantissa(color[i]) << (i * kSharedMantissaBits);
  return packed;
}

}  // namespace

Texel decode_texel(const FormatInfo& format, const std::byte* memory) {
  Dwords dwords{};
  std::memcpy(dwords.data(), memory, format.bytes);
  const auto shared_exponent = static_cast<int>(dwords[0] >> kSharedExponentShift);
  Texel texel{0, 0, 0, format.is_integer() ? 1 : std::bit_cast<uint32_t>(1.0F)};
  for (unsigned i = 0; i < texel.size(); ++i) {
    const Channel channel = format.channels[i];
    if (channel.bits == 0) continue;
    const uint32_t value =
        (dwords[channel.shift / 32] >> channel.shift % 32) & mask_of(channel.bits);
    texel[i] = decode_channel(numeric_of(format, i), channel.bits, value, shared_exponent);
  }
  return texel;
}

void encode_texel(const FormatInfo& format, const Texel& texel, std::byte* memory) {
  Dwords dwords{};
  if (format.numeric == Numeric::SharedExponent) {
    dwords[0] = encode_shared_exponent(texel);
  } else {
    for (unsigned i = 0; i < texel.size(); ++i) {
      const Channel channel = format.channels[i];
      if (channel.bits == 0) continue;
      const uint32_t value = encode_channel(numeric_of(format, i), channel.bits, texel[i]);
      dwords[channel.shift / 32] |= (value & mask_of(channel.bits)) << channel.shift % 32;
    }
  }
  std::memcpy(memory, dwords.data(), format.bytes);
}

}  // namespace genvk::hw
