// Turns branches between blocks into the IR's nested If and Loop, in one pass, copying no code.
//
// A region is an arm of an If, the body of a Loop, or the whole function; regions form a tree. Code
// is only ever appended to the end of a region. A conditional branch emits an If with two empty
// arms. A jump emits nothing: it records that the lanes which reach the end of its region are
// pending for a label. When the label's block begins, all jumps to it are known, and its code goes
// at the end of the smallest region that encloses them all. So lanes reconverge as early as they
// can.
//
// Invariant: a block's code is run by exactly the lanes that jumped to its label. If other lanes
// also pass the end of the chosen region, the block is guarded by an If on a flag that its jumps
// set:
//
//   if (c) return;        If c                 if (c) {              flag = false
//   B;                    Else                   if (d) return;      If c
//                           B                  }                       If d Else flag = true EndIf
//                         EndIf                B;                    Else flag = true EndIf
//                                                                    If flag B Else EndIf
//
// A jump out of a loop is a BreakIf. When the loop closes, each such exit becomes a jump from the
// region around the loop, or another BreakIf if its target is outside the next loop too.
//
// As the left example shows, each early exit puts the code after it one level deeper. After 16 of
// them in a row, the next block goes back to the level of the first, under a guard.
//
// The caller must begin blocks in topological order, with the blocks of each loop contiguous.
#pragma once

#include <span>
#include <vector>

#include "gen_ir/core/builder.h"
#include "gen_ir/core/shader.h"
#include "spirv_frontend/flow/tree.h"

namespace genvk::spirv {

class Structurizer {
 public:
  using Label = uint32_t;
  using Region = Tree::Node;

  /// A position in the IR, at which code can be inserted later.
  struct Point {
    Region region = Tree::kRoot;
    /// The instruction before the position. Null means the start of the function.
    ir::Value after;
  };

  /// An inlined call in progress.
  struct Call {
    /// The label that the callee's returns jump to.
    Label exit = 0;
    Region region = Tree::kRoot;
    /// The value of `scope_` to restore afterwards.
    Region outer_scope = Tree::kRoot;
  };

  Structurizer(ir::Shader& shader, ir::Builder& builder);

  /// Creates a label that lies `loop_depth` loops deeper than the current code.
  Label add_label(uint32_t loop_depth);

  /// Marks the label as the code that, in the source, follows the construct which is about to
  /// begin. That is how chains of early exits are told from true nesting.
  void set_continuation(Label label) { labels_[label].construct = current_; }

  /// Moves the builder to where the label's code goes. Returns false if nothing jumps to the label.
  /// A merge block is also moved out of each If whose other arm no lane gets through.
  bool begin_block(Label label, bool is_merge);

  // Each of the next three ends the current block.
  void jump(Label target);
  void branch(ir::Value condition, Label if_true, Label if_false);
  /// Ends the block with no successor.
  void stop() { remove_pending(current_); }

  /// Adds one case of a switch. The cases' conditions must exclude each other, and stop() or jump()
  /// must follow the last.
  void jump_if(ir::Value condition, Label target);
  /// Keeps the current region's lanes pending, so that a case can be added later: by resume(),
  /// jump_if() and stop().
  Region suspend();
  void resume(Region region);

  /// Begins a loop with the current block as its header. Returns the label for back edges.
  Label open_loop(ir::UnrollHint hint);
  void close_loop();

  /// Begins an inlined call. None of its code is placed outside the current region.
  Call enter_function();
  /// Continues after the call, with all the lanes that returned.
  void leave_function(const Call& call);

  Region region() const { return current_; }
  Point here() const;
  ir::Builder builder_at(Point point) const;
  /// Whether a value defined in one region is available to later code in another.
  bool dominates(Region definition, Region use) const { return tree_.encloses(definition, use); }
  /// The innermost Loop instruction around the region, or null.
  ir::Value loop_around(Region region) const { return regions_[region].loop; }

 private:
  static constexpr uint32_t kNone = ~0U;

  /// Consecutive constructs with early exits, each of which put its continuation deeper. `start` is
  /// the region of the first.
  struct ExitChain {
    Region start = Tree::kRoot;
    uint32_t length = 0;
  };

  struct RegionInfo {
    /// The markers that open and close the region. The whole function has none.
    ir::Value start;
    ir::Value end;
    /// How many groups of lanes will reach the region's end with code still to be placed: one for
    /// each of its jumps, one if it holds the current block, and one for each child with any.
    uint32_t pending = 0;
    /// Whether lanes pass the region's end on their way to a guarded block that is already placed
    /// further out. They are no longer pending, but must skip whatever is appended here.
    bool has_bypass = false;
    /// The innermost Loop instruction around the region.
    ir::Value loop;
    /// The depth in the source, for limit::kNesting. Else arms and continuations add nothing.
    uint32_t nesting = 0;
    /// The chain that ends in this region, if a continuation was placed here.
    ExitChain chain;
  };

  struct Jump {
    Label target = 0;
    Region region = Tree::kRoot;
    /// The BreakIf, if the jump left a loop.
    ir::Value break_if;
    /// The index in `jumps_` of the previous jump to the same label.
    uint32_t previous = kNone;
  };

  struct LabelInfo {
    uint32_t loop_depth = 0;
    /// The head of the label's list in `jumps_`.
    uint32_t last_jump = kNone;
    /// Whether the label's block has begun, after which a jump to it is an error.
    bool is_placed = false;
    /// For a continuation, the region in which the construct before it began.
    Region construct = kNone;
  };

  struct Loop {
    Region body = Tree::kRoot;
    Region outer_scope = Tree::kRoot;
    Label back_edge = 0;
    /// Where this loop's entries begin in `exits_`.
    uint32_t first_exit = 0;
  };

  void place_block(Region region, std::span<const Jump> jumps, bool is_merge);
  void place_continuation(Region construct, Region region, std::span<const Jump> jumps,
                          bool is_merge);
  Region add_region(ir::Value start, ir::Value end);
  std::pair<Region, Region> add_if(ir::Value condition);
  void move_to(Region region);
  void add_pending(Region region);
  void remove_pending(Region region);
  bool has_other_lanes(Region region) const;
  bool leaves_loop(Label target) const { return labels_[target].loop_depth < loops_.size(); }
  void add_jump(Jump jump);
  void add_break(ir::Value condition, Label target);
  void jump_from(Region region, Label target);
  std::span<const Jump> take_jumps(Label label);
  ir::Value taken_flag(std::span<const Jump> jumps);

  ir::Shader& shader_;
  ir::Builder& builder_;
  Tree tree_;
  std::vector<RegionInfo> regions_;
  std::vector<LabelInfo> labels_;
  std::vector<Jump> jumps_;
  /// The storage for what take_jumps() returns.
  std::vector<Jump> taken_;
  /// The open loops, outermost first.
  std::vector<Loop> loops_;
  /// The jumps out of the open loop_depth.
  std::vector<Jump> exits_;
  Region current_ = Tree::kRoot;
  /// The innermost loop's body or the innermost call's region. No block is placed outside it.
  Region scope_ = Tree::kRoot;
};

}  // namespace genvk::spirv
