#pragma once

#include <span>
#include <vector>

#include "gen_ir/builder.h"
#include "gen_ir/shader.h"
#include "spirv_frontend/tree.h"

namespace genvk::spirv {

/// Turns jumps between labels into the IR's nested If and Loop, as the blocks are translated.
///
/// A region is an arm of an If, the body of a Loop, or the whole function. A jump emits nothing:
/// it records that the lanes at the end of its region wait for the label. Once every jump to a
/// label is known, the label's code goes at the end of the smallest region that holds them all, so
/// lanes meet again as early as they can, and no code is copied. Only if that region also holds
/// lanes that wait for another label does the code need a guard, on a flag that its jumps set.
///
/// The code after `if (c) return;` lies in the other arm, so a flat run of early exits would nest
/// ever deeper. When such a run grows long, its next label goes back to the region in which the run
/// began, under a guard.
///
/// The caller must arrive at labels in topological order, with each loop's labels together.
class Structurizer {
 public:
  using Label = uint32_t;
  using Region = Tree::Node;

  /// A place in the code, to come back to.
  struct Point {
    Region region = Tree::kRoot;
    /// The instruction before it, if any.
    ir::Value after;
  };

  /// What enter_function() hands to leave_function().
  struct Call {
    Label exit = 0;
    Region region = Tree::kRoot;
    Region floor = Tree::kRoot;
  };

  Structurizer(ir::Shader& shader, ir::Builder& builder);

  /// A label that lies `loops` loops deeper than the current place.
  Label add_label(uint32_t loops);

  /// Says that the label follows the construct that is about to begin, at the same level of source.
  void set_sequel(Label label) { labels_[label].header = current_; }

  /// Starts the label's code, or returns false when nothing jumps there. Code at a merge also
  /// leaves the arms whose other lanes have all left the loop.
  bool arrive(Label label, bool is_merge);

  // Each of these ends the current code.
  void jump(Label target);
  void branch(ir::Value condition, Label if_true, Label if_false);
  /// Says that no lane gets here.
  void stop() { stop_waiting(current_); }

  /// One case of a switch, whose conditions exclude each other. stop() follows the last.
  void jump_if(ir::Value condition, Label target);
  /// Keeps the current region's lanes waiting for a later case, which begins with resume().
  Region suspend();
  void resume(Region region);

  /// Returns the label that a back edge jumps to.
  Label open_loop(ir::UnrollHint hint);
  void close_loop();

  Call enter_function();
  /// Gathers the lanes that jumped to the call's exit.
  void leave_function(const Call& call);

  Region region() const { return current_; }
  Point here() const;
  ir::Builder builder_at(Point point) const;
  /// Whether what is made in `definition` can be used, later, in `use`.
  bool dominates(Region definition, Region use) const { return tree_.encloses(definition, use); }
  /// The innermost Loop around the region, if any.
  ir::Value loop_around(Region region) const { return regions_[region].loop; }

 private:
  static constexpr uint32_t kNone = ~0U;

  /// Consecutive constructs with early exits, each of which left its sequel a level deeper.
  struct Run {
    Region start = Tree::kRoot;
    uint32_t length = 0;
  };

  struct RegionInfo {
    /// The markers round it. The whole function has none.
    ir::Value start;
    ir::Value end;
    /// Its own jumps and current code, and each of its children that has any.
    uint32_t waiting = 0;
    /// Some lanes no longer wait in it, but pass its end on the way to code that is placed already.
    bool is_crossed = false;
    ir::Value loop;
    /// The branches and loops around it in the source. An else-if and a sequel add none.
    uint32_t nesting = 0;
    /// The run that led to it.
    Run run;
  };

  struct Jump {
    Label target = 0;
    Region region = Tree::kRoot;
    /// The BreakIf, for a jump that left a loop.
    ir::Value break_if;
    /// The jump before it with the same target.
    uint32_t previous = kNone;
  };

  struct LabelInfo {
    uint32_t loops = 0;
    uint32_t last_jump = kNone;
    bool is_passed = false;
    /// For a sequel, the region in which its construct began.
    Region header = kNone;
  };

  struct Loop {
    Region body = Tree::kRoot;
    Region outer_floor = Tree::kRoot;
    Label back_edge = 0;
    uint32_t first_exit = 0;
  };

  void place(Region region, std::span<const Jump> jumps, bool is_merge);
  void place_sequel(Region header, Region region, std::span<const Jump> jumps, bool is_merge);
  Region add_region(ir::Value start, ir::Value end);
  std::pair<Region, Region> add_if(ir::Value condition);
  void move_to(Region region);
  void start_waiting(Region region);
  void stop_waiting(Region region);
  bool has_other_lanes(Region region) const;
  bool leaves_loop(Label target) const { return labels_[target].loops < loops_.size(); }
  void add_jump(Jump jump);
  void add_break(ir::Value condition, Label target);
  void jump_from(Region region, Label target);
  std::span<const Jump> take_jumps(Label label);
  ir::Value has_taken(std::span<const Jump> jumps);

  ir::Shader& shader_;
  ir::Builder& builder_;
  Tree tree_;
  std::vector<RegionInfo> regions_;
  std::vector<LabelInfo> labels_;
  std::vector<Jump> jumps_;
  std::vector<Jump> taken_;
  std::vector<Loop> loops_;
  /// The jumps out of the open loops.
  std::vector<Jump> exits_;
  Region current_ = Tree::kRoot;
  /// The innermost loop's body or the innermost call's region. Code never moves out of it.
  Region floor_ = Tree::kRoot;
};

}  // namespace genvk::spirv
