#pragma once

#include <span>
#include <vector>

#include "spirv_frontend/module.h"

namespace genvk::spirv {

struct Block {
  Id label = 0;
  /// What lies between the label and the merge instruction or terminator.
  std::span<const Instruction> body;
  const Instruction* merge = nullptr;
  const Instruction* terminator = nullptr;
  /// Whether it is some construct's merge block or continue target.
  bool is_merge = false;
  /// The loops round it. A loop's header counts as outside that loop.
  uint32_t loops = 0;
  /// For a loop's header, the position after the loop's last block. 0 otherwise.
  uint32_t loop_end = 0;
};

/// A function's blocks in structured order: every branch but a back edge goes forward, and a
/// construct's blocks lie together, before its merge block.
class FlowGraph {
 public:
  static constexpr uint32_t kUnreachable = ~0U;

  FlowGraph(const Module& module, Id function);

  std::span<const Instruction> parameters() const { return parameters_; }
  std::span<const Block> blocks() const { return blocks_; }
  /// The label's place in blocks(), or kUnreachable.
  uint32_t position_of(Id label) const;

 private:
  std::vector<Block> split_into_blocks(std::span<const Instruction> rest);
  void sort(std::vector<Block> unsorted);
  void push_successors(const Block& block, std::vector<uint32_t>& stack) const;
  void count_loops();

  const Module& module_;
  uint32_t first_instruction_;
  std::span<const Instruction> parameters_;
  std::vector<Block> blocks_;
  /// For each of the function's instructions that is a label, its block.
  std::vector<uint32_t> positions_;
};

/// The words that each of an OpSwitch's literals takes.
uint32_t switch_literal_words(const Module& module, const Instruction& instruction);

}  // namespace genvk::spirv
