// A dependence analysis between the threads of a workgroup.
//
// The linear form of an address has terms that each invocation computes from its own ids
// (invocation_values.h), and terms of which only the range is known. Together they bound the
// address in each invocation, and the hull over a thread's invocations is that thread's piece of
// the footprint. Conditions are bounded likewise, to leave out the invocations that skip an access.
//
// With 16 lanes, `if (id % 16 < 8) s[id + 8]` gives thread t the elements from 16t + 8 to 16t + 15.
// Only the same thread writes those in `s[id] = x`, so the two accesses do not conflict.
//
// Buffers and images may all alias, and count as one byte beyond shared memory. The invariant is
// that a footprint covers every byte that is touched in bounds.

#include "gen_ir/optimize/memory/footprints.h"

#include <algorithm>
#include <array>

#include "gen_ir/optimize/memory/port_time.h"

namespace genvk::ir {

namespace {

/// The byte that stands for all buffers and images.
constexpr int64_t kGlobalByte = int64_t{1} << 40;
/// The first footprint is a write to everything, and stands in for those that find no room.
constexpr uint32_t kAnything = 0;
/// Parts of a sum below this cannot together wrap around to a small number.
constexpr int64_t kSmall = 1 << 26;
/// These bound the time: the number of different conditions, and the search within each.
constexpr size_t kMaxAudiences = 128;
constexpr uint32_t kMaxConditionDepth = 4;

}  // namespace

Footprints::Footprints(const Shader& shader, const Target& target)
    : function_(shader.function),
      invocations_(shader.interface.invocations()),
      ranges_(shader, target),
      values_(shader, target),
      audiences_{Flags(invocations_, 1)},
      footprints_{{.writes = true}} {
  ranges_.update_all();
  for (uint32_t thread = 0; thread < values_.threads(); ++thread)
    footprints_[kAnything].pieces.push_back({{0, kGlobalByte}, thread});
}

/// Gives nullopt if a part is not small, since the sum might then wrap.
const std::optional<Footprints::Spread>& Footprints::spread_of(const Terms& base) {
  const auto [entry, is_new] = spreads_.try_emplace(base);
  if (!is_new) return entry->second;
  std::vector<uint32_t> sums(invocations_);
  Spread spread;
  for (const Terms::Term& term : base.all()) {
    if (term.is_product()) return entry->second;
    const int64_t factor = static_cast<int32_t>(term.factor);
    const uint32_t shift = term.shift();
    if (const InvocationTable* table = values_.of({term.value})) {
      for (uint32_t thread = 0, i = 0; i < invocations_; ++thread) {
        for (uint32_t lane = 0; lane < values_.lanes() && i < invocations_; ++lane)
          sums[i++] += static_cast<uint32_t>((table->at(thread, lane) >> shift) * term.factor);
      }
      continue;
    }
    const Range range = ranges_[Value{term.value}];
    const int64_t low = static_cast<int64_t>(range.min >> shift) * factor;
    const int64_t high = static_cast<int64_t>(range.max >> shift) * factor;
    if (std::abs(high) >= kSmall) return entry->second;
    spread.rest.first += std::min(low, high);
    spread.rest.last += std::max(low, high);
  }
  spread.known.assign(sums.begin(), sums.end());
  if (std::ranges::all_of(spread.known, [](int64_t x) { return std::abs(x) < kSmall; }))
    entry->second = std::move(spread);
  return entry->second;
}

inline Footprints::Interval Footprints::Bounds::operator[](uint32_t invocation) const {
  if (spread == nullptr) return range;
  const int64_t known = spread->known[invocation] + offset;
  // A negative sum is a large unsigned number, of which only the range is known.
  if (known + spread->rest.first < 0) return range;
  return {known + spread->rest.first, known + spread->rest.last};
}

Footprints::Bounds Footprints::bounds_of(Value value) {
  const Range range = ranges_[value];
  const LinearForm form = linear_form(function_, ranges_, value);
  const std::optional<Spread>& spread = spread_of(form.base);
  return {{static_cast<int64_t>(range.min), static_cast<int64_t>(range.max)},
          spread && std::abs(form.offset) < kSmall ? &*spread : nullptr,
          form.offset};
}

void Footprints::clear_by_comparison(Flags& flags, Value comparison, bool holds) {
  const Op op = function_.op(comparison);
  const Bounds left = bounds_of(function_.operand(comparison, 0));
  const Bounds right = bounds_of(function_.operand(comparison, 1));
  const bool is_signed = op == Op::SLt || op == Op::SGe;
  for (uint32_t i = 0; i < invocations_; ++i) {
    const Interval a = left[i];
    const Interval b = right[i];
    if (is_signed && std::max(a.last, b.last) > INT32_MAX) continue;
    bool is_possible = true;
    if (op != Op::IEq && op != Op::INe) {
      is_possible =
          holds == (op == Op::SLt || op == Op::ULt) ? a.first < b.last : a.last >= b.first;
    } else if (holds == (op == Op::IEq)) {
      is_possible = a.first <= b.last && b.first <= a.last;
    }
    if (!is_possible) flags[i] = 0;
  }
}

void Footprints::clear_where_impossible(Flags& flags, Value condition, bool holds,
                                        uint32_t depth_left) {
  const Op op = function_.op(condition);
  if (depth_left == 0) return;
  if (op == Op::Not || op == (holds ? Op::And : Op::Or)) {
    for (Value part : function_.operands(condition))
      clear_where_impossible(flags, part, holds != (op == Op::Not), depth_left - 1);
  } else if (compares_integers(op) &&
             function_.type(function_.operand(condition, 0)) == Type::B32) {
    clear_by_comparison(flags, condition, holds);
  }
}

Footprints::Audience Footprints::narrow(Audience outer, Value condition, bool holds) {
  const auto [entry, is_new] = narrowed_.try_emplace({outer, condition.index, holds}, outer);
  if (!is_new || narrowed_.size() > kMaxAudiences) return entry->second;
  Flags flags = audiences_[outer];
  clear_where_impossible(flags, condition, holds, kMaxConditionDepth);
  entry->second = static_cast<Audience>(std::ranges::find(audiences_, flags) - audiences_.begin());
  if (entry->second == audiences_.size()) audiences_.push_back(std::move(flags));
  return entry->second;
}

/// A null `address` means buffers and images.
Footprints::Footprint Footprints::make(Value address, uint32_t bytes, Audience audience,
                                       bool writes) {
  const Bounds bounds = address ? bounds_of(address) : Bounds{{kGlobalByte, kGlobalByte}};
  Footprint footprint{.writes = writes};
  footprint.pieces.reserve(values_.threads());
  const Flags& is_active = audiences_[audience];
  for (uint32_t thread = 0, i = 0; i < invocations_; ++thread) {
    Interval hull{INT64_MAX, -1};
    for (uint32_t lane = 0; lane < values_.lanes() && i < invocations_; ++lane, ++i) {
      if (is_active[i] == 0) continue;
      const Interval own = bounds[i];
      hull = {std::min(hull.first, own.first), std::max(hull.last, own.last + bytes - 1)};
    }
    if (hull.last >= 0) footprint.pieces.push_back({hull, thread});
  }
  std::ranges::sort(footprint.pieces, {}, [](const Piece& piece) { return piece.bytes.first; });
  return footprint;
}

/// A volatile load counts as a write, and so does a fence for buffers or images.
Footprints::Set Footprints::of(Value value, Audience audience) {
  const Instruction& instruction = function_[value];
  const Op op = instruction.op;
  const bool reads = has(op, kLoad) || op == Op::LoadImage || op == Op::Sample;
  const bool is_shared_fence = op == Op::MemoryBarrier && instruction.immediate == kSharedMemory;
  if ((!reads && !has(op, kStore | kAtomic | kEffect)) || is_shared_fence ||
      op == Op::ControlBarrier || info(op).space == Space::Private ||
      instruction.has_flag(kReadOnly)) {
    return {};
  }
  const bool writes = !reads || instruction.has_flag(kVolatile);
  const Value address = info(op).space == Space::Shared ? function_.operand(value, 0) : Value{};
  const uint32_t bytes = address ? moved_bytes(function_, value) : 1;
  const LinearForm form =
      address ? linear_form(function_, ranges_, address) : LinearForm{.offset = kGlobalByte};
  const auto [entry, is_new] =
      indices_.try_emplace({form.base, form.offset, bytes, audience, writes}, kAnything);
  if (is_new && footprints_.size() < kCapacity) {
    entry->second = static_cast<uint32_t>(footprints_.size());
    footprints_.push_back(make(address, bytes, audience, writes));
  }
  return Set().set(entry->second);
}

/// A sweep over both lists by first byte. A piece overlaps an earlier one of another thread if the
/// furthest of those reaches it. Each list has one piece for a thread, so that is one of the two
/// that reach furthest.
bool Footprints::overlap(const Footprint& a, const Footprint& b) {
  const std::array lists{std::span(a.pieces), std::span(b.pieces)};
  std::array<size_t, 2> next{};
  constexpr Piece kNone{{0, -1}};
  std::array furthest{std::array{kNone, kNone}, std::array{kNone, kNone}};
  while (next[0] < lists[0].size() || next[1] < lists[1].size()) {
    const size_t side = next[0] == lists[0].size() ||
                        (next[1] < lists[1].size() &&
                         lists[1][next[1]].bytes.first < lists[0][next[0]].bytes.first);
    Piece piece = lists[side][next[side]++];
    for (const Piece& other : furthest[1 - side]) {
      if (other.thread != piece.thread && other.bytes.last >= piece.bytes.first) return true;
    }
    for (Piece& kept : furthest[side]) {
      if (piece.bytes.last > kept.bytes.last) std::swap(piece, kept);
    }
  }
  return false;
}

bool Footprints::conflict(const Set& a, const Set& b) {
  // Only writes need their conflicts, since every conflict involves one.
  for (size_t i = 0; i < footprints_.size(); ++i) {
    Footprint& write = footprints_[i];
    if (!write.writes || (!a[i] && !b[i])) continue;
    if (!write.conflicts) {
      write.conflicts.emplace();
      for (size_t j = 0; j < footprints_.size(); ++j)
        (*write.conflicts)[j] = overlap(write, footprints_[j]);
    }
    if ((a[i] && (*write.conflicts & b).any()) || (b[i] && (*write.conflicts & a).any()))
      return true;
  }
  return false;
}

}  // namespace genvk::ir
