// Estimates register pressure from live intervals, as a linear-scan allocator would see them.
//
// Each value is live over one interval of the list, from its definition to its last use. A value
// that a loop uses but does not define, or that feeds the back edge, stays live to the end of that
// loop. The pressure at a point is the sum of the sizes of the intervals that cover it. A segment
// tree holds the pressures, so a pass can ask about a stretch and update it in logarithmic time.
//
// At SIMD16, a varying B32 takes 64 bytes and a uniform one takes 4. So ten of the first and eight
// of the second that are live together need 672 bytes, or 21 registers.

#include "gen_ir/analysis/register_demand.h"

#include <algorithm>
#include <bit>

namespace genvk::ir {

namespace {

/// The registers that each Saving leaves free: for the scheduler to start loads early, and for the
/// copies that legalizing adds.
constexpr uint32_t kSpareAfterArithmetic = 28;
constexpr uint32_t kSpareAfterMessage = 8;
/// Over this many instructions, a longer live range adds no spill even under high pressure, since
/// the values that make room for its neighbours are out of their registers anyway.
constexpr uint32_t kShortStretch = 24;
/// The pressure of an empty stretch. It is so low that anything fits.
constexpr int32_t kNoPressure = INT32_MIN / 2;

}  // namespace

[[gnu::flatten]] RegisterDemand::RegisterDemand(const Function& function, uint32_t lanes)
    : function_(function),
      uniformity_(function),
      lanes_(lanes != 0 ? lanes : 16),
      intervals_(function),
      leaves_(std::bit_ceil(function.size() + 2)),
      tree_(2 * size_t{leaves_}) {
  find_intervals();
  // The leaves first hold the changes of the pressure, and then their running sum.
  for (const Value value : function) {
    const Interval live = intervals_[value];
    // A vector is not counted itself; its Extracts are.
    if (live.end <= live.begin || function[value].components > 1) continue;
    const int32_t bytes = bytes_of(value);
    tree_[leaves_ + live.begin] += bytes;
    tree_[leaves_ + live.end] -= bytes;
  }
  for (uint32_t i = leaves_ + 1; i < 2 * leaves_; ++i) tree_[i] += tree_[i - 1];
  for (size_t node = leaves_ - 1; node > 0; --node) {
    tree_[node] = std::max(tree_[2 * node], tree_[2 * node + 1]);
    tree_[2 * node] -= tree_[node];
    tree_[2 * node + 1] -= tree_[node];
  }
}

[[gnu::flatten]] void RegisterDemand::find_intervals() {
  struct Loop {
    uint32_t begin;
    uint32_t end;
  };
  std::vector<Loop> loops;
  uint32_t join = 0;
  bool is_header = false;
  for (const Value value : function_) {
    const Op op = function_.op(value);
    const uint32_t here = position(value);
    const auto operands = function_.operands(value);
    // A component arrives with its vector.
    intervals_[value].begin = op == Op::Extract ? position(operands[0]) : here;
    if (op != Op::Phi) {
      join = here;
      is_header = op == Op::Loop;
    }
    const uint32_t innermost = loops.empty() ? 0 : loops.back().begin;
    for (size_t i = 0; i < operands.size(); ++i) {
      const uint32_t defined = position(operands[i]);
      if (defined == 0) continue;  // A literal takes no register.
      // A phi's operand dies at the marker before the phi, where the phi takes over its register.
      uint32_t use = is_header && i == 1 ? loops.back().end : join;
      if (defined < innermost) {
        const Loop& outermost = *std::ranges::upper_bound(loops, defined, {}, &Loop::begin);
        if (outermost.begin < use) use = outermost.end;
      }
      uint32_t& end = intervals_[operands[i]].end;
      end = std::max(end, use);
    }
    if (op == Op::Loop) loops.push_back({here, position(uniformity_.structure().partner(value))});
    if (op == Op::EndLoop) loops.pop_back();
  }
}

uint32_t RegisterDemand::peak_registers() const {
  return (tree_[1] + kRegisterBytes - 1) / kRegisterBytes;
}

int32_t RegisterDemand::bytes_of(Value value) const {
  const uint32_t size = size_in_bytes(function_.type(value));
  if (uniformity_.is_uniform(value)) return static_cast<int32_t>(std::max(4U, size));
  // 16-bit values are packed. A byte takes a dword per lane, as messages and conversions need.
  return static_cast<int32_t>((size == 1 ? 4 : size) * lanes_);
}

int32_t RegisterDemand::limit(Saving saving) const {
  const uint32_t spare = saving == Saving::Message ? kSpareAfterMessage : kSpareAfterArithmetic;
  return static_cast<int32_t>((kUsableRegisters - spare) * kRegisterBytes);
}

/// Climbs from both ends of the range, and takes in the siblings that lie between the two paths.
int32_t RegisterDemand::highest(Interval range) const {
  if (range.begin >= range.end) return kNoPressure;
  uint32_t left = leaves_ + range.begin;
  uint32_t right = leaves_ + range.end - 1;
  int32_t on_left = 0;
  int32_t on_right = 0;
  for (; left != 0; left /= 2, right /= 2) {
    on_left += tree_[left];
    on_right += tree_[right];
    if (left / 2 == right / 2) continue;
    if (left % 2 == 0) on_left = std::max(on_left, tree_[left + 1]);
    if (right % 2 == 1) on_right = std::max(on_right, tree_[right - 1]);
  }
  return std::max(on_left, on_right);
}

void RegisterDemand::add(Interval range, int32_t bytes) {
  if (range.begin >= range.end) return;
  size_t left = leaves_ + range.begin;
  size_t right = leaves_ + range.end - 1;
  tree_[left] += bytes;
  if (right != left) tree_[right] += bytes;
  for (; left != 1; left /= 2, right /= 2) {
    if (left / 2 != right / 2) {
      if (left % 2 == 0) tree_[left + 1] += bytes;
      if (right % 2 == 1) tree_[right - 1] += bytes;
    }
    // The greater entry of each pair of siblings moves up into their parent.
    for (const size_t parent : {left / 2, right / 2}) {
      const int32_t common = std::max(tree_[2 * parent], tree_[2 * parent + 1]);
      tree_[2 * parent] -= common;
      tree_[2 * parent + 1] -= common;
      tree_[parent] += common;
    }
  }
}

int32_t RegisterDemand::room(Value from, Value to, Saving saving) const {
  return limit(saving) - highest({position(from), position(to)});
}

bool RegisterDemand::reserve(Interval range, int32_t bytes, Saving saving) {
  if (range.end > range.begin + kShortStretch && highest(range) + bytes > limit(saving))
    return false;
  add(range, bytes);
  return true;
}

bool RegisterDemand::extend(Value value, Value reader, Saving saving) {
  const Structure& structure = uniformity_.structure();
  Value end = reader;
  for (Value loop = structure.loop_of(reader); loop && !structure.contains(loop, value);
       loop = structure.loop_of(loop)) {
    end = structure.partner(loop);
  }
  Interval& live = intervals_[value];
  if (!reserve({std::max(live.begin, live.end), position(end)}, bytes_of(value), saving))
    return false;
  live.end = std::max(live.end, position(end));
  return true;
}

int32_t RegisterDemand::room_to_keep(Value value, Value from, Value to, Saving saving) const {
  const Interval live = intervals_.get(value);
  return limit(saving) -
         std::max(highest({position(from), live.begin}), highest({live.end, position(to)}));
}

void RegisterDemand::keep(Value value, Value from, Value to) {
  Interval& live = intervals_[value];
  live.end = std::max(live.end, live.begin);
  if (function_[value].components == 1) {
    add({position(from), live.begin}, bytes_of(value));
    add({live.end, position(to)}, bytes_of(value));
  }
  live = {std::min(live.begin, position(from)), std::max(live.end, position(to))};
}

void RegisterDemand::shorten(Value value, Value end) {
  Interval& live = intervals_[value];
  const uint32_t new_end = std::max(live.begin, position(end));
  if (function_[value].components == 1) add({new_end, live.end}, -bytes_of(value));
  live.end = new_end;
}

}  // namespace genvk::ir
