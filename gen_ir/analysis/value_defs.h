// Value-def analysis: liveness and reaching definitions for storage that is written many times,
// such as the scalars of a variable before promotion. Each such scalar is a "location", numbered
// from 0. value_defs.cpp describes the method.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/analysis/cfg.h"

namespace genvk::ir {

/// A read or a write of one location in one block.
struct LocationAccess {
  uint32_t block = 0;
  uint32_t location = 0;
  /// The instruction that writes. Null means an upward-exposed read: one that precedes every write
  /// of the location in its block. Other reads must not be listed.
  Value write;
};

/// A bit set of locations for each block.
class LocationSets {
 public:
  LocationSets(uint32_t block_count, uint32_t location_count)
      : width_((location_count + 63) / 64), words_(size_t{block_count} * width_) {}

  std::span<uint64_t> words(uint32_t block) { return {words_.data() + block * width_, width_}; }
  std::span<const uint64_t> words(uint32_t block) const {
    return {words_.data() + block * width_, width_};
  }
  void insert(uint32_t block, uint32_t location) {
    words(block)[location / 64] |= uint64_t{1} << location % 64;
  }
  bool contains(uint32_t block, uint32_t location) const {
    return (words(block)[location / 64] >> location % 64 & 1) != 0;
  }

 private:
  size_t width_;
  std::vector<uint64_t> words_;
};

/// For each block, the locations whose contents on entry and on exit may be read later.
struct Liveness {
  Liveness(const Cfg& cfg, uint32_t location_count, std::span<const LocationAccess> accesses);

  LocationSets live_in;
  LocationSets live_out;
};

/// The source of a location's contents: a write in `block`, a merge of several definitions at the
/// start of `block` (where SSA needs a phi), or no definition at all.
struct Definition {
  uint32_t block = 0;
  /// Null for a merge. Null with a `block` of 0 means that the location was never written.
  Value write;

  bool is_merge() const { return !write && block != 0; }
  bool operator==(const Definition&) const = default;
};

/// The single Definition that reaches each live location, at the entry and the exit of each block.
class ReachingDefinitions {
 public:
  struct Entry {
    uint32_t location = 0;
    Definition definition;
  };

  /// `accesses` must be in list order.
  ReachingDefinitions(const Cfg& cfg, uint32_t location_count,
                      std::span<const LocationAccess> accesses);

  /// These give one entry for each live location, sorted by location.
  std::span<const Entry> at_entry(uint32_t block) const { return row(2 * block); }
  std::span<const Entry> at_exit(uint32_t block) const { return row(2 * block + 1); }
  /// The entry of `location`, which must be live there.
  static const Entry& find(std::span<const Entry> entries, uint32_t location);

 private:
  std::span<const Entry> row(uint32_t index) const {
    return {entries_.data() + row_starts_[index], entries_.data() + row_starts_[index + 1]};
  }
  std::span<Entry> mutable_row(uint32_t index) {
    return {entries_.data() + row_starts_[index], entries_.data() + row_starts_[index + 1]};
  }
  void add_row(std::span<const uint64_t> locations);
  void flow_forwards(const Cfg& cfg, std::span<const LocationAccess> accesses);
  bool meet(uint32_t block, uint32_t predecessor, bool is_first);

  /// All rows, end to end. Row 2 * b is the entry of block b, and row 2 * b + 1 is its exit.
  std::vector<Entry> entries_;
  std::vector<size_t> row_starts_{0};
  /// The latest definition of each location while flow_forwards crosses a block.
  std::vector<Definition> current_;
};

}  // namespace genvk::ir
