#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <string_view>

namespace genvk::spirv {

using Id = uint32_t;

std::string name_of(spv::Op value);
std::string name_of(spv::Capability value);
std::string name_of(spv::BuiltIn value);
std::string name_of(spv::StorageClass value);
std::string name_of(spv::ExecutionMode value);

[[noreturn]] void throw_compile_error(const std::string& message);

/// Refuses the module. Whoever walks the instructions adds which one was at fault.
template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_compile_error(fmt::format(format, arguments...));
}

inline void require(bool condition, const char* complaint) {
  if (!condition) fail("{}", complaint);
}

inline void require_within(uint64_t amount, uint32_t limit, const char* what) {
  if (amount > limit) fail("past the limit of {} {}", limit, what);
}

/// Whether a word of SPIR-V mask bits has any of `masks`.
template <typename... Masks>
constexpr bool has_any(uint32_t word, Masks... masks) {
  return (word & (static_cast<uint32_t>(masks) | ...)) != 0;
}

/// A view of one instruction's words.
struct Instruction {
  spv::Op op = spv::Op::OpNop;
  Id type = 0;
  Id result = 0;
  /// From OpLine, or 0.
  uint32_t line = 0;
  /// The words after the result's type and id.
  std::span<const uint32_t> operands;

  uint32_t size() const { return operands.size(); }
  uint32_t operator[](uint32_t index) const {
    require(index < operands.size(), "too few operands");
    return operands[index];
  }
  std::span<const uint32_t> from(uint32_t index) const {
    require(index <= operands.size(), "too few operands");
    return operands.subspan(index);
  }
  std::string_view string(uint32_t index) const;
  /// As in "%7 = OpLoad (line 12)".
  std::string describe() const;
};

}  // namespace genvk::spirv
