#include "gen_ir/analysis/value_defs.h"

#include <algorithm>
#include <bit>

namespace genvk::ir {

Liveness::Liveness(const Cfg& cfg, uint32_t place_count, std::span<const PlaceAccess> accesses)
    : live_in(cfg.block_count(), place_count), live_out(cfg.block_count(), place_count) {
  PlaceSets written(cfg.block_count(), place_count);
  for (const PlaceAccess& access : accesses) {
    (access.write ? written : live_in).insert(access.block, access.place);
  }
  // One backward sweep carries everything but what crosses a back edge.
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

ReachingDefinitions::ReachingDefinitions(const Cfg& cfg, uint32_t place_count,
                                         std::span<const PlaceAccess> accesses)
    : current_(place_count) {
  const Liveness liveness(cfg, place_count, accesses);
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
                                                            uint32_t place) {
  return *std::partition_point(entries.begin(), entries.end(),
                               [&](const Entry& entry) { return entry.place < place; });
}

void ReachingDefinitions::add_row(std::span<const uint64_t> places) {
  for (uint32_t i = 0; i < places.size(); ++i) {
    for (uint64_t word = places[i]; word != 0; word &= word - 1) {
      entries_.push_back({.place = 64 * i + std::countr_zero(word)});
    }
  }
  row_starts_.push_back(entries_.size());
}

void ReachingDefinitions::flow_forwards(const Cfg& cfg, std::span<const PlaceAccess> accesses) {
  auto access = accesses.begin();
  for (uint32_t block = 0; block < cfg.block_count(); ++block) {
    bool is_first = true;
    for (uint32_t predecessor : cfg.predecessors(block)) {
      if (predecessor < block) meet(block, predecessor, is_first);
      is_first = false;
    }
    for (const Entry& entry : at_entry(block)) current_[entry.place] = entry.definition;
    for (; access != accesses.end() && access->block == block; ++access) {
      if (access->write) current_[access->place] = {block, access->write};
    }
    for (Entry& entry : mutable_row(2 * block + 1)) entry.definition = current_[entry.place];
  }
}

/// Lets a predecessor's live-out set flow into a block. Returns whether that made a new merge.
bool ReachingDefinitions::meet(uint32_t block, uint32_t predecessor, bool is_first) {
  const Definition merge{.block = block};
  const bool is_back_edge = predecessor >= block;
  bool merged = false;
  auto source = at_exit(predecessor).begin();
  for (Entry& entry : mutable_row(2 * block)) {
    while (source->place != entry.place) ++source;
    if (entry.definition == merge) continue;
    // What comes round a loop from before it has only passed through.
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
