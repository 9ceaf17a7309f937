// Constant evaluation: what an operation gives for known operands, in the host's arithmetic.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// Decodes the bits of a B16, B32 or B64 float.
double float_value(Type type, uint64_t bits);
/// The bits of the nearest float of the type's size.
uint64_t float_bits(Type type, double value);
bool is_denormal(Type type, uint64_t bits);

/// Computes a foldable operation from the bits of its operands. `operand_type` is the type of the
/// first operand. Floats round to nearest even and keep their denormals, so the GPU may compute
/// something else: see optimize/values/predict.h. Returns nullopt for other operations.
std::optional<uint64_t> evaluate(const Instruction& instruction, Type operand_type,
                                 std::span<const uint64_t> operands);

/// Evaluates the instruction if every operand is a constant.
std::optional<uint64_t> evaluate(const Function& function, const Instruction& instruction,
                                 std::span<const Value> operands);

}  // namespace genvk::ir
