// Estimates register pressure from live intervals, as a linear-scan allocator would see them.
//
// Each value is live over one interval of the list, from its definition to its last use. A value
// that a loop uses but does not define, or that feeds the back edge, stays live to the end of that
// loop. The pressure at a point is the sum of the sizes of the intervals that cover it.
//
// At SIMD16, a varying B32 takes 64 bytes and a uniform one takes 4. So ten of the first and eight
// of the second that are live together need 672 bytes, or 21 registers.

#include "gen_ir/analysis/register_demand.h"

#include <algorithm>

namespace genvk::ir {

namespace {

constexpr uint32_t kInstructionsPerBucket = 16;
/// reserve() refuses longer stretches, so that a pass that calls it often stays linear in time.
constexpr uint32_t kMaxReservedBuckets = 512;

/// The end of each value's live interval, indexed by Value::index. Positions count from 1.
std::vector<uint32_t> find_last_uses(const Function& function) {
  struct Loop {
    uint32_t begin;
    std::vector<Value> live_through;  // The values that are live until the loop ends.
  };
  std::vector<Loop> loops;
  std::vector<uint32_t> defined_at(function.value_bound());
  std::vector<uint32_t> last_use(function.value_bound());
  uint32_t position = 0;
  uint32_t join = 0;
  bool in_loop_header = false;
  for (const Value value : function) {
    const Op op = function[value].op;
    defined_at[value.index] = ++position;
    const auto operands = function.operands(value);
    if (op == Op::Phi && in_loop_header) loops.back().live_through.push_back(operands[1]);
    for (const Value operand : operands) {
      // A phi's operand dies at the marker before the phi, where the phi takes over its register.
      last_use[operand.index] = op == Op::Phi ? join : position;
      const auto loop =
          std::ranges::upper_bound(loops, defined_at[operand.index], {}, &Loop::begin);
      if (op != Op::Phi && loop != loops.end()) loop->live_through.push_back(operand);
    }
    if (op == Op::Phi) continue;
    join = position;
    in_loop_header = op == Op::Loop;
    if (op == Op::Loop) loops.push_back({position});
    if (op == Op::EndLoop) {
      for (const Value live : loops.back().live_through) last_use[live.index] = position;
      loops.pop_back();
    }
  }
  return last_use;
}

}  // namespace

RegisterDemand::RegisterDemand(const Function& function, uint32_t lanes)
    : function_(function),
      uniformity_(function),
      lanes_(lanes),
      buckets_(function.size() / kInstructionsPerBucket + 1) {
  const std::vector<uint32_t> last_use = find_last_uses(function);
  std::vector<uint32_t> bytes_freed_at(function.value_bound() + 1);
  uint32_t position = 0;
  uint32_t live = 0;
  for (const Value value : function) {
    live -= bytes_freed_at[++position];
    // A vector is not counted itself; its components are, from their Extracts on.
    if (last_use[value.index] > position && function[value].components == 1) {
      live += bytes_of(value);
      bytes_freed_at[last_use[value.index]] += bytes_of(value);
    }
    uint32_t& bucket = buckets_[position / kInstructionsPerBucket];
    bucket = std::max(bucket, live);
    peak_bytes_ = std::max(peak_bytes_, live);
  }
}

uint32_t RegisterDemand::bytes_of(Value value) const {
  const uint32_t size = size_in_bytes(function_.type(value));
  if (uniformity_.is_uniform(value)) return std::max(4U, size);
  // 16-bit values are packed. A byte takes a dword per lane, as messages and conversions need.
  return (size == 1 ? 4 : size) * lanes_;
}

std::pair<uint32_t, uint32_t> RegisterDemand::buckets_between(Value a, Value b) const {
  const auto [first, last] =
      std::minmax({uniformity_.structure().position(a), uniformity_.structure().position(b)});
  return {first / kInstructionsPerBucket, last / kInstructionsPerBucket + 1};
}

uint32_t RegisterDemand::registers_between(Value a, Value b) const {
  const auto [first, end] = buckets_between(a, b);
  return *std::max_element(buckets_.begin() + first, buckets_.begin() + end) / kRegisterBytes;
}

bool RegisterDemand::reserve(Value a, Value b, uint32_t bytes, uint32_t registers) {
  const auto [first, end] = buckets_between(a, b);
  if (end - first > kMaxReservedBuckets ||
      registers_between(a, b) + bytes / kRegisterBytes > registers) {
    return false;
  }
  for (uint32_t bucket = first; bucket < end; ++bucket) buckets_[bucket] += bytes;
  return true;
}

}  // namespace genvk::ir
