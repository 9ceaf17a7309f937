#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "gen_ir/analysis/ranges.h"

namespace genvk::ir {

/// A sum of a few values, each times a constant. Equal sums compare equal however they were
/// written.
struct Terms {
  struct Term {
    uint32_t value = 0;
    /// The other value of a product; or the complement of a right shift's count; or 0.
    uint32_t times = 0;
    uint64_t factor = 0;
    auto operator<=>(const Term&) const = default;
  };
  static constexpr uint32_t kCapacity = 6;

  uint32_t count = 0;
  std::array<Term, kCapacity> terms{};

  auto operator<=>(const Terms&) const = default;
  uint64_t hash() const;
};

/// An integer as `base + offset`, in the wrapping arithmetic of its type.
struct LinearForm {
  Terms base;
  int64_t offset = 0;
  /// The low bits of `base` that are zero.
  uint32_t base_trailing_zeros = 64;
  /// One multiplication of two values in it, if any, and those values without their constant parts.
  Value product;
  std::array<Value, 2> factors;
};

/// Looks through a bounded number of additions, subtractions and multiplications by constants.
LinearForm linear_form(const Function& function, const Ranges& ranges, Value value);

}  // namespace genvk::ir
