// Assigns registers when they are nearly full. allocate.cpp tries this after its linear scan has
// failed, and spills only if this fails too.
//
// The inputs are the values of a program, each with a size and an alignment in bytes, and their
// live intervals, in program points (two for each instruction) with both ends inclusive. A value
// needs consecutive registers out of 128. They become live together, but each has its own end. The
// output is each value's `address`, its first byte in the register file. No instruction changes.
//
// Think of packing shapes into a strip of registers by time. A scan in the order of the code lets
// short-lived values fragment the strip, until a wide value finds no run of free registers. So the
// method here is first-fit decreasing, with no backtracking:
//   1. The values that the thread starts with keep their fixed registers.
//   2. Values smaller than a register are grouped into shared registers, by a linear scan.
//   3. The other values and the shared registers are the "items". From the hardest item to the
//      easiest, each takes the lowest aligned registers that are free for all of its interval.
//
// Invariant: Occupancy holds every item placed so far, so no two items have a register at one
// point.
//
// Example, with three registers: a is live at points 0-3, b at 1-9, and c, of two registers, at
// 5-9. In the order of the code, a takes r0 and b takes r1, which leaves c no pair. Here c is the
// hardest and takes r0-r1, then b takes r2, and a takes r0.
#include "codegen/registers/pack.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <span>

namespace genvk::codegen {

namespace {

/// A set of registers, in which bit n stands for register n.
using RegisterSet = unsigned __int128;
static_assert(hw::kRegisterCount == 128);

/// Records which registers are taken at each point. To make long intervals cheap, points are
/// grouped into chunks, and an interval that covers a whole chunk handles it in one step.
class Occupancy {
 public:
  explicit Occupancy(size_t points)
      : at_point_(points), in_chunk_(points / kChunk + 1), throughout_chunk_(points / kChunk + 1) {}

  /// The registers that are taken at any point from `first` to `last`, inclusive.
  RegisterSet taken(uint32_t first, uint32_t last) const {
    // Only the chunks at the two ends can be covered in part, and so be read point by point.
    RegisterSet found = throughout_chunk_[first / kChunk] | throughout_chunk_[last / kChunk];
    for (uint32_t point = first; point <= last;) {
      const bool whole_chunk = point % kChunk == 0 && point + kChunk - 1 <= last;
      found |= whole_chunk ? in_chunk_[point / kChunk] : at_point_[point];
      point += whole_chunk ? kChunk : 1;
    }
    return found;
  }

  void take(uint32_t first, uint32_t last, RegisterSet registers) {
    for (uint32_t point = first; point <= last;) {
      const bool whole_chunk = point % kChunk == 0 && point + kChunk - 1 <= last;
      in_chunk_[point / kChunk] |= registers;
      (whole_chunk ? throughout_chunk_[point / kChunk] : at_point_[point]) |= registers;
      point += whole_chunk ? kChunk : 1;
    }
  }

 private:
  /// The points in a chunk.
  static constexpr uint32_t kChunk = 64;

  /// For each point, the registers taken there, except those listed in `throughout_chunk_`.
  std::vector<RegisterSet> at_point_;
  /// For each chunk, the registers taken at any of its points.
  std::vector<RegisterSet> in_chunk_;
  /// For each chunk, the registers that one interval takes at all of its points.
  std::vector<RegisterSet> throughout_chunk_;
};

/// A register that small values share. Its interval is the union of theirs.
struct SharedRegister {
  uint32_t start = 0;
  uint32_t end = 0;
  /// For each dword, the first point at which it is free again.
  std::array<uint32_t, kDwordsPerRegister> free_from{};
  uint16_t address = 0;
};

/// Something that needs consecutive whole registers: a value, or a shared register.
struct Item {
  uint32_t start;
  /// The last point of each of its registers.
  std::span<const uint32_t> ends;
  /// In registers: 1, 2 or 4.
  uint32_t alignment;
  /// Receives the byte address that is chosen.
  uint16_t* address;
  /// The length of the interval times the square of the width. The width counts twice because a run
  /// of registers is far harder to find late than a single one.
  uint64_t difficulty = uint64_t{std::ranges::max(ends) - start + 1} * ends.size() * ends.size();
};

class Packer {
 public:
  Packer(Program& program, const Intervals& intervals)
      : program_(program), intervals_(intervals), occupancy_(2 * program.instructions.size() + 2) {}

  bool run() {
    std::vector<ValueId> small;
    std::vector<Item> items;
    for (ValueId id = 1; id < program_.values.size(); ++id) {
      Value& value = program_.values[id];
      if (intervals_.start[id] == Intervals::kUnused || value.size == 0) continue;
      const std::span ends(&intervals_.end[intervals_.vregs.first_of(id)],
                           registers_for(value.size));
      const Item item{intervals_.start[id], ends, registers_for(value.alignment), &value.address};
      if (value.definition == Definition::Arrives) {
        occupy(item);
      } else if (value.size < kRegisterBytes) {
        small.push_back(id);
      } else {
        items.push_back(item);
      }
    }
    std::ranges::stable_sort(small, {}, [&](ValueId id) { return intervals_.start[id]; });
    const std::vector<uint32_t> shared_index = group_small_values(small);
    for (SharedRegister& shared : shared_)
      items.push_back({shared.start, {&shared.end, 1}, 1, &shared.address});

    std::ranges::stable_sort(items, std::greater{}, &Item::difficulty);
    if (!std::ranges::all_of(items, [&](const Item& item) { return place(item); })) return false;
    for (size_t i = 0; i < small.size(); ++i)
      program_.values[small[i]].address += shared_[shared_index[i]].address;
    return true;
  }

 private:
  /// Puts each of the values, which are sorted by start, into the first live shared register that
  /// has room, or else into a new one. Sets each value's address to its offset in that register,
  /// and returns the register's index in `shared_` for each. Room is counted in dwords, because
  /// every value's size and alignment are whole dwords, even for a byte (Builder::make).
  std::vector<uint32_t> group_small_values(std::span<const ValueId> values) {
    std::vector<uint32_t> shared_index;
    std::vector<uint32_t> live;
    for (const ValueId id : values) {
      Value& value = program_.values[id];
      const uint32_t now = intervals_.start[id];
      std::erase_if(live, [&](uint32_t index) { return shared_[index].end < now; });
      // On success, this leaves the offset of the free dwords in `value.address`.
      const auto find_room = [&](uint32_t index) {
        for (value.address = 0; value.address < kRegisterBytes; value.address += value.alignment) {
          const std::span dwords(&shared_[index].free_from[value.address / 4], value.size / 4);
          if (std::ranges::max(dwords) <= now) return true;
        }
        return false;
      };
      auto chosen = std::ranges::find_if(live, find_room);
      if (chosen == live.end()) {
        chosen = live.insert(live.end(), shared_.size());
        shared_.push_back({.start = now});
        value.address = 0;
      }
      SharedRegister& shared = shared_[shared_index.emplace_back(*chosen)];
      const uint32_t end = intervals_.last_end(id);
      shared.end = std::max(shared.end, end);
      std::fill_n(&shared.free_from[value.address / 4], value.size / 4, end + 1);
    }
    return shared_index;
  }

  /// Gives the item the lowest registers that suit it. Returns false if there are none.
  bool place(const Item& item) {
    // The candidates for the item's first register start as the multiples of its alignment: all
    // ones divided by 0b1 is ...1111, by 0b11 is ...0101, and by 0b1111 is ...00010001.
    RegisterSet candidates = ~RegisterSet{0} / ((1U << item.alignment) - 1);
    RegisterSet free = 0;
    // Candidate n survives if register n + i is free for the interval of the item's register i.
    for (size_t i = 0; i < item.ends.size(); ++i) {
      if (i == 0 || item.ends[i] != item.ends[i - 1])
        free = ~occupancy_.taken(item.start, item.ends[i]);
      candidates &= free >> i;
    }
    if (candidates == 0) return false;
    const auto low = static_cast<uint64_t>(candidates);
    const auto high = static_cast<uint64_t>(candidates >> 64);
    const int lowest = low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high);
    *item.address = lowest * kRegisterBytes;
    occupy(item);
    return true;
  }

  void occupy(const Item& item) {
    uint32_t reg = *item.address / kRegisterBytes;
    for (const uint32_t end : item.ends) occupancy_.take(item.start, end, RegisterSet{1} << reg++);
  }

  Program& program_;
  const Intervals& intervals_;
  Occupancy occupancy_;
  std::vector<SharedRegister> shared_;
};

}  // namespace

bool pack_registers(Program& program, const Intervals& intervals) {
  return Packer(program, intervals).run();
}

}  // namespace genvk::codegen
