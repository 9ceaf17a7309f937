// Binding-based alias analysis. If bindings do not overlap, no store can change a binding that the
// shader never stores to. Loads from such bindings get kUnwritten, and can be reused across stores.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

void find_unwritten_buffers(Shader& shader, const Target& /*target*/) {
  if (!shader.has_distinct_bindings) return;
  Function& function = shader.function;
  std::vector<uint64_t> written;
  std::vector<Value> loads;
  for (Value value : function) {
    const Op op = function.op(value);
    if (op == Op::LoadBuffer) loads.push_back(value);
    if (!has(op, kStore | kAtomic) || info(op).space != Space::Buffer) continue;
    // A write through a device address or a variable pointer might reach any binding.
    if (!is_buffer_access(op) || function.op(function.operand(value, 0)) != Op::Descriptor) return;
    written.push_back(function[function.operand(value, 0)].immediate);
  }
  std::ranges::sort(written);
  for (Value load : loads) {
    const Instruction& descriptor = function[function.operand(load, 0)];
    if (descriptor.op == Op::Descriptor && !function[load].has_flag(kVolatile | kReadOnly) &&
        !std::ranges::binary_search(written, descriptor.immediate)) {
      function[load].flags |= kUnwritten;
    }
  }
}

}  // namespace genvk::ir
