#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "gen_ir/function.h"

namespace genvk::ir {

/// The number that the bits of a B16, B32 or B64 float stand for.
double float_value(Type type, uint64_t bits);
/// The bits of the nearest float of the type's size.
uint64_t float_bits(Type type, double value);
bool is_denormal(Type type, uint64_t bits);

/// The result of arithmetic, logic, a comparison or a conversion, given the bits of its operands
/// and the type of the first. Floats round to nearest even and keep their denormals.
/// Gives nothing for other operations. The GPU may compute something else: see optimize/predict.h.
std::optional<uint64_t> evaluate(const Instruction& instruction, Type operand_type,
                                 std::span<const uint64_t> operands);

/// The same, if every operand is a constant.
std::optional<uint64_t> evaluate(const Function& function, const Instruction& instruction,
                                 std::span<const Value> operands);

}  // namespace genvk::ir
