// Places the values that are smaller than a register, mostly scalars, up to eight to a register.
//
// The method is a linear scan over a pool of registers, which fills from its low end so that the
// rest of the file stays in one piece. The hardware's scoreboard tracks whole registers, so a write
// to one value stalls all that share its register. Where the pressure is low, a value therefore
// gets a register to itself if it can. Where it is high, values share from the start.
//
// Invariant: values are placed in the order of their starts. So one number for each dword, the
// point from which it is free, says all that a later value needs to know.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "codegen/registers/assign/assignment.h"

namespace genvk::codegen {

namespace {

/// The most registers over which small values are spread before they begin to share.
constexpr uint32_t kSpreadRegisters = 12;
/// A value that lives for at most this many points is a temporary.
constexpr uint32_t kTemporaryPoints = read_point(32);

struct SharedRegister {
  /// The first point at which each dword is free, and at which all are.
  std::array<uint32_t, kDwordsPerRegister> dword_free_from{};
  uint32_t free_from = 0;
  /// The start of the value that was last placed here.
  uint32_t last_written = 0;

  /// The first dword at which the value fits. Every value's size and alignment are whole dwords,
  /// even for a byte (Builder::make).
  std::optional<uint32_t> find_room(const Value& value, uint32_t now) const {
    if (free_from <= now) return 0;
    for (uint32_t dword = 0; dword < kDwordsPerRegister; dword += value.alignment / 4) {
      const uint32_t* const first = &dword_free_from[dword];
      if (*std::max_element(first, first + value.size / 4) <= now) return dword;
    }
    return {};
  }
};

/// Picks the register of the pool that has room and the lowest rank, or returns the pool's size.
template <typename Rank>
size_t best_register(const std::vector<SharedRegister>& pool, size_t limit, const Value& value,
                     uint32_t now, Rank rank) {
  size_t best = pool.size();
  for (size_t i = 0; i < std::min(limit, pool.size()); ++i) {
    if ((best == pool.size() || rank(i) < rank(best)) && pool[i].find_room(value, now)) best = i;
  }
  return best;
}

size_t choose_register(const std::vector<SharedRegister>& pool, size_t in_use, const Value& value,
                       Span span, bool is_crowded) {
  const auto is_empty = [&](size_t i) { return pool[i].free_from <= span.first; };
  if (!is_crowded) {
    const size_t spread = best_register(pool, kSpreadRegisters, value, span.first, [&](size_t i) {
      return std::pair(!is_empty(i), pool[i].last_written);
    });
    if (spread != pool.size()) return spread;
  }
  // Temporaries keep to the far end, away from the values that loops only read.
  const bool is_temporary = span.last - span.first <= kTemporaryPoints;
  return best_register(pool, in_use + 1, value, span.first, [&](size_t i) {
    return std::pair(is_empty(i), is_temporary && !is_empty(i) ? pool.size() - i : i);
  });
}

}  // namespace

bool place_small_values(Program& program, const Intervals& intervals, RegisterFile& file,
                        uint32_t first, uint32_t end) {
  // Each key has the start above the value's id, so that a plain sort orders by both.
  std::vector<uint64_t> order;
  for (ValueId id = 1; id < program.values.size(); ++id) {
    const uint32_t size = program.values[id].size;
    if (intervals.start[id] != Intervals::kUnused && size != 0 && size < kRegisterBytes)
      order.push_back(uint64_t{intervals.start[id]} << 32 | id);
  }
  std::ranges::sort(order);

  const HighPressure crowded(intervals, kCrowdedRegisters - kSpreadRegisters / 2);
  std::vector<SharedRegister> pool(std::max(first, end) - first);
  size_t in_use = 0;
  bool has_padded = false;
  for (const uint64_t key : order) {
    const auto id = static_cast<ValueId>(key);
    Value& value = program.values[id];
    const Span span{intervals.start[id], intervals.last_end(id)};
    const size_t index =
        choose_register(pool, in_use, value, span, crowded.between_points(span.first, span.last));
    if (index == pool.size()) {
      value.size = value.alignment = kRegisterBytes;
      has_padded = true;
      continue;
    }
    in_use = std::max(in_use, index + 1);
    SharedRegister& shared = pool[index];
    const uint32_t dword = shared.find_room(value, span.first).value();
    value.address = (first + index) * kRegisterBytes + 4 * dword;
    std::fill_n(&shared.dword_free_from[dword], value.size / 4, span.last + 1);
    if (const Span added{std::max(span.first, shared.free_from), span.last}; !added.empty())
      file.take(first + index, 1, {added});
    shared.free_from = std::max(shared.free_from, span.last + 1);
    shared.last_written = span.first;
  }
  return has_padded;
}

}  // namespace genvk::codegen
