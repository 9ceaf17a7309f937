// The model of register pressure on the Gen IR. Every pass that lengthens a live range asks it
// first, and so does the choice of the SIMD width.
#pragma once

#include <cstdint>
#include <vector>

#include "abi/registers.h"
#include "gen_ir/analysis/uniformity.h"

namespace genvk::ir {

/// What a longer live range saves. The greater the saving, the higher the pressure may rise for it.
enum class Saving : uint8_t {
  /// An instruction or two. That is worth less than the registers in which loads can overlap.
  Arithmetic,
  /// A message, the wait for one, or a slow instruction. Only a spill costs more.
  Message,
};

/// The bytes that live values occupy at each point of the instruction list. A stretch `from, to`
/// is what lies between those two instructions, which must be older than the model.
class RegisterDemand {
 public:
  static constexpr uint32_t kRegisterBytes = 32;
  /// The registers that are left for values, beside the thread's payload and a message's.
  static constexpr uint32_t kUsableRegisters = abi::kPressureBudget - 6;

  /// With 0 `lanes`, before the width is chosen, it assumes 16.
  RegisterDemand(const Function& function, uint32_t lanes);

  uint32_t peak_registers() const;
  /// The register bytes that one component of `value` occupies.
  int32_t bytes_of(Value value) const;
  /// How many more bytes may be live in a stretch. It is negative if too many are already.
  int32_t room(Value from, Value to, Saving saving) const;
  /// Records `bytes` more as live in a stretch, if they fit, and returns whether they do. In a
  /// short stretch they always fit.
  bool reserve(Value from, Value to, int32_t bytes, Saving saving) {
    return reserve({position(from), position(to)}, bytes, saving);
  }
  /// Likewise, for making `value` live until a new reader at `reader`.
  bool extend(Value value, Value reader, Saving saving);

  /// Like room(), but only for the part of the stretch in which `value` is not live yet.
  int32_t room_to_keep(Value value, Value from, Value to, Saving saving) const;
  /// Records that `value` is live throughout a stretch.
  void keep(Value value, Value from, Value to);
  /// Whether the live range of `value` ends at `end`, and whether it ends later.
  bool dies_at(Value value, Value end) const { return intervals_.get(value).end == position(end); }
  bool outlives(Value value, Value end) const { return intervals_.get(value).end > position(end); }
  /// Records that `value` now dies at `end`, which is earlier than before.
  void shorten(Value value, Value end);

  const Uniformity& uniformity() const { return uniformity_; }

 private:
  /// A half-open range of positions.
  struct Interval {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  uint32_t position(Value value) const { return uniformity_.structure().position(value); }
  void find_intervals();
  int32_t limit(Saving saving) const;
  int32_t highest(Interval range) const;
  void add(Interval range, int32_t bytes);
  bool reserve(Interval range, int32_t bytes, Saving saving);

  const Function& function_;
  const Uniformity uniformity_;
  uint32_t lanes_;
  ValueMap<Interval> intervals_;
  /// A segment tree over the positions, whose leaves start at `leaves_`. The highest pressure under
  /// a node is the sum of its entry and those of its ancestors, so the root holds the peak.
  uint32_t leaves_;
  std::vector<int32_t> tree_;
};

}  // namespace genvk::ir
