// The IR's text form, for dumps and tests. docs/internals/gen_ir.md has an example.
#pragma once

#include <string>
#include <string_view>

#include "gen_ir/core/shader.h"

namespace genvk::ir {

std::string to_text(const Shader& shader);
/// Reads what to_text writes, without verifying it. Throws a CompileError that names the line.
Shader parse(std::string_view text);

/// Prints single instructions, for to_text and for error messages.
/// Values are numbered in list order, so equal programs give equal text.
class Printer {
 public:
  explicit Printer(const Function& function);

  std::string instruction(Value value) const;

 private:
  std::string operand(Value value, bool is_float) const;

  const Function& function_;
  ValueMap<uint32_t> numbers_;
};

}  // namespace genvk::ir
