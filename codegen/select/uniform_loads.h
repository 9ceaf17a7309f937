// The plan that merges neighbouring uniform loads. uniform_loads.cpp describes the method.
#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/analysis/uniformity.h"

namespace genvk::codegen {

/// A range of consecutive dwords that uniform loads read, and that one message fetches.
struct Gather {
  static constexpr int64_t kMaxBytes = 64;

  /// The value to which the loads add constant offsets, or no value if their addresses are
  /// constants.
  ir::Value base;
  /// The range in bytes from `base`, excluding `end`.
  int64_t begin = 0;
  int64_t end = 0;
};

/// Groups the uniform loads of each block into gathers, as far as nothing between them may write
/// their memory.
class GatherPlan {
 public:
  GatherPlan(const ir::Function& function, const ir::Uniformity& uniformity);

  /// Where a load finds its data.
  struct Slot {
    /// An index in gathers(), or 0 for a load that gets a message of its own.
    uint32_t gather = 0;
    /// In bytes from the gather's base.
    int32_t offset = 0;
  };
  Slot slot_of(ir::Value load) const;
  const std::vector<Gather>& gathers() const { return gathers_; }

 private:
  /// A gather that later loads may still join.
  struct Open {
    ir::Value first_load;
    uint32_t gather = 0;
  };

  void add(ir::Value load);

  const ir::Function& function_;
  std::vector<Gather> gathers_{Gather{}};
  ir::ValueMap<Slot> slots_;
  std::vector<Open> open_;
};

}  // namespace genvk::codegen
