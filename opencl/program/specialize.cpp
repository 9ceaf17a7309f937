#include "opencl/program/specialize.h"

#include <optional>
#include <spirv/unified1/spirv.hpp11>
#include <vector>

namespace genvk::opencl {
namespace {

using enum spv::Op;
using Instruction = std::span<uint32_t>;

constexpr size_t kHeaderWords = 5;

spv::Op op_of(Instruction words) { return static_cast<spv::Op>(words[0] & spv::OpCodeMask); }

/// Leaves out the instructions that are too short to be a decoration or a constant.
std::vector<Instruction> split(std::span<uint32_t> words) {
  std::vector<Instruction> instructions;
  for (size_t at = kHeaderWords; at < words.size(); at += words[at] >> spv::WordCountShift) {
    const Instruction instruction = words.subspan(at, words[at] >> spv::WordCountShift);
    if (instruction.size() >= 3) instructions.push_back(instruction);
  }
  return instructions;
}

std::optional<uint64_t> find(const SpecializationValues& values, uint32_t key) {
  const auto found = values.find(key);
  return found != values.end() ? std::optional(found->second) : std::nullopt;
}

/// The same values, by the result id of each constant or decoration group.
SpecializationValues by_result(std::span<const Instruction> instructions,
                               const SpecializationValues& by_spec_id) {
  SpecializationValues values;
  for (const Instruction words : instructions) {
    if (op_of(words) == OpDecorate && words.size() == 4 &&
        words[2] == static_cast<uint32_t>(spv::Decoration::SpecId)) {
      if (const auto bits = find(by_spec_id, words[3])) values[words[1]] = *bits;
    } else if (const auto bits = find(values, words[1]); bits && op_of(words) == OpGroupDecorate) {
      for (const uint32_t target : words.subspan(2)) values[target] = *bits;
    }
  }
  return values;
}

}  // namespace

void write_specializations(std::span<uint32_t> words, const SpecializationValues& values) {
  const std::vector<Instruction> instructions = split(words);
  const SpecializationValues constants = by_result(instructions, values);
  for (const Instruction constant : instructions) {
    const spv::Op op = op_of(constant);
    const std::optional<uint64_t> bits = find(constants, constant[2]);
    if (!bits) continue;
    if (op == OpSpecConstantTrue || op == OpSpecConstantFalse) {
      const spv::Op chosen = *bits != 0 ? OpSpecConstantTrue : OpSpecConstantFalse;
      constant[0] = (constant[0] & ~spv::OpCodeMask) | static_cast<uint32_t>(chosen);
    } else if (op == OpSpecConstant) {
      if (constant.size() > 3) constant[3] = static_cast<uint32_t>(*bits);
      if (constant.size() > 4) constant[4] = *bits >> 32;
    }
  }
}

}  // namespace genvk::opencl
