#include "codegen/machine/cfg.h"

#include <utility>

namespace genvk::codegen {

std::vector<Block> find_blocks(const Program& program) {
  struct Loop {
    uint32_t header;
    std::vector<uint32_t> exits;
  };
  std::vector<Loop> loops;
  // For each open `if`, the block that ends with it, and later the block that ends with its `else`.
  std::vector<uint32_t> branches;
  std::vector<Block> blocks(1);

  for (uint32_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& marker = program.instructions[i];
    if (!marker.is_marker()) continue;
    const uint32_t ended = blocks.size() - 1;
    blocks.back().end = i + 1;
    Block next{.begin = i + 1, .predecessors = {ended}};
    switch (marker.kind) {
      case Kind::If: branches.push_back(ended); break;
      case Kind::Else:
        next.predecessors[0] = std::exchange(branches.back(), ended);
        if (marker.divergent) next.physical_predecessor = ended;
        break;
      case Kind::EndIf:
        next.predecessors.push_back(branches.back());
        branches.pop_back();
        break;
      case Kind::Loop: loops.push_back({ended + 1}); break;
      case Kind::Break: loops.back().exits.push_back(ended); break;
      default:  // EndLoop: its block leads back to the header, and only breaks lead to the exit.
        blocks[loops.back().header].predecessors.push_back(ended);
        next.predecessors = std::move(loops.back().exits);
        if (marker.divergent) next.physical_predecessor = ended;
        loops.pop_back();
        break;
    }
    blocks.push_back(std::move(next));
  }
  blocks.back().end = program.instructions.size();
  return blocks;
}

}  // namespace genvk::codegen
