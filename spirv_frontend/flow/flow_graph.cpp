// Splits a function into basic blocks and puts them in structured order.
//
// SPIR-V only promises that a block comes after its dominators. The structurizer needs more: a
// topological order in which each loop is one contiguous range. The order here is the reverse
// postorder of a depth-first search that, at a header, visits the merge block first, then the
// continue target, and only then the branch targets. What is visited first finishes first, and so
// comes last:
//
//   %h: OpLoopMerge %m %c; OpBranch %b       postorder:          %m %c %b %h
//   %b: OpBranchConditional %x %m %c         structured order:   %h %b %c %m
//   %c: OpBranch %h                          the loop:           %h %b %c
//
// A loop is therefore its header and whatever finishes between its merge block and its header. The
// search has its own stack, since a function may have hundreds of thousands of blocks.
//
// A Kernel module need not have merge instructions: see natural_loops.cpp.

#include "spirv_frontend/flow/flow_graph.h"

#include <algorithm>

#include "spirv_frontend/module/linkage.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

bool ends_block(const Instruction& instruction) {
  switch (instruction.op) {
    case OpBranch:
    case OpBranchConditional:
    case OpSwitch:
    case OpReturn:
    case OpReturnValue:
    case OpUnreachable:
    case OpKill:
    case OpTerminateInvocation: return true;
    default: return false;
  }
}

bool is_loop_header(const Block& block) { return block.merge && block.merge->op == OpLoopMerge; }

}  // namespace

uint32_t switch_literal_words(const Module& module, const Instruction& instruction) {
  const Instruction& type = module.definition(module.definition(instruction[0]).type);
  require(type.op == OpTypeInt, "the selector of an OpSwitch is not an integer");
  return type[0] > 32 ? 2 : 1;
}

FlowGraph::FlowGraph(const Module& module, Id function)
    : module_(module), first_instruction_(module.index_of(function)) {
  if (module.definition(function).op != OpFunction) fail("%{} is not a function", function);
  std::span<const Instruction> body = module.instructions().subspan(first_instruction_ + 1);
  body = {body.begin(), std::ranges::find(body, OpFunctionEnd, &Instruction::op)};
  positions_.assign(body.size() + 1, kUnreachable);

  parameters_ = {body.begin(), std::ranges::find_if(body, [](const Instruction& instruction) {
                   return instruction.op != OpFunctionParameter;
                 })};
  if (parameters_.size() == body.size()) {
    fail("function {} has no body", name_for_message(module, function));
  }
  std::vector<Block> unsorted = split_into_blocks(body.subspan(parameters_.size()));
  module.is_kernel_module() ? order_unstructured_blocks(std::move(unsorted))
                            : order_blocks(std::move(unsorted));
  assign_loop_depths();
}

uint32_t FlowGraph::position_of(Id label) const {
  const uint32_t index = module_.index_of(label) - first_instruction_;
  if (index >= positions_.size() || module_.definition(label).op != OpLabel) {
    fail("%{} is not a label of this function", label);
  }
  return positions_[index];
}

std::vector<Block> FlowGraph::split_into_blocks(std::span<const Instruction> rest) {
  std::vector<Block> blocks;
  while (!rest.empty()) {
    if (rest[0].op != OpLabel) fail("{} lies outside any block", rest[0].describe());
    const auto terminator = std::find_if(rest.begin() + 1, rest.end(), [](const Instruction& next) {
      return ends_block(next) || next.op == OpLabel;
    });
    if (terminator == rest.end() || terminator->op == OpLabel) {
      fail("block %{} has no terminator", rest[0].result);
    }
    Block block{.label = rest[0].result,
                .body = {rest.begin() + 1, terminator},
                .terminator = &*terminator};
    if (const Instruction& last = terminator[-1];
        last.op == OpLoopMerge || last.op == OpSelectionMerge) {
      block.merge = &last;
      if (last.op == OpLoopMerge) block.loop_hints = &last;
      block.body = block.body.first(block.body.size() - 1);
    }
    positions_[module_.index_of(block.label) - first_instruction_] = blocks.size();
    blocks.push_back(block);
    rest = {terminator + 1, rest.end()};
  }
  return blocks;
}

void FlowGraph::push_successors(const Block& block, std::vector<uint32_t>& stack) const {
  const Instruction& terminator = *block.terminator;
  const auto push = [&](uint32_t operand) {
    if (operand >= terminator.size()) fail("{} has too few operands", terminator.describe());
    stack.push_back(position_of(terminator[operand]));
  };
  if (terminator.op == OpBranch) push(0);
  if (terminator.op == OpBranchConditional || terminator.op == OpSwitch) push(1);
  if (terminator.op == OpBranchConditional) push(2);
  if (terminator.op == OpSwitch) {
    const uint32_t words = switch_literal_words(module_, terminator);
    for (uint32_t i = 2; i < terminator.size(); i += words + 1) push(i + words);
  }
}

/// Fills `blocks_` by the search that the top of this file describes.
void FlowGraph::order_blocks(std::vector<Block> unsorted) {
  // Each entry of the stack is a block's number, with one of these steps in its top two bits.
  // kEnterLoop comes off the stack when the search has finished a loop's merge block.
  constexpr uint32_t kVisit = 0;
  constexpr uint32_t kEnterLoop = 1U << 30;
  constexpr uint32_t kFinish = 2U << 30;
  constexpr uint32_t kStepBits = 3U << 30;

  std::vector<bool> is_seen(unsorted.size());
  std::vector<uint32_t> postorder;
  std::vector<uint32_t> stack{0};
  const auto push_merge = [&](Id label) {
    unsorted[stack.emplace_back(position_of(label))].is_merge = true;
  };
  while (!stack.empty()) {
    const uint32_t step = stack.back() & kStepBits;
    const uint32_t number = stack.back() & ~kStepBits;
    stack.pop_back();
    Block& block = unsorted[number];
    if (step == kFinish) postorder.push_back(number);
    // For now, `loop_end` counts the blocks that come after the loop.
    if (step == kEnterLoop) block.loop_end = postorder.size();
    if (step != kVisit || is_seen[number]) continue;

    is_seen[number] = true;
    stack.push_back(kFinish | number);
    push_successors(block, stack);
    if (is_loop_header(block)) {
      push_merge((*block.merge)[1]);
      stack.push_back(kEnterLoop | number);
    }
    if (block.merge != nullptr) push_merge((*block.merge)[0]);
  }

  std::ranges::fill(positions_, kUnreachable);
  blocks_.reserve(postorder.size());
  for (auto number = postorder.rbegin(); number != postorder.rend(); ++number) {
    Block& block = unsorted[*number];
    if (is_loop_header(block)) block.loop_end = postorder.size() - block.loop_end;
    positions_[module_.index_of(block.label) - first_instruction_] = blocks_.size();
    blocks_.push_back(block);
  }
}

void FlowGraph::assign_loop_depths() {
  std::vector<uint32_t> open_ends;
  for (uint32_t position = 0; position < blocks_.size(); ++position) {
    while (!open_ends.empty() && open_ends.back() == position) open_ends.pop_back();
    Block& block = blocks_[position];
    block.loop_depth = open_ends.size();
    if (block.loop_end != 0) open_ends.push_back(block.loop_end);
  }
}

}  // namespace genvk::spirv
