#include "tests/unit/spirv_frontend/random_flow.h"

#include <fmt/format.h>

#include <algorithm>

namespace genvk::spirv {
namespace {

constexpr uint32_t kMultiplier = 0x9e3779b1;
/// All loops together run their headers' tests at most this often.
constexpr uint32_t kFuel = 9;
constexpr uint32_t kMaxDepth = 4;
constexpr uint32_t kCases = 4;
constexpr uint32_t kChoiceShift = 29;
constexpr uint32_t kExit = 1;

}  // namespace

RandomFlow::RandomFlow(uint32_t seed) : random_(seed) {
  add_block(0);
  end(add_block(0), Choice::Return, {});
  end(add_statement(add_statement(0, {}), {}), Choice::Always, {kExit});
}

uint32_t RandomFlow::add_block(uint32_t dominator) {
  blocks_.push_back({.dominator = dominator});
  return blocks_.size() - 1;
}

void RandomFlow::end(uint32_t block, Choice choice, std::vector<uint32_t> targets) {
  blocks_[block].choice = choice;
  blocks_[block].targets = std::move(targets);
}

uint32_t RandomFlow::add_sequence(uint32_t dominator, uint32_t next, const Exits& exits) {
  Exits inner = exits;
  ++inner.depth;
  const uint32_t first = add_block(dominator);
  uint32_t last = first;
  for (uint32_t left = inner.depth < kMaxDepth ? below(3) : 0; left > 0; --left) {
    last = add_statement(last, inner);
  }
  if (below(9) == 0) {
    end(last, Choice::Return, {});
  } else {
    const bool leaves = !exits.targets.empty() && below(4) == 0;
    end(last, Choice::Always, {leaves ? exits.targets[below(exits.targets.size())] : next});
  }
  return first;
}

uint32_t RandomFlow::add_statement(uint32_t header, const Exits& exits) {
  const uint32_t kind = below(exits.targets.empty() ? 4 : 6);
  if (kind < 2) return add_if(header, exits);
  if (kind == 2) return add_switch(header, exits);
  if (kind == 3) return add_loop(header, exits);
  // A conditional branch with no merge instruction.
  const uint32_t next = add_block(header);
  std::vector<uint32_t> targets{next, exits.targets[below(exits.targets.size())]};
  if (kind == 4) std::swap(targets[0], targets[1]);
  end(header, Choice::ByBit, targets);
  return next;
}

uint32_t RandomFlow::add_if(uint32_t header, const Exits& exits) {
  const uint32_t merge = add_block(header);
  blocks_[header].merge = merge;
  std::vector<uint32_t> arms(2, merge);
  for (uint32_t& arm : arms) arm = below(4) == 0 ? merge : add_sequence(header, merge, exits);
  end(header, Choice::ByBit, arms);
  return merge;
}

uint32_t RandomFlow::add_switch(uint32_t header, Exits exits) {
  const uint32_t merge = add_block(header);
  blocks_[header].merge = merge;
  exits.targets = exits.of_loop;
  exits.targets.push_back(merge);
  std::vector<uint32_t> targets(kCases + 1);
  uint32_t next_case = merge;
  for (uint32_t i = kCases; i > 0; --i) {
    if (below(4) != 0) next_case = add_sequence(header, below(2) == 0 ? next_case : merge, exits);
    targets[i] = next_case;
  }
  targets[0] = below(2) == 0 ? merge : add_sequence(header, merge, exits);
  end(header, Choice::BySwitch, targets);
  return merge;
}

uint32_t RandomFlow::add_loop(uint32_t before, const Exits& exits) {
  const uint32_t header = add_block(before);
  const uint32_t merge = add_block(header);
  end(before, Choice::Always, {header});
  blocks_[header].merge = merge;
  if (below(5) == 0) {
    blocks_[header].continue_target = header;
    end(header, Choice::WhileFuelLasts, {header, merge});
    return merge;
  }
  const uint32_t latch = add_block(header);
  blocks_[header].continue_target = latch;
  const uint32_t body = add_sequence(header, latch, {{merge, latch}, {merge, latch}, exits.depth});
  if (below(2) == 0) {
    end(header, Choice::WhileFuelLasts, {body, merge});
    end(latch, Choice::Always, {header});
  } else {
    end(header, Choice::Always, {body});
    end(latch, Choice::WhileFuelLasts, {header, merge});
  }
  return merge;
}

uint32_t RandomFlow::evaluate(uint32_t x) const {
  std::vector<uint32_t> states(blocks_.size());
  uint32_t state = x;
  uint32_t fuel_used = 0;
  for (uint32_t number = 0;;) {
    const Block& block = blocks_[number];
    state = states[number] =
        (state + (number == 0 ? x : states[block.dominator])) * kMultiplier + number;
    const uint32_t bits = state >> kChoiceShift;
    switch (block.choice) {
      case Choice::Always: number = block.targets[0]; break;
      case Choice::ByBit: number = block.targets[bits < 4 ? 0 : 1]; break;
      case Choice::BySwitch: number = block.targets[bits < kCases ? bits + 1 : 0]; break;
      case Choice::WhileFuelLasts:
        number = block.targets[++fuel_used < kFuel && bits < 6 ? 0 : 1];
        break;
      default: return state;
    }
  }
}

/// A block with one predecessor reads that block's state with no phi.
std::string RandomFlow::phi_of(uint32_t number) const {
  std::vector<uint32_t> parents;
  for (uint32_t parent = 0; parent < blocks_.size(); ++parent) {
    if (std::ranges::count(blocks_[parent].targets, number) != 0) parents.push_back(parent);
  }
  if (parents.empty()) return "OpCopyObject %uint %argument";
  if (parents.size() == 1 && parents[0] < number) {
    return fmt::format("OpCopyObject %uint %s{}", parents[0]);
  }
  std::string text = "OpPhi %uint";
  for (const uint32_t parent : parents) text += fmt::format(" %s{0} %b{0}", parent);
  return text;
}

std::string RandomFlow::text_of(uint32_t number) const {
  const Block& block = blocks_[number];
  std::string text =
      fmt::format(R"(
      %b{0} = OpLabel
      {1}
      %in{0} = {2}
      %sum{0} = OpIAdd %uint %in{0} {3}
      %product{0} = OpIMul %uint %sum{0} %multiplier
      %s{0} = OpIAdd %uint %product{0} %n{0}
      %bits{0} = OpShiftRightLogical %uint %s{0} %shift
      )",
                  number, number == 0 ? "%fuel = OpVariable %local_ptr Function %u0" : "",
                  phi_of(number), number == 0 ? "%argument" : fmt::format("%s{}", block.dominator));
  if (block.choice == Choice::ByBit)
    text += fmt::format("%c{0} = OpULessThan %bool %bits{0} %u4\n", number);
  if (block.choice == Choice::WhileFuelLasts) {
    text += fmt::format(R"(%was{0} = OpLoad %uint %fuel
      %used{0} = OpIAdd %uint %was{0} %u1
      OpStore %fuel %used{0}
      %lasts{0} = OpULessThan %bool %used{0} %u{1}
      %wants{0} = OpULessThan %bool %bits{0} %u6
      %c{0} = OpLogicalAnd %bool %lasts{0} %wants{0}
      )",
                        number, kFuel);
  }
  if (block.continue_target) {
    text += fmt::format("OpLoopMerge %b{} %b{} None\n", *block.merge, *block.continue_target);
  } else if (block.merge) {
    text += fmt::format("OpSelectionMerge %b{} None\n", *block.merge);
  }
  const std::vector<uint32_t>& to = block.targets;
  switch (block.choice) {
    case Choice::Always: return text + fmt::format("OpBranch %b{}", to[0]);
    case Choice::Return: return text + fmt::format("OpReturnValue %s{}", number);
    case Choice::BySwitch:
      return text + fmt::format("OpSwitch %bits{} %b{} 0 %b{} 1 %b{} 2 %b{} 3 %b{}", number, to[0],
                                to[1], to[2], to[3], to[4]);
    default: return text + fmt::format("OpBranchConditional %c{} %b{} %b{}", number, to[0], to[1]);
  }
}

Source RandomFlow::source() const {
  Source source{
      .body = "%y = OpFunctionCall %uint %f %x\nOpStore %cell %y\nOpReturn",
      .declarations = fmt::format(R"(%f_type = OpTypeFunction %uint %uint
                    %multiplier = OpConstant %uint {}
                    %shift = OpConstant %uint {})",
                                  kMultiplier, kChoiceShift),
      .functions = "%f = OpFunction %uint None %f_type\n%argument = OpFunctionParameter %uint"};
  // A block must come after its dominators, and the reverse of any postorder has them so.
  std::vector<uint32_t> postorder;
  std::vector<bool> is_seen(blocks_.size());
  const auto visit = [&](const auto& self, uint32_t number) -> void {
    if (is_seen[number]) return;
    is_seen[number] = true;
    const Block& block = blocks_[number];
    for (const auto& next : {block.merge, block.continue_target}) {
      if (next) self(self, *next);
    }
    for (const uint32_t target : block.targets) self(self, target);
    postorder.push_back(number);
  };
  visit(visit, 0);
  for (auto number = postorder.rbegin(); number != postorder.rend(); ++number) {
    source.declarations += fmt::format("\n%n{0} = OpConstant %uint {0}", *number);
    source.functions += text_of(*number);
  }
  source.functions += "\nOpFunctionEnd";
  return source;
}

}  // namespace genvk::spirv
