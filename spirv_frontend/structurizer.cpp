#include "spirv_frontend/structurizer.h"

#include <algorithm>

#include "spirv_frontend/instruction.h"
#include "spirv_frontend/limits.h"

namespace genvk::spirv {

using ir::Op;
using ir::Value;

namespace {

/// A level costs a phi for each value that changes within it, and a guard costs a flag and a test.
constexpr uint32_t kLongestRun = 16;

}  // namespace

Structurizer::Structurizer(ir::Shader& shader, ir::Builder& builder)
    : shader_(shader), builder_(builder), regions_{{.waiting = 1}} {}

Structurizer::Label Structurizer::add_label(uint32_t loops) {
  labels_.push_back({.loops = static_cast<uint32_t>(loops_.size()) + loops});
  return labels_.size() - 1;
}

bool Structurizer::arrive(Label label, bool is_merge) {
  const std::span<const Jump> jumps = take_jumps(label);
  if (jumps.empty()) return false;

  Region region = jumps[0].region;
  for (const Jump& jump : jumps) region = tree_.common_ancestor(region, jump.region);
  require(labels_[label].loops == loops_.size() && tree_.encloses(floor_, region),
          "a branch enters a loop other than by its header");
  const Region header = labels_[label].header;
  if (header != kNone && tree_.encloses(floor_, header) && tree_.encloses(header, region)) {
    place_sequel(header, region, jumps, is_merge);
  } else {
    place(region, jumps, is_merge);
  }
  return true;
}

void Structurizer::place_sequel(Region header, Region region, std::span<const Jump> jumps,
                                bool is_merge) {
  Run run = regions_[header].run;
  if (run.length == 0 || !tree_.encloses(floor_, run.start)) run = {header, 0};
  const bool goes_back = run.length >= kLongestRun;
  place(goes_back ? run.start : region, jumps, is_merge);
  if (tree_.depth(current_) <= tree_.depth(goes_back ? run.start : header)) return;
  regions_[current_].run = {run.start, goes_back ? 1 : run.length + 1};
  regions_[current_].nesting = regions_[header].nesting;
}

/// Gathers the lanes of the jumps at the end of a region that holds them all.
void Structurizer::place(Region region, std::span<const Jump> jumps, bool is_merge) {
  start_waiting(region);
  for (const Jump& jump : jumps) stop_waiting(jump.region);
  move_to(region);

  if (has_other_lanes(region)) {
    for (const Jump& jump : jumps) {
      for (Region inner = jump.region; inner != region; inner = tree_.parent(inner))
        regions_[inner].is_crossed = true;
    }
    move_to(add_if(has_taken(jumps)).first);
  } else if (is_merge) {
    while (current_ != floor_ && !has_other_lanes(tree_.parent(current_)))
      move_to(tree_.parent(current_));
  }
  start_waiting(current_);
  stop_waiting(region);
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
  start_waiting(current_);
  return current_;
}

void Structurizer::resume(Region region) {
  require(tree_.encloses(floor_, region), "a branch enters a loop other than by its header");
  move_to(region);
}

Structurizer::Label Structurizer::open_loop(ir::UnrollHint hint) {
  const Value start = builder_.emit(Op::Loop, ir::Type::Void, {}, static_cast<uint64_t>(hint));
  const Region body = add_region(start, builder_.emit(Op::EndLoop, ir::Type::Void));
  const Label back_edge = add_label(1);
  loops_.push_back({body, floor_, back_edge, static_cast<uint32_t>(exits_.size())});
  floor_ = body;
  // The region round the loop keeps waiting, for the lanes that will leave it.
  start_waiting(body);
  move_to(body);
  return back_edge;
}

void Structurizer::close_loop() {
  const Loop loop = loops_.back();
  for (const Jump& jump : take_jumps(loop.back_edge)) stop_waiting(jump.region);
  require(regions_[loop.body].waiting == 0, "a branch enters a loop other than by its header");
  loops_.pop_back();
  floor_ = loop.outer_floor;
  move_to(tree_.parent(loop.body));

  std::vector<Jump> exits(exits_.begin() + loop.first_exit, exits_.end());
  exits_.resize(loop.first_exit);
  std::ranges::stable_sort(exits, {}, &Jump::target);
  for (std::span<Jump> rest = exits; !rest.empty();) {
    const Label target = rest[0].target;
    const std::span<Jump> group = std::ranges::equal_range(rest, target, {}, &Jump::target);
    if (leaves_loop(target)) {
      add_break(group.size() == exits.size() ? builder_.boolean(true) : has_taken(group), target);
    } else {
      for (const Jump& exit : group) add_jump({target, current_, exit.break_if});
    }
    rest = rest.subspan(group.size());
  }
  stop();
}

Structurizer::Call Structurizer::enter_function() {
  const Call call{add_label(0), current_, floor_};
  floor_ = current_;
  return call;
}

void Structurizer::leave_function(const Call& call) {
  start_waiting(call.region);
  for (const Jump& jump : take_jumps(call.exit)) stop_waiting(jump.region);
  floor_ = call.floor;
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

void Structurizer::start_waiting(Region region) {
  while (regions_[region].waiting++ == 0 && region != Tree::kRoot) region = tree_.parent(region);
}

void Structurizer::stop_waiting(Region region) {
  while (--regions_[region].waiting == 0 && region != Tree::kRoot) region = tree_.parent(region);
}

/// Whether more reach the region's end than the one group of lanes that is being placed.
bool Structurizer::has_other_lanes(Region region) const {
  return regions_[region].waiting > 1 || regions_[region].is_crossed;
}

void Structurizer::add_jump(Jump jump) {
  LabelInfo& label = labels_[jump.target];
  require(!label.is_passed, "a branch goes back to a block that is not its loop's header");
  jump.previous = label.last_jump;
  label.last_jump = jumps_.size();
  jumps_.push_back(jump);
  start_waiting(jump.region);
}

void Structurizer::add_break(Value condition, Label target) {
  exits_.push_back({target, current_, builder_.emit(Op::BreakIf, ir::Type::Void, {condition})});
}

void Structurizer::jump_from(Region region, Label target) {
  if (leaves_loop(target)) {
    add_break(builder_.boolean(true), target);
  } else {
    add_jump({target, region});
  }
}

std::span<const Structurizer::Jump> Structurizer::take_jumps(Label label) {
  labels_[label].is_passed = true;
  taken_.clear();
  for (uint32_t i = labels_[label].last_jump; i != kNone; i = jumps_[i].previous) {
    taken_.push_back(jumps_[i]);
  }
  return taken_;
}

/// Whether a lane has taken one of the jumps since it entered the current region.
Value Structurizer::has_taken(std::span<const Jump> jumps) {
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
      // This tells later passes that the flag is constant round the loop.
      set(builder_at({.after = jump.break_if}), builder_.boolean(false));
    } else {
      set(ir::Builder(function, regions_[jump.region].end), builder_.boolean(true));
    }
  }
  return builder_.emit(Op::LoadVariable, ir::Type::Bool, {builder_.u32(0)}, flag);
}

}  // namespace genvk::spirv
