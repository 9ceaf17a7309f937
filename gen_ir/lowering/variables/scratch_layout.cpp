// Stack slot sharing: private variables whose live ranges are disjoint get the same scratch memory.
//
// A live range is an interval of the instruction list, from a variable's first access to its last.
// An access in a loop extends the range over that whole loop, since the next iteration may read
// what this one wrote. A discard (core/discard.h) that dominates all later accesses ends that:
// nothing is carried across it, so it starts a new range, which only loops opened after it extend.
// Each lane has its own memory and runs in list order, so divergence changes nothing.
//
// A linear scan then visits the ranges by their starts, and gives each the smallest free block that
// fits (best fit). The invariant is that overlapping ranges get disjoint bytes.
//
//   write a; read a; loop { write b; read c }
//
// Here `b` and `c` are both live over the whole loop, and either can reuse the bytes of `a`.

#include "gen_ir/lowering/variables/scratch_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "gen_ir/analysis/scopes.h"
#include "gen_ir/analysis/structure.h"
#include "gen_ir/core/discard.h"
#include "support/invariant.h"

namespace genvk::ir {

namespace {

/// A thread can have 2 MiB of scratch memory, which its lanes share. This is a lane's part at
/// SIMD8.
constexpr uint64_t kMaxScratchBytesPerInvocation = (2 << 20) / 8;
constexpr uint32_t kNone = ~0U;

struct LiveRange {
  /// The first and the last position in the list, inclusive.
  uint32_t first = 0;
  uint32_t last = 0;
  uint32_t bytes = 0;
  uint32_t offset = 0;
};

/// Calls `visit(access)` for each access and `cross(marker)` for each marker, in list order, up to
/// the last access.
void walk(const Function& function, std::span<const Value> accesses, const auto& cross,
          const auto& visit) {
  auto next = accesses.begin();
  for (Value value = function.first(); next != accesses.end(); value = function.next(value)) {
    invariant(value != Value{}, "the accesses are in list order");
    if (has(function.op(value), kMarker)) cross(value);
    if (value == *next) visit(*next++);
  }
}

/// Marks the discards that dominate every later access to their variable. A discard fails if such
/// an access comes after its scope has closed.
ValueMap<uint8_t> find_dominating_discards(const Shader& shader, std::span<const Value> accesses) {
  const Function& function = shader.function;
  ValueMap<uint8_t> dominates(function);
  // For each variable, its discards that still qualify, with their scopes, the innermost last.
  std::vector<std::vector<std::pair<Value, uint32_t>>> candidates(shader.variables.size());
  Scopes scopes;
  const auto visit = [&](Value access) {
    auto& discards = candidates[function[access].immediate];
    for (; !discards.empty() && !scopes.is_open(discards.back().second); discards.pop_back()) {
      dominates[discards.back().first] = 0;
    }
    if (!is_discard(function, access)) return;
    dominates[access] = 1;
    discards.emplace_back(access, scopes.current());
  };
  walk(function, accesses, [&](Value marker) { scopes.cross(function.op(marker)); }, visit);
  return dominates;
}

/// Returns the live ranges, and sets `range_of` each load and store to the index of its range.
std::vector<LiveRange> find_live_ranges(const Shader& shader, std::span<const Value> accesses,
                                        ValueMap<uint32_t>& range_of) {
  struct State {
    uint32_t range = kNone;
    /// The position of the discard that the range follows, or 0.
    uint32_t discarded_at = 0;
  };
  const Function& function = shader.function;
  const Structure structure(function);
  const auto position_of = [&](Value value) { return structure.position(value); };
  const ValueMap<uint8_t> dominates = find_dominating_discards(shader, accesses);
  std::vector<State> states(shader.variables.size());
  std::vector<LiveRange> ranges;
  std::vector<Value> loops;
  const auto cross = [&](Value marker) {
    if (function.op(marker) == Op::Loop) loops.push_back(marker);
    if (function.op(marker) == Op::EndLoop) loops.pop_back();
  };
  walk(function, accesses, cross, [&](Value access) {
    const uint64_t variable = function[access].immediate;
    State& state = states[variable];
    if (is_discard(function, access)) {
      const bool has_ended = state.range == kNone || ranges[state.range].last < position_of(access);
      if (has_ended && dominates.get(access) != 0) state = {.discarded_at = position_of(access)};
      return;
    }
    // The outermost loop around the access that was opened after the discard.
    const auto loop = std::ranges::upper_bound(loops, state.discarded_at, {}, position_of);
    const bool is_carried = loop != loops.end();
    if (state.range == kNone) {
      state.range = ranges.size();
      ranges.push_back({.first = position_of(is_carried ? *loop : access),
                        .bytes = shader.variables[variable].size});
    }
    ranges[state.range].last = position_of(is_carried ? structure.partner(*loop) : access);
    range_of[access] = state.range;
  });
  return ranges;
}

/// The free blocks of scratch memory. The last block is unbounded, so allocation always succeeds.
class FreeList {
 public:
  explicit FreeList(uint64_t start) { add(start, kUnbounded); }

  uint64_t allocate(uint64_t bytes) {
    const auto [size, offset] = *by_size_.lower_bound({bytes, 0});
    remove(by_offset_.find(offset));
    if (size > bytes) add(offset + bytes, size - bytes);
    return offset;
  }

  /// Frees a block, and coalesces it with its free neighbours.
  void release(uint64_t offset, uint64_t bytes) {
    if (const auto above = by_offset_.find(offset + bytes); above != by_offset_.end()) {
      bytes += remove(above);
    }
    if (auto below = by_offset_.lower_bound(offset); below != by_offset_.begin()) {
      if (--below; below->first + below->second == offset) {
        offset = below->first;
        bytes += remove(below);
      }
    }
    add(offset, bytes);
  }

 private:
  static constexpr uint64_t kUnbounded = uint64_t{1} << 62;

  void add(uint64_t offset, uint64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  uint64_t remove(std::map<uint64_t, uint64_t>::iterator block) {
    const uint64_t bytes = block->second;
    by_size_.erase({bytes, block->first});
    by_offset_.erase(block);
    return bytes;
  }

  /// The same blocks twice: as offset to size, and as (size, offset) pairs.
  std::map<uint64_t, uint64_t> by_offset_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
};

void assign_offsets(Shader& shader, std::vector<LiveRange>& ranges) {
  std::multimap<uint32_t, LiveRange*> waiting;  // By where they start.
  std::multimap<uint32_t, LiveRange*> active;   // By where they end.
  for (LiveRange& range : ranges) waiting.emplace(range.first, &range);
  FreeList free_list(shader.scratch_bytes);
  for (const auto& [first, range] : waiting) {
    for (; !active.empty() && active.begin()->first < first; active.erase(active.begin())) {
      free_list.release(active.begin()->second->offset, active.begin()->second->bytes);
    }
    const uint64_t offset = free_list.allocate(range->bytes);
    if (offset + range->bytes > kMaxScratchBytesPerInvocation) {
      throw CompileError(fmt::format(
          "the private arrays that are live together take over {} bytes for each invocation",
          kMaxScratchBytesPerInvocation));
    }
    range->offset = offset;
    shader.scratch_bytes = std::max(shader.scratch_bytes, range->offset + range->bytes);
    active.emplace(range->last, range);
  }
}

}  // namespace

ValueMap<uint32_t> lay_out_scratch(Shader& shader, std::span<const Value> accesses) {
  ValueMap<uint32_t> offsets(shader.function);
  if (accesses.empty()) return offsets;
  ValueMap<uint32_t> range_of(shader.function);
  std::vector<LiveRange> ranges = find_live_ranges(shader, accesses, range_of);
  assign_offsets(shader, ranges);
  for (const Value access : accesses) {
    if (!is_discard(shader.function, access)) offsets[access] = ranges[range_of[access]].offset;
  }
  return offsets;
}

}  // namespace genvk::ir
