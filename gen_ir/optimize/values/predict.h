// Constant evaluation that accounts for the GPU: what an instruction gives for known operands, and
// how far that answer can be trusted.
//
// A prediction may always replace its instruction, since the GPU then computes nothing that could
// differ. It may justify a decision about an instruction that stays, such as the iteration in which
// a loop ends, only if the GPU reproduces it bit for bit. For example, the host's 164.0 / 41.0 is
// 4, and may replace the division. But the GPU multiplies by a reciprocal and gets 3.9999998, so no
// trip count may rely on that 4.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "gen_ir/core/shader.h"

namespace genvk::ir {

struct Prediction {
  /// A result that the shader's float controls allow.
  uint64_t bits = 0;
  /// Whether every GPU gives these same bits. For a float operation, that holds only once it is
  /// marked kExact, so that no later pass fuses or regroups it.
  bool is_reproduced = false;
};

/// `operands` are the operands' bits, and `operand_type` is the type of the first. Returns nullopt
/// if the result depends on a float mode or a lowering that the host's arithmetic does not model.
std::optional<Prediction> predict(const Shader& shader, const Instruction& instruction,
                                  Type operand_type, std::span<const uint64_t> operands);

}  // namespace genvk::ir
