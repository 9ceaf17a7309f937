// One SPIR-V instruction, and the functions by which the front end refuses a module.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <string_view>

namespace genvk::spirv {

using Id = uint32_t;

// The names in the SPIR-V specification. generate_names.py writes these functions.
std::string name_of(spv::Op value);
std::string name_of(spv::Capability value);
std::string name_of(spv::BuiltIn value);
std::string name_of(spv::StorageClass value);
std::string name_of(spv::ExecutionMode value);

[[noreturn]] void throw_compile_error(const std::string& message);

/// Refuses the module by throwing ir::CompileError. The caller that walks the instructions puts the
/// current one in front of the message, which can therefore speak of "it" and "its result".
template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_compile_error(fmt::format(format, arguments...));
}

inline void require(bool condition, const char* complaint) {
  if (!condition) fail("{}", complaint);
}

/// Refuses the module if `amount` exceeds `limit`. `what` names the unit, as in "nested calls".
inline void require_within(uint64_t amount, uint32_t limit, const char* what) {
  if (amount > limit) fail("past the limit of {} {}", limit, what);
}

/// Whether a word of SPIR-V mask bits has any of `masks`.
template <typename... Masks>
constexpr bool has_any(uint32_t word, Masks... masks) {
  return (word & (static_cast<uint32_t>(masks) | ...)) != 0;
}

/// A view of one instruction's words. Every access to an operand is checked against the length.
struct Instruction {
  spv::Op op = spv::Op::OpNop;
  /// The ids of the result's type and of the result. Each is 0 if the opcode has none.
  Id type = 0;
  Id result = 0;
  /// The source line from OpLine, or 0.
  uint32_t line = 0;
  /// The words after the result's type and id.
  std::span<const uint32_t> operands;

  uint32_t size() const { return operands.size(); }
  uint32_t operator[](uint32_t index) const {
    require(index < operands.size(), "too few operands");
    return operands[index];
  }
  /// The operands from `index` to the end.
  std::span<const uint32_t> from(uint32_t index) const {
    require(index <= operands.size(), "too few operands");
    return operands.subspan(index);
  }
  /// The literal string that starts at operand `index`.
  std::string_view string(uint32_t index) const;
  /// Names the instruction for an error message, as in "%7 = OpLoad (line 12)".
  std::string describe() const;
};

}  // namespace genvk::spirv
