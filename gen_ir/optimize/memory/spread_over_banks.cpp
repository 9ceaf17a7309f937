// Changes the layout of shared memory so that the lanes of a message fall into different banks.
//
// Shared memory has 16 banks of dwords, and a message takes as long as its busiest bank. A column
// of `float tile[32][32]` lies in one bank, and takes 16 times as long as a row. No program can see
// where its shared bytes lie, so any one-to-one map of addresses is right if every access obeys it.
// The accesses are split into regions whose ranges of addresses are disjoint, and each region gets
// the map that is cheapest in a plausible run of one thread:
//
// - Padding puts a gap after each row: a + (a - begin) / row * gap. It needs more memory, and the
//   linear form of each address must show its row.
// - A swizzle permutes each aligned 64 bytes by higher bits of the address: a ^ ((a >> n) & mask).
//
// The invariant is that the bytes of each access, a vector too, stay consecutive.

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <vector>

#include "gen_ir/analysis/cost.h"
#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/optimize/memory/port_time.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// A map must save this share of a region's time, since the estimate is of one thread.
constexpr float kMinSaving = 0.15F;
constexpr float kSwizzleInstructions = 4;
/// These bound the time: the addresses that are tried for a region, and the rows.
constexpr size_t kMaxPatterns = 16;
constexpr size_t kMaxRowSizes = 4;
constexpr uint32_t kMinRowBytes = 32;
/// Shared memory has at most 64 KiB.
constexpr uint32_t kAddressBits = 16;

constexpr uint32_t round_up(uint32_t bytes) { return (bytes + kPortBytes - 1) & -kPortBytes; }

struct Access {
  Value value;
  LinearForm form;
  uint32_t bytes;
  /// The half-open range of bytes that it may touch in bounds.
  uint32_t begin;
  uint32_t end;
  float frequency;
};

/// The addresses of one thread in some accesses that differ only by constants.
struct Pattern {
  std::span<const uint64_t> addresses;
  uint32_t bytes;
  bool only_reads;
  float frequency = 0;
};

/// Padding if `row` is set, a swizzle if `mask` is, and otherwise the identity.
struct Map {
  uint32_t row = 0;
  uint32_t gap = 0;
  uint32_t shift = 0;
  uint32_t mask = 0;
};

struct Region {
  std::span<const Access> accesses;
  uint32_t begin;
  uint32_t end;
  std::vector<Pattern> patterns;

  uint32_t apply(const Map& map, uint32_t address) const {
    if (map.row != 0) return address + (address - begin) / map.row * map.gap;
    return address ^ (address >> map.shift & map.mask);
  }
  /// It keeps the later regions in their banks.
  uint32_t growth(const Map& map) const { return round_up(apply(map, end - 1) + 1 - end); }
};

class BankSpreading {
 public:
  BankSpreading(Shader& shader, const Target& target, uint32_t max_bytes)
      : function_(shader.function),
        size_(shader.interface.shared_bytes),
        max_bytes_(max_bytes),
        lanes_(target.simd_width),
        ranges_(shader, target),
        values_(shader, target, Guess{}) {}

  /// Returns whether it has changed anything.
  bool run() {
    find_accesses();
    std::vector<std::pair<Region, Map>> choices;
    uint32_t size = round_up(size_);
    bool changes = false;
    for (std::span<const Access> rest = accesses_; !rest.empty();) {
      Region region = first_region(rest);
      rest = rest.subspan(region.accesses.size());
      const Map map = choose_map(region, max_bytes_ - std::min(max_bytes_, size));
      if (map.row != 0) size += region.growth(map);
      changes |= map.row != 0 || map.mask != 0;
      choices.emplace_back(std::move(region), map);
    }
    if (!changes) return false;
    uint32_t moved_by = 0;
    for (const auto& [region, map] : choices) {
      for (const Access& access : region.accesses) rewrite(access, region, map, moved_by);
      if (map.row != 0) moved_by += region.growth(map);
    }
    size_ = size;
    return true;
  }

 private:
  void find_accesses() {
    int depth = 0;
    for (Value value : function_) {
      const Op op = function_.op(value);
      ranges_.update(value);
      depth += static_cast<int>(op == Op::Loop) - (op == Op::EndLoop);
      if (info(op).space != Space::Shared) continue;
      const Value address = function_.operand(value, 0);
      const Range range = ranges_[address];
      const uint32_t bytes = moved_bytes(function_, value);
      accesses_.push_back({value, linear_form(function_, ranges_, address), bytes,
                           static_cast<uint32_t>(std::min<uint64_t>(range.min, size_ - 1)),
                           static_cast<uint32_t>(std::min<uint64_t>(range.max + bytes, size_)),
                           frequency_at(depth)});
    }
    std::ranges::stable_sort(accesses_, {}, &Access::begin);
  }

  /// Two regions share no aligned 64 bytes, so that a swizzle stays within its own.
  Region first_region(std::span<const Access> accesses) {
    Region region{.begin = accesses[0].begin & ~3U, .end = accesses[0].end};
    std::map<std::tuple<Terms, uint32_t, bool>, size_t> known;
    size_t count = 0;
    for (; count < accesses.size() && accesses[count].begin < round_up(region.end); ++count) {
      const Access& access = accesses[count];
      region.end = std::max(region.end, access.end);
      const bool only_reads = has(function_.op(access.value), kLoad);
      const auto [entry, is_new] =
          known.try_emplace({access.form.base, access.bytes, only_reads}, region.patterns.size());
      if (is_new) {
        const InvocationTable* table = values_.of(function_.operand(access.value, 0));
        region.patterns.push_back({{}, access.bytes, only_reads});
        if (table != nullptr) region.patterns.back().addresses = table->bits;
      }
      region.patterns[entry->second].frequency += access.frequency;
    }
    region.accesses = accesses.first(count);
    std::ranges::stable_sort(region.patterns, std::greater(), &Pattern::frequency);
    if (region.patterns.size() > kMaxPatterns) region.patterns.resize(kMaxPatterns, {});
    return region;
  }

  /// The cycles of the region's messages, and of the instructions that the map adds.
  float time_of(const Region& region, const Map& map) const {
    const float instruction = static_cast<float>(lanes_) / kAluLanes;
    float time = 0;
    std::vector<uint64_t> mapped;
    for (const Pattern& pattern : region.patterns) {
      mapped.assign(pattern.addresses.begin(), pattern.addresses.end());
      for (uint64_t& address : mapped) address = region.apply(map, static_cast<uint32_t>(address));
      const uint32_t cycles = shared_memory_cycles(mapped, pattern.bytes, pattern.only_reads);
      const float added = map.mask != 0 ? kSwizzleInstructions * instruction : 0;
      time += pattern.frequency * (static_cast<float>(std::max(cycles, 1U)) + added);
    }
    return time;
  }

  Map choose_map(const Region& region, uint32_t spare_bytes) const {
    Map best;
    float least = time_of(region, best) * (1 - kMinSaving);
    float floor = 0;
    for (const Pattern& pattern : region.patterns) {
      const size_t bytes = pattern.addresses.size() * std::max(pattern.bytes, 4U);
      floor += pattern.frequency * static_cast<float>(std::max<size_t>(bytes / kPortBytes, 1));
    }
    const auto consider = [&](const Map& map) {
      const float time = floor < least ? time_of(region, map) : least;
      if (time >= least) return;
      least = time;
      best = map;
    };
    if (floor >= least) return best;
    for (const uint32_t row : row_sizes(region)) {
      for (const uint32_t gap : {4, 8, 16}) {
        const Map padding{.row = row, .gap = gap};
        if (region.growth(padding) <= spare_bytes) consider(padding);
      }
    }
    const uint32_t mask = swizzle_mask(region);
    // The bits that choose the permutation must lie above those that it changes.
    for (uint32_t shift = 1; mask != 0 && (mask & -mask) << shift < region.end; ++shift) {
      if ((mask & -mask) << shift >= kPortBytes) consider({.shift = shift, .mask = mask});
    }
    return best;
  }

  /// The address bits below 64 that may change without tearing any access apart.
  uint32_t swizzle_mask(const Region& region) const {
    uint32_t unit = 4;
    for (const Access& access : region.accesses) {
      const uint32_t own_alignment = is_unaligned_load(function_[access.value])
                                         ? 1
                                         : size_in_bytes(moved_type(function_, access.value));
      const uint64_t bits =
          ranges_[function_.operand(access.value, 0)].bits & -uint64_t{own_alignment};
      while (unit < kPortBytes && (bits & (unit - 1)) + access.bytes > unit) unit *= 2;
    }
    return (kPortBytes - 1) & -unit;
  }

  /// The factors of the addresses' terms that can serve as the size of a row.
  std::vector<uint32_t> row_sizes(const Region& region) const {
    std::vector<uint32_t> tried;
    for (const Access& access : region.accesses) {
      for (const Terms::Term& term : access.form.base.all()) {
        if (term.factor >= kMinRowBytes && term.factor < region.end - region.begin &&
            term.factor % 4 == 0 && tried.size() < kMaxRowSizes &&
            std::ranges::count(tried, term.factor) == 0) {
          tried.push_back(static_cast<uint32_t>(term.factor));
        }
      }
    }
    std::erase_if(tried, [&](uint32_t row) {
      return std::ranges::any_of(region.accesses,
                                 [&](const Access& x) { return !first_row(x, region, row); });
    });
    return tried;
  }

  /// The row of an access is the sum of its terms that are multiples of `row`, divided by it, plus
  /// the number that this returns. That holds if the other terms keep the access within one row,
  /// and no term is so large that the sum may wrap.
  std::optional<int64_t> first_row(const Access& access, const Region& region, int64_t row) const {
    int64_t low = access.form.offset - region.begin;
    int64_t high = low + access.bytes - 1;
    for (const Terms::Term& term : access.form.base.all()) {
      const Range range = ranges_[Value{term.value}];
      if (term.is_product() || (range.max >> term.shift()) >> kAddressBits != 0)
        return std::nullopt;
      const int64_t factor = static_cast<int32_t>(term.factor);
      const int64_t least = static_cast<int64_t>(range.min >> term.shift()) * factor;
      const int64_t most = static_cast<int64_t>(range.max >> term.shift()) * factor;
      if (std::abs(most) >> (kAddressBits + 8) != 0) return std::nullopt;
      if (factor % row == 0) continue;
      low += std::min(least, most);
      high += std::max(least, most);
    }
    const auto row_of = [&](int64_t x) { return (x >= 0 ? x : x - row + 1) / row; };
    return row_of(low) == row_of(high) ? std::optional(row_of(low)) : std::nullopt;
  }

  void rewrite(const Access& access, const Region& region, const Map& map, uint32_t moved_by) {
    b_.stand_in_for(access.value);
    Value address = function_.operand(access.value, 0);
    if (map.mask != 0) address = swizzled(address, region, map);
    if (map.row != 0) {
      for (const Terms::Term& term : access.form.base.all()) {
        const int64_t factor = static_cast<int32_t>(term.factor);
        if (factor % map.row != 0) continue;
        const Value index = b_(Op::UShr, b_.resize(Type::B32, {term.value}), b_.u32(term.shift()));
        const auto gaps = static_cast<uint32_t>(factor / map.row * map.gap);
        address = b_(Op::IAdd, address, b_(Op::IMul, index, b_.u32(gaps)));
      }
      moved_by += static_cast<uint32_t>(*first_row(access, region, map.row) * map.gap);
    }
    function_.set_operand(access.value, 0, add_constant(b_, address, moved_by));
  }

  /// A swizzle is linear in the bits, and ignores those above its own. So addresses that add
  /// different constants to one base share most of the work.
  Value swizzled(Value address, const Region& region, const Map& map) {
    const WithConstant sum = match_with_constant(function_, address, Op::IAdd);
    Value base = sum ? sum.x : address;
    const auto constant = static_cast<uint32_t>(sum.constant);
    const uint32_t low = constant & ((kPortBytes << map.shift) - 1);
    const uint32_t disjoint = (ranges_[base].bits & low) == 0 ? low : 0;
    base = b_(Op::IAdd, base, b_.u32(low - disjoint));
    const Value flips = b_(Op::And, b_(Op::UShr, base, b_.u32(map.shift)), b_.u32(map.mask));
    const Value moved = b_(Op::Xor, b_(Op::Xor, base, flips), b_.u32(region.apply(map, disjoint)));
    return b_(Op::IAdd, moved, b_.u32(constant - low));
  }

  Function& function_;
  uint32_t& size_;
  const uint32_t max_bytes_;
  const uint32_t lanes_;
  Ranges ranges_;
  InvocationValues values_;
  Builder b_{function_};
  /// Sorted by `begin`.
  std::vector<Access> accesses_;
};

}  // namespace

void spread_over_banks(Shader& shader, const Target& target, uint32_t max_bytes) {
  if (shader.interface.shared_bytes == 0 || !BankSpreading(shader, target, max_bytes).run()) return;
  simplify(shader, target);
  share_addresses(shader, target);
  remove_dead_code(shader, target);
}

}  // namespace genvk::ir
