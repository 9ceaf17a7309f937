// Which registers are taken at which program points, and by what.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <vector>

#include "abi/registers.h"
#include "hardware/isa/instruction.h"

namespace genvk::codegen {

/// A set of registers, in which bit n stands for register n.
using RegisterSet = unsigned __int128;
static_assert(hw::kRegisterCount == abi::kThreadRegisters &&
              8 * sizeof(RegisterSet) == hw::kRegisterCount);

/// The registers from `first` to before `end`.
constexpr RegisterSet registers_between(uint32_t first, uint32_t end) {
  const auto below = [](uint32_t count) {
    return count >= hw::kRegisterCount ? ~RegisterSet{0} : (RegisterSet{1} << count) - 1;
  };
  return below(end) & ~below(first);
}

/// The set must not be empty.
constexpr uint32_t lowest_register(RegisterSet set) {
  const auto low = static_cast<uint64_t>(set);
  return low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(static_cast<uint64_t>(set >> 64));
}

/// The program points from `first` to `last`, inclusive.
struct Span {
  uint32_t first = 0;
  uint32_t last = 0;

  bool empty() const { return first > last; }
  bool operator==(const Span&) const = default;
};

/// The stay of one vreg in one register.
struct Tenancy {
  /// Stands for what can never be evicted: the thread's payload, and values that share a register.
  static constexpr uint32_t kFixed = ~0U;

  Span span;
  uint32_t vreg = kFixed;
};

/// The tenancies of one register never overlap.
class RegisterFile {
 public:
  explicit RegisterFile(uint32_t points);

  uint32_t last_point() const { return at_point_.size() - 1; }

  /// The registers that are taken at any point of the span.
  RegisterSet taken(Span span) const;
  /// A quick superset of those that are taken within `margin` points of the span.
  RegisterSet taken_near(Span span, uint32_t margin) const {
    const size_t last = std::min<size_t>((span.last + margin) / kChunk, in_chunk_.size() - 1);
    RegisterSet found = 0;
    for (size_t chunk = (span.first - std::min(span.first, margin)) / kChunk; chunk <= last;
         ++chunk)
      found |= in_chunk_[chunk];
    return found;
  }
  /// Gives `count` registers from `reg` on to as many vregs from `tenancy.vreg` on.
  void take(uint32_t reg, uint32_t count, Tenancy tenancy);
  /// Ends the stay of `vreg` in `reg`, as far as it lies in the span.
  void release(uint32_t reg, uint32_t vreg, Span span);

  /// Calls `visit` with each tenancy of the register that overlaps the span, cut to that span, for
  /// as long as it returns true. Returns whether it always did.
  template <typename Visit>
  bool all_tenancies(uint32_t reg, Span span, Visit visit) {
    const Tenancies& tenancies = tenancies_of(reg);
    for (auto it = tenancies.lower_bound(span.first);
         it != tenancies.end() && it->second.span.first <= span.last; ++it) {
      const auto [first, last] = it->second.span;
      const Span overlap{std::max(first, span.first), std::min(last, span.last)};
      if (!visit(Tenancy{overlap, it->second.vreg})) return false;
    }
    return true;
  }

 private:
  /// By their last points.
  using Tenancies = std::map<uint32_t, Tenancy>;
  struct Record {
    uint32_t reg;
    uint32_t count;
    Tenancy tenancy;
  };
  /// To make long spans cheap, points are grouped into chunks of this many.
  static constexpr uint32_t kChunk = 16;

  Tenancies& tenancies_of(uint32_t reg);
  void clear(Span span, RegisterSet registers);

  /// For each point, the registers taken there, except those listed in `throughout_chunk_`.
  std::vector<RegisterSet> at_point_;
  /// For each chunk, the registers taken at any of its points.
  std::vector<RegisterSet> in_chunk_;
  /// For each chunk, the registers that one tenancy takes at all of its points.
  std::vector<RegisterSet> throughout_chunk_;
  /// Most programs never evict, so tenancies are sorted into their maps only once one is asked for.
  std::vector<Record> unsorted_;
  std::vector<Tenancies> tenancies_;
};

}  // namespace genvk::codegen
