// The optimizer's only way to learn what an instruction gives for known operands.
//
// A prediction may replace its instruction, since the GPU then computes nothing that could differ.
// It may decide something about an instruction that stays, such as the iteration in which a loop
// ends, only if the GPU reproduces it bit for bit. The host's 164 / 41 is 4, and may replace the
// division; the GPU multiplies by a reciprocal and gets 3.9999998, so no loop can be counted by it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "gen_ir/shader.h"

namespace genvk::ir {

struct Prediction {
  /// A result that the shader's float controls allow.
  uint64_t bits = 0;
  /// Whether every GPU gives these same bits. For a float operation, that holds only once it is
  /// marked kExact, so that no later pass fuses or regroups it.
  bool is_reproduced = false;
};

/// Takes the bits of the operands and the type of the first. Gives nothing where the result depends
/// on a mode or a lowering that the host's arithmetic does not follow.
std::optional<Prediction> predict(const Shader& shader, const Instruction& instruction,
                                  Type operand_type, std::span<const uint64_t> operands);

}  // namespace genvk::ir
