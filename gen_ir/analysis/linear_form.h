// Decomposes an integer, usually an address, into a symbolic base plus a constant offset. Two
// addresses with equal bases are a known distance apart.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>

#include "gen_ir/analysis/ranges.h"

namespace genvk::ir {

/// A sum of a few terms, each a value times a constant. The terms are sorted, so equal sums compare
/// equal however they were written.
struct Terms {
  struct Term {
    /// The Value::index of the term's value.
    uint32_t value = 0;
    /// Selects the form of the term. 0 means `value * factor`. The index of a second value means
    /// `value * second * factor`. `~n` means `(value >> n) * factor`.
    uint32_t modifier = 0;
    uint64_t factor = 0;

    bool is_product() const { return modifier != 0 && ~modifier >= 64; }
    /// The `n` of a shifted term, and otherwise 0.
    uint32_t shift() const { return ~modifier < 64 ? ~modifier : 0; }
    auto operator<=>(const Term&) const = default;
  };
  static constexpr uint32_t kCapacity = 6;

  uint32_t count = 0;
  std::array<Term, kCapacity> terms{};

  auto operator<=>(const Terms&) const = default;
  std::span<const Term> all() const { return std::span(terms).first(count); }
  uint64_t hash() const;
};

/// An integer as `base + offset`, in the wrapping arithmetic of its type.
struct LinearForm {
  Terms base;
  int64_t offset = 0;
  /// How many low bits of `base` are known to be zero.
  uint32_t base_trailing_zeros = 64;
  /// The last multiplication of two non-constant values that was found in the sum, or null.
  Value product;
  /// The operands of `product`, after a constant addend has been split off one of them.
  std::array<Value, 2> factors;
};

/// Looks through a bounded number of additions, subtractions and multiplications by constants.
LinearForm linear_form(const Function& function, const Ranges& ranges, Value value);

}  // namespace genvk::ir
