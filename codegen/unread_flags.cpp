// A forward data-flow analysis in one pass. The jump back of a `while` adds nothing: a thread
// leaves every loop through its `while`, so what is unread there reaches the exit in any case.
#include "codegen/unread_flags.h"

#include <vector>

namespace genvk::codegen {

hw::FlagSet unread_flags_at_end(std::span<const hw::Instruction> code) {
  std::vector<hw::FlagSet> jumped_in(code.size() + 1);
  hw::FlagSet unread = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    const hw::Instruction& inst = code[i];
    unread = ((unread | jumped_in[i]) & ~hw::flags_read(inst)) | hw::flags_written(inst);
    for (const int32_t distance : {inst.jip, inst.uip}) {
      if (distance > 0) jumped_in[i + distance / hw::kInstructionBytes] |= unread;
    }
  }
  return unread | jumped_in.back();
}

}  // namespace genvk::codegen
