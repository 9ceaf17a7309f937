// Which bytes each thread of a workgroup may touch in an access, and so which accesses of two
// threads may conflict.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/optimize/memory/invocation_values.h"

namespace genvk::ir {

class Footprints {
 public:
  static constexpr uint32_t kCapacity = 256;
  /// Some accesses, as a bit for each footprint. Equal accesses share their footprint.
  using Set = std::bitset<kCapacity>;
  /// Names a superset of the invocations that enter a scope. 0 stands for all of them.
  using Audience = uint32_t;

  Footprints(const Shader& shader, const Target& target);

  /// The invocations of `outer` in which `condition` may have the value `holds`.
  Audience narrow(Audience outer, Value condition, bool holds);
  /// The footprint of an instruction. It is empty unless a barrier may have to order it.
  Set of(Value value, Audience audience);
  /// Whether an access of each set may touch the same byte from different threads, and either one
  /// writes. All footprints must have been made before the first call.
  bool conflict(const Set& a, const Set& b);

 private:
  /// The numbers from `first` to `last`, inclusive.
  struct Interval {
    int64_t first = 0;
    int64_t last = 0;
  };
  /// A value as a known number for each invocation, plus an unknown one from `rest`.
  struct Spread {
    std::vector<int32_t> known;
    Interval rest;
  };
  /// The unsigned bounds of a B32 in each invocation.
  struct Bounds {
    /// What holds in all of them.
    Interval range;
    /// If it is not null, the value is this plus `offset`.
    const Spread* spread = nullptr;
    int64_t offset = 0;

    Interval operator[](uint32_t invocation) const;
  };
  /// The bytes that one thread may touch.
  struct Piece {
    Interval bytes;
    uint32_t thread = 0;
  };
  struct Footprint {
    bool writes = false;
    /// Sorted by their first byte.
    std::vector<Piece> pieces;
    /// The footprints that it conflicts with, once they are known.
    std::optional<Set> conflicts;
  };
  /// A flag for each invocation.
  using Flags = std::vector<uint8_t>;

  const std::optional<Spread>& spread_of(const Terms& base);
  Bounds bounds_of(Value value);
  void clear_where_impossible(Flags& flags, Value condition, bool holds, uint32_t depth_left);
  void clear_by_comparison(Flags& flags, Value comparison, bool holds);
  Footprint make(Value address, uint32_t bytes, Audience audience, bool writes);
  static bool overlap(const Footprint& a, const Footprint& b);

  const Function& function_;
  const uint32_t invocations_;
  Ranges ranges_;
  InvocationValues values_;
  std::map<Terms, std::optional<Spread>> spreads_;
  std::vector<Flags> audiences_;
  /// By the outer audience, the condition and its value.
  std::map<std::tuple<Audience, uint32_t, bool>, Audience> narrowed_;
  std::vector<Footprint> footprints_;
  /// The index of a footprint, by its address's linear form, size, audience and direction.
  std::map<std::tuple<Terms, int64_t, uint32_t, Audience, bool>, uint32_t> indices_;
};

}  // namespace genvk::ir
