// The register pressure during list scheduling.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codegen/registers/intervals.h"

namespace genvk::codegen {

/// The live bytes at each position of a block's original order, kept up to date as later
/// instructions are issued ahead of it. A "node" is an instruction's original position.
class PressureTracker {
 public:
  PressureTracker(const Program& program, const Intervals& intervals)
      : program_(program), intervals_(intervals), accesses_left_(intervals.vregs.count()) {}

  void enter_block(uint32_t begin, uint32_t end);
  /// The oldest position that has not been issued moves on to `position`.
  void advance(uint32_t position) {
    while (oldest_ < position) live_at_oldest_ += nodes_[++oldest_ - begin_].change;
  }

  /// Walks from the oldest position towards later ones, and remembers the highest pressure.
  class Scan {
   public:
    explicit Scan(const PressureTracker& tracker)
        : tracker_(tracker), position_(tracker.oldest_), live_(tracker.live_at_oldest_) {}

    /// The highest pressure from the oldest position to before `node`. Nodes must not decrease.
    int32_t highest_before(uint32_t node) {
      while (position_ < node) {
        highest_ = std::max(highest_, live_);
        live_ += tracker_.nodes_[++position_ - tracker_.begin_].change;
      }
      return highest_;
    }

   private:
    const PressureTracker& tracker_;
    uint32_t position_;
    int32_t live_;
    int32_t highest_ = 0;
  };

  /// The bytes whose life the node begins.
  int32_t bytes_taken_by(uint32_t node) const { return nodes_[node - begin_].taken; }
  /// The bytes of which the node is the last remaining access.
  int32_t bytes_freed_by(uint32_t node) const;

  /// Records that `node` runs now. Its result is then live at the positions that it overtook, and
  /// what it frees is not.
  void issue(uint32_t node);

 private:
  /// A vreg that an instruction accesses, and that dies in the block.
  struct Mortal {
    uint32_t vreg;
    int32_t bytes;
  };
  struct Node {
    /// The pressure here, less that at the position before.
    int32_t change = 0;
    int32_t taken = 0;
    /// Its entries in `mortals_` end where the next node's begin.
    uint32_t first_mortal = 0;
  };

  int32_t bytes_spilled_anyway(uint32_t begin, uint32_t end) const;
  /// Adds `bytes` at each position from the oldest to before `end`.
  void add_before(uint32_t end, int32_t bytes) {
    if (end <= oldest_) return;
    live_at_oldest_ += bytes;
    nodes_[end - begin_].change -= bytes;
  }

  const Program& program_;
  const Intervals& intervals_;
  /// One for each instruction of the block, and one more.
  std::vector<Node> nodes_;
  std::vector<Mortal> mortals_;
  /// For each vreg that dies in the block, its accesses that have not been issued.
  std::vector<uint32_t> accesses_left_;
  uint32_t begin_ = 0;
  uint32_t oldest_ = 0;
  int32_t live_at_oldest_ = 0;
};

}  // namespace genvk::codegen
