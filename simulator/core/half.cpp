#include "simulator/core/half.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "simulator/core/bytes.h"

namespace genvk::sim::eu {
namespace {

constexpr int kBias = 15;
constexpr unsigned kExponentBits = 5;
constexpr int kFractionBits = 10;
constexpr uint32_t kSpecialExponent = 31;
constexpr int kDoubleBias = 1023;
constexpr int kDoubleFractionBits = 52;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleFractionBits);
}

}  // namespace

double from_half(uint16_t bits) {
  const uint32_t fraction = bits & low_bits(kFractionBits);
  const uint32_t exponent = bits >> kFractionBits & kSpecialExponent;
  double magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                                   : std::numeric_limits<double>::quiet_NaN();
  if (exponent != kSpecialExponent) {
    const int significand = exponent == 0 ? fraction : fraction | 1U << kFractionBits;
    magnitude = significand * power_of_two(std::max<int>(exponent, 1) - kBias - kFractionBits);
  }
  return (bits >> (kFractionBits + kExponentBits) & 1) != 0 ? -magnitude : magnitude;
}

uint16_t to_half(double value, Rounding rounding) {
  const bool negative = std::signbit(value);
  const uint32_t sign = uint32_t{negative} << (kFractionBits + kExponentBits);
  const uint32_t infinity = kSpecialExponent << kFractionBits;
  const uint64_t bits = std::bit_cast<uint64_t>(value) & low_bits(63);
  if (std::isnan(value)) return sign | infinity | 1U << (kFractionBits - 1);
  if (std::isinf(value)) return sign | infinity;
  if (bits == 0) return sign;

  const int exponent = static_cast<int>(bits >> kDoubleFractionBits) - kDoubleBias + kBias;
  const uint64_t significand = (bits & low_bits(kDoubleFractionBits)) | 1ULL << kDoubleFractionBits;
  const int dropped_bits =
      std::clamp(kDoubleFractionBits - kFractionBits + std::max(1 - exponent, 0), 1, 63);
  const uint64_t dropped = significand & low_bits(dropped_bits);
  const uint64_t half = 1ULL << (dropped_bits - 1);
  // A normal significand keeps its implicit leading one, which carries into the exponent field. So
  // the exponent is stored less one.
  uint64_t result = (std::max(exponent - 1, 0) << kFractionBits) + (significand >> dropped_bits);

  const bool to_nearest = rounding == Rounding::NearestEven;
  const bool outward = rounding == (negative ? Rounding::Down : Rounding::Up);
  if (to_nearest ? dropped + (result & 1) > half : outward && dropped != 0) ++result;
  return sign | std::min<uint64_t>(result, to_nearest || outward ? infinity : infinity - 1);
}

}  // namespace genvk::sim::eu
