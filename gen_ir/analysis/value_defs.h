#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gen_ir/analysis/cfg.h"

// Value-def analysis, for places that are written many times, such as variables before promotion.
// Liveness flows backwards to a fixed point. Definitions then flow forwards through the live-out
// sets, so one reaches its use across any number of blocks that do not touch its place.

namespace genvk::ir {

/// What one block does to one place.
struct PlaceAccess {
  uint32_t block = 0;
  uint32_t place = 0;
  /// The block's last write. Nothing stands for a read that comes before any write in the block.
  Value write;
};

/// A set of places for each block.
class PlaceSets {
 public:
  PlaceSets(uint32_t block_count, uint32_t place_count)
      : width_((place_count + 63) / 64), words_(size_t{block_count} * width_) {}

  std::span<uint64_t> words(uint32_t block) { return {words_.data() + block * width_, width_}; }
  std::span<const uint64_t> words(uint32_t block) const {
    return {words_.data() + block * width_, width_};
  }
  void insert(uint32_t block, uint32_t place) {
    words(block)[place / 64] |= uint64_t{1} << place % 64;
  }
  bool contains(uint32_t block, uint32_t place) const {
    return (words(block)[place / 64] >> place % 64 & 1) != 0;
  }

 private:
  size_t width_;
  std::vector<uint64_t> words_;
};

/// The places whose contents some later read may see.
struct Liveness {
  Liveness(const Cfg& cfg, uint32_t place_count, std::span<const PlaceAccess> accesses);

  PlaceSets live_in;
  PlaceSets live_out;
};

/// What a place holds: one write, or whichever of several met at the start of a block, or nothing.
struct Definition {
  uint32_t block = 0;
  /// Nothing for a merge, and in block 0 for a place that was never written.
  Value write;

  bool is_merge() const { return !write && block != 0; }
  bool operator==(const Definition&) const = default;
};

/// The one Definition of each live place, at both ends of each block.
class ReachingDefinitions {
 public:
  struct Entry {
    uint32_t place = 0;
    Definition definition;
  };

  /// `accesses` are in the order of their blocks.
  ReachingDefinitions(const Cfg& cfg, uint32_t place_count, std::span<const PlaceAccess> accesses);

  /// An entry for each live place, in the order of the places.
  std::span<const Entry> at_entry(uint32_t block) const { return row(2 * block); }
  std::span<const Entry> at_exit(uint32_t block) const { return row(2 * block + 1); }
  /// The place must be among the entries.
  static const Entry& find(std::span<const Entry> entries, uint32_t place);

 private:
  std::span<const Entry> row(uint32_t index) const {
    return {entries_.data() + row_starts_[index], entries_.data() + row_starts_[index + 1]};
  }
  std::span<Entry> mutable_row(uint32_t index) {
    return {entries_.data() + row_starts_[index], entries_.data() + row_starts_[index + 1]};
  }
  void add_row(std::span<const uint64_t> places);
  void flow_forwards(const Cfg& cfg, std::span<const PlaceAccess> accesses);
  bool meet(uint32_t block, uint32_t predecessor, bool is_first);

  std::vector<Entry> entries_;
  std::vector<size_t> row_starts_{0};
  std::vector<Definition> current_;  // By place, in the block being crossed.
};

}  // namespace genvk::ir
