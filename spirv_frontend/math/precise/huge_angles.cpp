// Payne and Hanek's reduction of an angle of any size.
//
// The angle is an integer m times 2^e, and what is wanted is m 2^e (2/pi) modulo 4: a quadrant and
// a fraction. The bits of 2/pi that weigh 2^(2 - e) or more only add multiples of 4, and those far
// below the cancellation do not matter. So m is multiplied by a window of those bits, in integers,
// and the product's overflow is dropped. The window has 96 bits for a float, of which at most 30
// cancel, and 192 for a double, of which at most 62 do.
//
// Selects find the window, so that the kernel needs no table in memory.

#include <bit>
#include <cmath>

#include "spirv_frontend/math/precise/coefficients.h"

namespace genvk::spirv::precise {
namespace {

/// An unsigned number as its dwords, the most significant first.
using Words = std::vector<Integer>;

/// 32 bits of 2/pi, from bit `first`, where bit 0 weighs 1/2. Those outside the table are 0.
uint32_t bits_of_two_over_pi(int first) {
  const auto word = [](int index) -> uint64_t {
    return index >= 0 && index < std::ssize(kTwoOverPi) ? kTwoOverPi[index] : 0;
  };
  const int index = first >> 5;
  return (word(index) << 32 | word(index + 1)) >> (32 - (first & 31));
}

/// `count` dwords of 2/pi from bit `first + offset`, where offset <= `max_offset`. A barrel shifter
/// moves the table by whole dwords, one bit of the offset at a time, and then by the rest.
Words window_at(int first, Integer offset, uint32_t max_offset, uint32_t count) {
  const uint32_t positions = std::bit_ceil(max_offset / 32 + 1);
  Words words;
  for (int i = 0; words.size() < positions + count; ++i) {
    words.push_back(offset.like(bits_of_two_over_pi(first + 32 * i)));
  }
  for (uint32_t step = positions / 2; step != 0; step /= 2) {
    const Condition moves = (offset & (32 * step)) != 0;
    for (uint32_t i = 0; i < step + count; ++i) words[i] = select(moves, words[i + step], words[i]);
  }
  const Integer left = offset & 31;
  const Integer right = left ^ 31;
  Words window;
  for (uint32_t i = 0; i < count; ++i) {
    const Integer upper = words[i] << left;
    window.push_back(upper | (words[i + 1] >> 1 >> right));
  }
  return window;
}

/// The low words of x * y, as many as x has.
Words multiply(const Words& x, const Words& y) {
  const Integer zero = x[0].like(0);
  Words product(x.size(), zero);
  for (size_t shift = 0; shift < y.size(); ++shift) {
    const Integer factor = y[y.size() - 1 - shift];
    Integer carry = zero;
    for (size_t i = x.size(); i-- > shift;) {
      Integer low = x[i] * factor;
      Integer high = x[i].apply(ir::Op::UMulHigh, factor);
      for (const Integer addend : {carry, product[i - shift]}) {
        if (zero.builder().function().is_constant(addend, 0)) continue;
        low = low + addend;
        high = high + select(low < addend, zero.like(1), 0);
      }
      product[i - shift] = low;
      carry = high;
    }
  }
  return product;
}

Words significand_of(Real x) {
  const uint32_t implicit_one = 1U << exponent_shift(x);
  Words words{(high_word(x).as_unsigned() & (implicit_one - 1)) | implicit_one};
  if (is_double(x)) words.push_back(words[0].with(x.builder().unpack(ir::Type::B32, x, 0)));
  return words;
}

/// The value of a two's complement number whose first word has 30 bits after the binary point. It
/// is summed from the top, in pieces that convert exactly, so that its leading bits cancel exactly.
DoubleWord to_double_word(Real model, Words words) {
  words[0] = words[0].as_signed();
  const int piece_bits = is_double(model) ? 32 : 16;
  Words pieces;
  for (const Integer word : words) {
    pieces.push_back(word >> (32 - piece_bits));
    if (piece_bits == 16) pieces.push_back(word & 0xffff);
  }
  double weight = std::ldexp(1.0, 2 - piece_bits);
  DoubleWord sum = double_word(to_real(model, pieces[0]) * weight);
  for (const Integer piece : std::span(pieces).subspan(1)) {
    weight = std::ldexp(weight, -piece_bits);
    sum = ordered_sum(sum, to_real(model, piece) * weight);
  }
  return sum;
}

}  // namespace

Angle reduce_huge_angle(Real x) {
  const auto [fraction_bits, bias] = format_of(x.type());
  const int lowest = huge_angle_exponent(x);
  const Integer offset = (high_word(x).as_unsigned() >> exponent_shift(x)) - (bias + lowest);
  // The window begins with the bit that weighs 2 once it is multiplied by 2^e.
  const Words window =
      window_at(lowest - fraction_bits - 2, offset, bias + 1 - lowest, is_double(x) ? 6 : 3);
  Words product = multiply(window, significand_of(x));
  const Integer quadrant = (product[0] + (1 << 29)) >> 30;
  product[0] = product[0] - (quadrant << 30);
  const DoubleWord remainder = to_double_word(x, product) * double_word(x, kHalfPi);
  // The product with 0 is a NaN if x is infinite.
  return {fma(x, 0, remainder.high + remainder.low), quadrant};
}

}  // namespace genvk::spirv::precise
