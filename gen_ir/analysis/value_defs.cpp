// Value-def analysis: which write of a variable's scalar (a "location") each read sees.
//
// It is two iterative data-flow analyses. First, liveness flows backwards to a fixed point:
//
//   live_in(b) = upward_exposed_reads(b) | (live_out(b) & ~written(b))
//
// Then reaching definitions flow forwards, for live locations only. Where two different definitions
// meet at the start of a block, they are replaced by one "merge" definition of that block. So
// exactly one definition reaches each point, and the merges are the phis of pruned SSA form. A
// merge is never undone, so the iteration ends.
//
//   x = 1;  loop { if (c) { x = 2 } else {}  read x }
//
// Here both the loop header and the block after the If get a merge, and the read sees the second.

#include "gen_ir/analysis/value_defs.h"
#include "support/invariant.h"

#include <algorithm>
#include <bit>

namespace genvk::ir {

Liveness::Liveness(const Cfg& cfg, uint32_t location_count,
                   std::span<const LocationAccess> accesses)
    : live_in(cfg.block_count(), location_count), live_out(cfg.block_count(), location_count) {
  LocationSets written(cfg.block_count(), location_count);
  for (const LocationAccess& access : accesses) {
    (access.write ? written : live_in).insert(access.block, access.location);
  }
  // Blocks are visited last to first, so only a change across a back edge needs another sweep.
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t block = cfg.block_count(); block-- > 0;) {
      const auto in = live_in.words(block);
      for (size_t i = 0; i < in.size(); ++i) {
        in[i] |= live_out.words(block)[i] & ~written.words(block)[i];
      }
      for (uint32_t predecessor : cfg.predecessors(block)) {
        const auto out = live_out.words(predecessor);
        for (size_t i = 0; i < in.size(); ++i) {
          changed |= predecessor >= block && (in[i] & ~out[i]) != 0;
          out[i] |= in[i];
        }
      }
    }
  }
}

ReachingDefinitions::ReachingDefinitions(const Cfg& cfg, uint32_t location_count,
                                         std::span<const LocationAccess> accesses)
    : current_(location_count) {
  const Liveness liveness(cfg, location_count, accesses);
  row_starts_.reserve(2 * cfg.block_count() + 1);
  entries_.reserve(4 * accesses.size());
  for (uint32_t block = 0; block < cfg.block_count(); ++block) {
    add_row(liveness.live_in.words(block));
    add_row(liveness.live_out.words(block));
  }
  for (bool changed = true; changed;) {
    flow_forwards(cfg, accesses);
    changed = false;
    for (uint32_t block = 0; block < cfg.block_count(); ++block) {
      for (uint32_t predecessor : cfg.predecessors(block)) {
        if (predecessor >= block) changed |= meet(block, predecessor, false);
      }
    }
  }
}

const ReachingDefinitions::Entry& ReachingDefinitions::find(std::span<const Entry> entries,
                                                            uint32_t location) {
  const auto found = std::ranges::lower_bound(entries, location, {}, &Entry::location);
  invariant(found != entries.end() && found->location == location,
            "a location that is read is live");
  return *found;
}

/// Appends a row with one entry for each location in the bit set.
void ReachingDefinitions::add_row(std::span<const uint64_t> locations) {
  for (uint32_t i = 0; i < locations.size(); ++i) {
    for (uint64_t word = locations[i]; word != 0; word &= word - 1) {
      entries_.push_back({.location = 64 * i + std::countr_zero(word)});
    }
  }
  row_starts_.push_back(entries_.size());
}

/// Propagates definitions along all edges but the back edges.
void ReachingDefinitions::flow_forwards(const Cfg& cfg, std::span<const LocationAccess> accesses) {
  auto access = accesses.begin();
  for (uint32_t block = 0; block < cfg.block_count(); ++block) {
    bool is_first = true;
    for (uint32_t predecessor : cfg.predecessors(block)) {
      if (predecessor < block) meet(block, predecessor, is_first);
      is_first = false;
    }
    for (const Entry& entry : at_entry(block)) current_[entry.location] = entry.definition;
    for (; access != accesses.end() && access->block == block; ++access) {
      if (access->write) current_[access->location] = {block, access->write};
    }
    for (Entry& entry : mutable_row(2 * block + 1)) entry.definition = current_[entry.location];
  }
}

/// Combines the definitions at a predecessor's exit into a block's entry. The first predecessor
/// overwrites them. Returns whether a new merge was made.
bool ReachingDefinitions::meet(uint32_t block, uint32_t predecessor, bool is_first) {
  const Definition merge{.block = block};
  const bool is_back_edge = predecessor >= block;
  bool merged = false;
  auto source = at_exit(predecessor).begin();
  for (Entry& entry : mutable_row(2 * block)) {
    while (source->location != entry.location) ++source;
    if (entry.definition == merge) continue;
    // A definition from before the loop that returns on the back edge was not overwritten inside.
    if (is_back_edge && source->definition.block < block) continue;
    if (is_first) {
      entry.definition = source->definition;
    } else if (entry.definition != source->definition) {
      entry.definition = merge;
      merged = true;
    }
  }
  return merged;
}

}  // namespace genvk::ir
