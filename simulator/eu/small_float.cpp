#include "simulator/eu/small_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "simulator/eu/bytes.h"

namespace genvk::sim::eu {
namespace {

constexpr int kBias = 15;
constexpr unsigned kExponentBits = 5;
constexpr uint32_t kSpecialExponent = 31;
constexpr int kDoubleBias = 1023;
constexpr int kDoubleFractionBits = 52;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleFractionBits);
}

}  // namespace

double from_small_float(uint32_t bits, unsigned fraction_bits) {
  const uint32_t fraction = bits & low_bits(fraction_bits);
  const uint32_t exponent = bits >> fraction_bits & kSpecialExponent;
  double magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                                   : std::numeric_limits<double>::quiet_NaN();
  if (exponent != kSpecialExponent) {
    const int significand = exponent == 0 ? fraction : fraction | 1U << fraction_bits;
    magnitude = significand * power_of_two(std::max<int>(exponent, 1) - kBias - fraction_bits);
  }
  return (bits >> (fraction_bits + kExponentBits) & 1) != 0 ? -magnitude : magnitude;
}

uint32_t to_small_float(double value, Rounding rounding, unsigned fraction_bits) {
  const bool negative = std::signbit(value);
  const uint32_t sign = uint32_t{negative} << (fraction_bits + kExponentBits);
  const uint32_t infinity = kSpecialExponent << fraction_bits;
  const uint64_t bits = std::bit_cast<uint64_t>(value) & low_bits(63);
  if (std::isnan(value)) return sign | infinity | 1U << (fraction_bits - 1);
  if (std::isinf(value)) return sign | infinity;
  if (bits == 0) return sign;

  const int exponent = static_cast<int>(bits >> kDoubleFractionBits) - kDoubleBias + kBias;
  const uint64_t significand = (bits & low_bits(kDoubleFractionBits)) | 1ULL << kDoubleFractionBits;
  const unsigned dropped_bits =
      std::min<int>(kDoubleFractionBits - fraction_bits + std::max(1 - exponent, 0), 63);
  const uint64_t dropped = significand & low_bits(dropped_bits);
  const uint64_t half = 1ULL << (dropped_bits - 1);
  // The leading one of a normal number adds the last unit to its exponent.
  uint64_t result = (std::max(exponent - 1, 0) << fraction_bits) + (significand >> dropped_bits);

  const bool to_nearest = rounding == Rounding::NearestEven;
  const bool outward = rounding == (negative ? Rounding::Down : Rounding::Up);
  if (to_nearest ? dropped + (result & 1) > half : outward && dropped != 0) ++result;
  return sign | std::min<uint64_t>(result, to_nearest || outward ? infinity : infinity - 1);
}

}  // namespace genvk::sim::eu
