#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "gen_ir/passes.h"

namespace genvk::ir {

using Bytes = std::vector<uint8_t>;

/// What a dispatch of one workgroup reads and writes.
struct Memory {
  /// By `binding * 16 + element`. An access out of bounds reads zero and writes nothing.
  std::map<uint32_t, Bytes> buffers;
  Bytes push_constants = Bytes(256);

  bool operator==(const Memory&) const = default;
};

struct RunOptions {
  uint32_t simd_width = 8;
  /// Keep each uniform value in one register for all lanes, as compiled code does.
  bool scalar_uniforms = false;
};

/// Runs a shader, lowered or not, with its lanes in lockstep and its threads one after another.
/// Throws if a value that the uniformity analysis calls uniform is not.
void interpret(const Shader& shader, Memory& memory, const RunOptions& options = {});

}  // namespace genvk::ir
