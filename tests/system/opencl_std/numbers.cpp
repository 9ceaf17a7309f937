#include "tests/system/opencl_std/numbers.h"

#include <algorithm>
#include <bit>

namespace genvk::test {

Number round_to_whole(Number x, Rounding rounding) {
  if (rounding == Rounding::Nearest) return std::nearbyint(x);
  if (rounding == Rounding::Zero) return std::trunc(x);
  return rounding == Rounding::Up ? std::ceil(x) : std::floor(x);
}

Number Type::largest() const {
  if (is_float()) return std::ldexp(2 - std::ldexp(1.0L, 1 - digits), max_exponent());
  return std::ldexp(1.0L, width - is_signed) - 1;
}

Number Type::lowest() const { return is_float() ? -largest() : is_signed ? -largest() - 1 : 0; }

Number Type::value_of(uint64_t bits) const {
  if (!is_float()) {
    bits <<= 64 - width;
    if (is_signed) return static_cast<int64_t>(bits) >> (64 - width);
    return bits >> (64 - width);
  }
  if (width == 16) return static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
  if (width == 32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

uint64_t Type::bits_of(Number x) const {
  if (!is_float()) return static_cast<uint64_t>(static_cast<__int128_t>(x)) & ~0ULL >> (64 - width);
  if (width == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(static_cast<float>(x)));
  if (width == 32) return std::bit_cast<uint32_t>(static_cast<float>(x));
  return std::bit_cast<uint64_t>(static_cast<double>(x));
}

Number Type::ulp(Number x) const {
  const Number magnitude = std::clamp(std::fabs(x), smallest_normal(), largest());
  return std::ldexp(1.0L, std::ilogb(magnitude) + 1 - digits);
}

Number Type::round(Number x, Rounding rounding) const {
  if (!std::isfinite(x)) return x;
  const Number rounded = round_to_whole(x / ulp(x), rounding) * ulp(x);
  if (std::fabs(rounded) <= largest()) return rounded;
  const bool stays_finite =
      rounding == Rounding::Zero || rounding == (x > 0 ? Rounding::Down : Rounding::Up);
  return std::copysign(stays_finite ? largest() : kInfinity, x);
}

std::vector<Number> Type::edge_values() const {
  const Number epsilon = ulp(1);
  std::vector<Number> values{NAN};
  for (const Number x :
       {0.0L, ulp(0), smallest_normal() - ulp(0), smallest_normal(), epsilon, 0.5L - epsilon / 4,
        0.5L, 1 - epsilon / 2, 1.0L, 1 + epsilon, 1.5L, 2.0L, 2.5L, 3.0L, 1 / epsilon + 1,
        2 / epsilon, largest() / 2, largest(), kInfinity}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

Number uniform(Random& random, Number low, Number high) {
  return low + (high - low) * std::ldexp(static_cast<Number>(random()), -64);
}

uint64_t random_integer(Random& random) {
  const uint64_t kind = random() % 4;
  const uint64_t bits = kind == 0 ? random() % 2 : random();
  const uint64_t shortened = kind == 3 ? bits : bits >> (kind == 0 ? 0 : random() % 64);
  const uint64_t moved = kind <= 1 ? shortened << random() % 64 : shortened;
  const uint64_t nudged = moved + random() % 3 - 1;
  return random() % 2 ? nudged : -nudged;
}

}  // namespace genvk::test
