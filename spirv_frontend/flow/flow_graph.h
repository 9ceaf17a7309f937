// The control-flow graph of one SPIR-V function, with its blocks in the order of translation.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "spirv_frontend/module/module.h"

namespace genvk::spirv {

/// A basic block.
struct Block {
  Id label = 0;
  /// The instructions after the label and before the merge instruction or the terminator.
  std::span<const Instruction> body;
  /// The OpLoopMerge or OpSelectionMerge, or null.
  const Instruction* merge = nullptr;
  const Instruction* terminator = nullptr;
  /// Whether the block is some construct's merge block or continue target.
  bool is_merge = false;
  /// The number of loops around the block. A header counts as outside its own loop.
  uint32_t loop_depth = 0;
  /// For a loop's header, the position just past the loop's last block. Otherwise 0.
  uint32_t loop_end = 0;
  /// For a loop's header, the OpLoopMerge that has the loop's hints, or null.
  const Instruction* loop_hints = nullptr;
  /// A loop with several entries gets a header of its own, a dispatcher, which has no label and no
  /// instructions. These are the positions of the entries, to one of which it branches.
  std::vector<uint32_t> entries;
  /// For each such entry, the position of the dispatcher, where every branch to it goes first.
  std::optional<uint32_t> dispatcher;
};

/// A function's blocks in structured order: every branch but a back edge goes forward, and the
/// blocks of a construct are contiguous and come before its merge block. A block's "position" is
/// its index in that order.
class FlowGraph {
 public:
  static constexpr uint32_t kUnreachable = ~0U;

  FlowGraph(const Module& module, Id function);

  std::span<const Instruction> parameters() const { return parameters_; }
  std::span<const Block> blocks() const { return blocks_; }
  /// The position of the label's block, or kUnreachable. Refuses a label of another function.
  uint32_t position_of(Id label) const;

 private:
  std::vector<Block> split_into_blocks(std::span<const Instruction> rest);
  void order_blocks(std::vector<Block> unsorted);
  void order_unstructured_blocks(std::vector<Block> unsorted);
  void push_successors(const Block& block, std::vector<uint32_t>& stack) const;
  void assign_loop_depths();

  const Module& module_;
  /// The index of the OpFunction in Module::instructions().
  uint32_t first_instruction_;
  std::span<const Instruction> parameters_;
  std::vector<Block> blocks_;
  /// The position of each label's block, indexed by the label's distance from the OpFunction. Until
  /// the blocks are ordered, it holds their numbers in the module's order.
  std::vector<uint32_t> positions_;
};

/// The size in words of each literal of an OpSwitch: 2 for a 64-bit selector, otherwise 1.
uint32_t switch_literal_words(const Module& module, const Instruction& instruction);

}  // namespace genvk::spirv
