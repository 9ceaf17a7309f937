// The out-of-line parts of instruction.h.

#include "spirv_frontend/module/instruction.h"

#include "gen_ir/core/shader.h"

namespace genvk::spirv {

void throw_compile_error(const std::string& message) { throw ir::CompileError(message); }

std::string_view Instruction::string(uint32_t index) const {
  const std::span<const uint32_t> words = from(index);
  const std::string_view text(reinterpret_cast<const char*>(words.data()), words.size_bytes());
  const size_t end = text.find('\0');
  require(end != std::string_view::npos, "a string has no end");
  return text.substr(0, end);
}

std::string Instruction::describe() const {
  std::string text = result != 0 ? fmt::format("%{} = {}", result, name_of(op)) : name_of(op);
  if (line != 0) text += fmt::format(" (line {})", line);
  return text;
}

}  // namespace genvk::spirv
