// A throughput model of one subslice, for the passes that trade one unit's work for another's.
//
// Its EUs, its data port and its sampler work in parallel for many threads, so the busiest of them
// sets the pace. The port's time depends on the addresses of a message's lanes, and those come from
// a plausible run of one thread (invocation_values.h). For example, 16 lanes that read consecutive
// words make 8 requests as a byte scattered message, and 1 as a read of their dwords.

#include "gen_ir/optimize/memory/port_time.h"

#include <algorithm>
#include <array>

#include "gen_ir/analysis/cost.h"
#include "gen_ir/core/alignment.h"
#include "gen_ir/core/edits.h"

namespace genvk::ir {

namespace {

constexpr uint32_t kBanks = kPortBytes / 4;
/// The link moves a line a cycle, as each port does, and most GPUs have about this many ports.
constexpr float kSubslicesPerLink = 3;
/// Most arguments that reach an address are sizes and pitches, and most of those are large.
constexpr uint64_t kTypicalArgument = 1024;

/// The different aligned units of 2^`shift` bytes that the lanes of one message touch.
class Units {
 public:
  Units(std::span<const uint64_t> addresses, uint32_t bytes, uint32_t shift, bool merges = true) {
    for (const uint64_t address : addresses) {
      const uint64_t count = ((address & ((1 << shift) - 1)) + bytes - 1) >> shift;
      for (uint64_t i = 0; i <= count; ++i) units_[size_++] = (address >> shift) + i;
    }
    if (!merges) return;
    std::sort(units_.begin(), units_.begin() + size_);
    size_ = std::unique(units_.begin(), units_.begin() + size_) - units_.begin();
  }
  std::span<const uint64_t> all() const { return std::span(units_).first(size_); }

 private:
  /// A lane moves at most four dwords, which may straddle five.
  std::array<uint64_t, size_t{5} * kMaxSimdWidth> units_;
  size_t size_ = 0;
};

/// Each lane's element takes at least a dword of the registers, which also cross the port.
uint32_t transfer_cycles(size_t lanes, uint32_t bytes) {
  return static_cast<uint32_t>((lanes * std::max(bytes, 4U) + kPortBytes - 1) / kPortBytes);
}

/// The units overlap imperfectly, so the time is a norm of theirs rather than their maximum. Only
/// its order matters, so this is its cube. A port that waits for the link gains nothing from less
/// work.
float norm(const UnitTimes& times) {
  const auto cube = [](float x) { return x * x * x; };
  return cube(std::max(times.port, times.link)) + cube(times.alu) + cube(times.sampler);
}

UnitTimes operator+(const UnitTimes& a, const UnitTimes& b) {
  return {a.port + b.port, a.alu + b.alu, a.sampler + b.sampler, a.link + b.link};
}

}  // namespace

uint32_t moved_bytes(const Function& function, Value access) {
  const Op op = function.op(access);
  const size_t count = has(op, kStore) ? function.operands(access).size() - address_operand(op) - 1
                                       : function[access].components;
  return static_cast<uint32_t>(count) * size_in_bytes(moved_type(function, access));
}

uint32_t shared_memory_cycles(std::span<const uint64_t> addresses, uint32_t bytes,
                              bool only_reads) {
  uint32_t cycles = 0;
  // A message has at most 16 lanes.
  for (size_t first = 0; first < addresses.size(); first += 16) {
    const auto lanes = addresses.subspan(first, std::min<size_t>(16, addresses.size() - first));
    const Units dwords(lanes, bytes, 2, only_reads);
    std::array<uint32_t, kBanks> depths{};
    for (const uint64_t dword : dwords.all()) ++depths[dword % kBanks];
    cycles += std::max(std::ranges::max(depths), transfer_cycles(lanes.size(), bytes));
  }
  return cycles;
}

PortBalance::PortBalance(const Shader& shader, const Target& target,
                         std::span<const Value> accesses)
    : function_(shader.function),
      lanes_(static_cast<float>(target.simd_width)),
      values_(shader, target, {.uniform = kTypicalArgument, .invents_data = true}) {
  const Structure& structure = uniformity_.structure();
  ValueMap<uint8_t> is_wanted(function_);
  for (Value access : accesses) {
    if (!uniformity_.is_uniform(access)) is_wanted[structure.loop_of(access)] = 1;
  }
  for (Value value : function_) {
    const Value loop = structure.loop_of(value);
    if (is_wanted[loop] != 0) times_[loop] = times_[loop] + time_of(value);
  }
}

UnitTimes PortBalance::time_of(Value value) {
  const Op op = function_.op(value);
  if (op == Op::Phi) return {};
  // A scalar instruction takes as long as one of eight lanes.
  const float lanes = uniformity_.is_uniform(value) ? kMinSimdWidth : lanes_;
  if (!has(op, kLoad | kStore | kAtomic))
    return {.alu = static_cast<float>(cost(function_, value)) * lanes / kAluLanes};
  const bool leaves = has(op, kStore) && info(op).space == Space::Buffer;
  const float lines =
      leaves ? lanes * static_cast<float>(moved_bytes(function_, value)) / kPortBytes : 0;
  return {.port = cycles(value), .link = lines * kSubslicesPerLink};
}

std::span<const uint64_t> PortBalance::addresses_of(Value access) {
  const InvocationTable* table =
      values_.of(function_.operand(access, address_operand(function_.op(access))));
  return table != nullptr ? std::span(table->bits) : std::span<const uint64_t>();
}

float PortBalance::aligned_cycles(Value access) {
  const Op op = function_.op(access);
  if (uniformity_.is_uniform(access)) return 1;
  const Value address = function_.operand(access, address_operand(op));
  const WithConstant sum = match_with_constant(function_, address, Op::IAdd);
  // A constant moves all lanes to other banks alike.
  const uint64_t phase = info(op).space == Space::Buffer ? sum.constant % kPortBytes : 0;
  const auto [entry, is_new] = known_cycles_.try_emplace(
      {(sum ? sum.x : address).index, phase, moved_bytes(function_, access), op});
  if (is_new) entry->second = measure_aligned(access);
  return entry->second;
}

/// Lanes whose addresses are unknown, or all lie far apart, which is often only by a guess, are
/// taken to share each cache line in pairs.
float PortBalance::measure_aligned(Value access) {
  const uint32_t bytes = moved_bytes(function_, access);
  const auto least = static_cast<float>(transfer_cycles(values_.lanes(), bytes));
  const Space space = info(function_.op(access)).space;
  if (space == Space::Private) return least;
  const std::span<const uint64_t> addresses = addresses_of(access);
  if (space == Space::Shared) {
    if (addresses.size() <= 1) return least;
    return static_cast<float>(
        shared_memory_cycles(addresses, bytes, has(function_.op(access), kLoad)));
  }
  const auto lines = static_cast<float>(Units(addresses, bytes, 6).all().size());
  return std::max(least, addresses.empty() || lines >= lanes_ ? lanes_ / 2 : lines);
}

/// Only accesses of whole dwords are coalesced by cache line. Beignet's optimization guide warns
/// that those of bytes and words are much slower, except in shared memory.
float PortBalance::cycles(Value access) {
  const bool is_byte_scattered =
      is_sub_dword(moved_type(function_, access)) || is_unaligned_load(function_[access]);
  if (!is_byte_scattered || info(function_.op(access)).space != Space::Buffer ||
      uniformity_.is_uniform(access)) {
    return aligned_cycles(access);
  }
  const std::span<const uint64_t> addresses = addresses_of(access);
  return addresses.empty() ? lanes_ : static_cast<float>(Units(addresses, 1, 2).all().size());
}

bool PortBalance::pays(Value access, const UnitTimes& change) const {
  return norm(around(access) + change) < norm(around(access));
}

bool PortBalance::trade(Value access, const UnitTimes& change) {
  if (!pays(access, change)) return false;
  UnitTimes& times = times_[uniformity_.structure().loop_of(access)];
  times = times + change;
  return true;
}

}  // namespace genvk::ir
