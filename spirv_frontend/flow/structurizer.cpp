// Places blocks in the IR's nested If and Loop. structurizer.h has the method and an example.
//
// In short: regions (arms, loop bodies and the function) form a tree. A jump only marks the lanes
// at the end of its region as pending for a label. The label's block is appended to the common
// ancestor of its jumps' regions, inside an If on a flag if other lanes get there too. Each region
// counts the groups of lanes that are pending in it, so that test takes constant time.

#include "spirv_frontend/flow/structurizer.h"

#include <algorithm>

#include "spirv_frontend/grammar/limits.h"
#include "spirv_frontend/module/instruction.h"
#include "support/invariant.h"

namespace genvk::spirv {

using ir::Op;
using ir::Value;

namespace {

/// The number of early exits in a row after which the code returns to the level of the first. Each
/// level costs a phi for every value that changes inside it; going back costs a flag and a test.
constexpr uint32_t kMaxChainLength = 16;

}  // namespace

Structurizer::Structurizer(ir::Shader& shader, ir::Builder& builder)
    : shader_(shader), builder_(builder), regions_{{.pending = 1}} {}

Structurizer::Label Structurizer::add_label(uint32_t loop_depth) {
  labels_.push_back({.loop_depth = static_cast<uint32_t>(loops_.size()) + loop_depth});
  return labels_.size() - 1;
}

bool Structurizer::begin_block(Label label, bool is_merge) {
  const std::span<const Jump> jumps = take_jumps(label);
  if (jumps.empty()) return false;

  Region region = jumps[0].region;
  for (const Jump& jump : jumps) region = tree_.common_ancestor(region, jump.region);
  require(labels_[label].loop_depth == loops_.size() && tree_.encloses(scope_, region),
          "a branch enters a loop other than by its header");
  const Region construct = labels_[label].construct;
  if (construct != kNone && tree_.encloses(scope_, construct) &&
      tree_.encloses(construct, region)) {
    place_continuation(construct, region, jumps, is_merge);
  } else {
    place_block(region, jumps, is_merge);
  }
  return true;
}

/// Places the block that follows a construct in the source. `construct` is the region in which the
/// construct began, and `region` is the common ancestor of the jumps. If the block lands deeper
/// than the construct, it extends a chain of early exits, which is cut when it grows too long.
void Structurizer::place_continuation(Region construct, Region region, std::span<const Jump> jumps,
                                      bool is_merge) {
  ExitChain chain = regions_[construct].chain;
  if (chain.length == 0 || !tree_.encloses(scope_, chain.start)) chain = {construct, 0};
  const bool flattens = chain.length >= kMaxChainLength;
  place_block(flattens ? chain.start : region, jumps, is_merge);
  if (tree_.depth(current_) <= tree_.depth(flattens ? chain.start : construct)) return;
  regions_[current_].chain = {chain.start, flattens ? 1 : chain.length + 1};
  regions_[current_].nesting = regions_[construct].nesting;
}

/// Makes the end of `region`, which encloses all the jumps, the current position for their lanes.
void Structurizer::place_block(Region region, std::span<const Jump> jumps, bool is_merge) {
  // The jumps merge into one group of lanes, pending in `region`.
  add_pending(region);
  for (const Jump& jump : jumps) remove_pending(jump.region);
  move_to(region);

  if (has_other_lanes(region)) {
    for (const Jump& jump : jumps) {
      for (Region inner = jump.region; inner != region; inner = tree_.parent(inner))
        regions_[inner].has_bypass = true;
    }
    move_to(add_if(taken_flag(jumps)).first);
  } else if (is_merge) {
    // The lanes of the other arms have all left the loop or stopped, so the Ifs can end here.
    while (current_ != scope_ && !has_other_lanes(tree_.parent(current_)))
      move_to(tree_.parent(current_));
  }
  add_pending(current_);
  remove_pending(region);
}

void Structurizer::jump(Label target) {
  jump_from(current_, target);
  stop();
}

void Structurizer::branch(Value condition, Label if_true, Label if_false) {
  if (leaves_loop(if_true)) {
    add_break(condition, if_true);
    jump(if_false);
  } else if (leaves_loop(if_false)) {
    add_break(builder_(Op::Not, condition), if_false);
    jump(if_true);
  } else {
    const auto [then_arm, else_arm] = add_if(condition);
    jump_from(then_arm, if_true);
    jump_from(else_arm, if_false);
    stop();
  }
}

void Structurizer::jump_if(Value condition, Label target) {
  if (leaves_loop(target)) {
    add_break(condition, target);
  } else {
    jump_from(add_if(condition).first, target);
  }
}

Structurizer::Region Structurizer::suspend() {
  add_pending(current_);
  return current_;
}

void Structurizer::resume(Region region) {
  require(tree_.encloses(scope_, region), "a branch enters a loop other than by its header");
  move_to(region);
}

Structurizer::Label Structurizer::open_loop(ir::UnrollHint hint) {
  const Value start = builder_.emit(Op::Loop, ir::Type::Void, {}, static_cast<uint64_t>(hint));
  const Region body = add_region(start, builder_.emit(Op::EndLoop, ir::Type::Void));
  const Label back_edge = add_label(1);
  loops_.push_back({body, scope_, back_edge, static_cast<uint32_t>(exits_.size())});
  scope_ = body;
  // The region around the loop stays pending, for the lanes that will leave the loop.
  add_pending(body);
  move_to(body);
  return back_edge;
}

void Structurizer::close_loop() {
  const Loop loop = loops_.back();
  for (const Jump& jump : take_jumps(loop.back_edge)) remove_pending(jump.region);
  require(regions_[loop.body].pending == 0, "a branch enters a loop other than by its header");
  loops_.pop_back();
  scope_ = loop.outer_scope;
  move_to(tree_.parent(loop.body));

  // Each exit goes on from the region around the loop. If all exits have one target, every lane
  // that gets here took one of them, and breaking out of the next loop needs no flag.
  std::vector<Jump> exits(exits_.begin() + loop.first_exit, exits_.end());
  exits_.resize(loop.first_exit);
  std::ranges::stable_sort(exits, {}, &Jump::target);
  for (std::span<Jump> rest = exits; !rest.empty();) {
    const Label target = rest[0].target;
    const std::span<Jump> group = std::ranges::equal_range(rest, target, {}, &Jump::target);
    if (leaves_loop(target)) {
      add_break(group.size() == exits.size() ? builder_.boolean(true) : taken_flag(group), target);
    } else {
      for (const Jump& exit : group) add_jump({target, current_, exit.break_if});
    }
    rest = rest.subspan(group.size());
  }
  stop();
}

Structurizer::Call Structurizer::enter_function() {
  const Call call{add_label(0), current_, scope_};
  scope_ = current_;
  return call;
}

void Structurizer::leave_function(const Call& call) {
  add_pending(call.region);
  for (const Jump& jump : take_jumps(call.exit)) remove_pending(jump.region);
  scope_ = call.outer_scope;
  move_to(call.region);
}

Structurizer::Point Structurizer::here() const {
  const Value end = regions_[current_].end;
  return {current_, end ? shader_.function.previous(end) : shader_.function.last()};
}

ir::Builder Structurizer::builder_at(Point point) const {
  ir::Function& function = shader_.function;
  return ir::Builder(function, point.after ? function.next(point.after) : function.first());
}

Structurizer::Region Structurizer::add_region(Value start, Value end) {
  const Op marker = shader_.function.op(start);
  const uint32_t nesting = regions_[current_].nesting + (marker == Op::Else ? 0 : 1);
  require_within(nesting, limit::kNesting, "nested branches and loops");
  regions_.push_back({.start = start,
                      .end = end,
                      .loop = marker == Op::Loop ? start : regions_[current_].loop,
                      .nesting = nesting});
  return tree_.add(current_);
}

std::pair<Structurizer::Region, Structurizer::Region> Structurizer::add_if(Value condition) {
  const Value start = builder_.emit(Op::If, ir::Type::Void, {condition});
  const Value middle = builder_.emit(Op::Else, ir::Type::Void);
  const Value end = builder_.emit(Op::EndIf, ir::Type::Void);
  const Region then_arm = add_region(start, middle);
  return {then_arm, add_region(middle, end)};
}

void Structurizer::move_to(Region region) {
  current_ = region;
  builder_.set_position(regions_[region].end);
}

/// A parent counts a child once, so only a change from or to 0 travels up the tree.
void Structurizer::add_pending(Region region) {
  while (regions_[region].pending++ == 0 && region != Tree::kRoot) region = tree_.parent(region);
}

void Structurizer::remove_pending(Region region) {
  invariant(regions_[region].pending != 0, "only pending lanes are taken out of a region");
  while (--regions_[region].pending == 0 && region != Tree::kRoot) region = tree_.parent(region);
}

/// Whether any lanes reach the region's end besides the one group that is being placed.
bool Structurizer::has_other_lanes(Region region) const {
  return regions_[region].pending > 1 || regions_[region].has_bypass;
}

void Structurizer::add_jump(Jump jump) {
  LabelInfo& label = labels_[jump.target];
  require(!label.is_placed, "a branch goes back to a block that is not its loop's header");
  jump.previous = label.last_jump;
  label.last_jump = jumps_.size();
  jumps_.push_back(jump);
  add_pending(jump.region);
}

void Structurizer::add_break(Value condition, Label target) {
  exits_.push_back({target, current_, builder_.emit(Op::BreakIf, ir::Type::Void, {condition})});
}

/// For a jump that leaves a loop, `region` must be the current one.
void Structurizer::jump_from(Region region, Label target) {
  if (leaves_loop(target)) {
    add_break(builder_.boolean(true), target);
  } else {
    add_jump({target, region});
  }
}

/// Closes the label to further jumps, and returns those that it has, valid until the next call.
std::span<const Structurizer::Jump> Structurizer::take_jumps(Label label) {
  labels_[label].is_placed = true;
  taken_.clear();
  for (uint32_t i = labels_[label].last_jump; i != kNone; i = jumps_[i].previous) {
    taken_.push_back(jumps_[i]);
  }
  return taken_;
}

/// Builds a Bool: whether the lane has taken one of the jumps since it entered the current region.
/// It is a new variable, cleared at the start of the region and set at each jump.
Value Structurizer::taken_flag(std::span<const Jump> jumps) {
  const uint32_t flag = shader_.variables.size();
  shader_.variables.push_back({.size = ir::size_in_bytes(ir::Type::Bool)});
  const auto set = [&](ir::Builder builder, Value value) {
    builder.emit(Op::StoreVariable, ir::Type::Void, {builder.u32(0), value}, flag);
  };

  ir::Function& function = shader_.function;
  set(builder_at({.after = regions_[current_].start}), builder_.boolean(false));
  for (const Jump& jump : jumps) {
    if (jump.break_if) {
      set(ir::Builder(function, jump.break_if), function.operand(jump.break_if, 0));
      // Lanes that stay have a false flag anyway. Saying so lets later passes see that the flag is
      // constant on the back edge.
      set(builder_at({.after = jump.break_if}), builder_.boolean(false));
    } else {
      set(ir::Builder(function, regions_[jump.region].end), builder_.boolean(true));
    }
  }
  return builder_.emit(Op::LoadVariable, ir::Type::Bool, {builder_.u32(0)}, flag);
}

}  // namespace genvk::spirv
