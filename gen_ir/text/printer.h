#pragma once

#include <string>

#include "gen_ir/function.h"

namespace genvk::ir {

/// Writes instructions. Values are numbered along the list, so equal programs print alike.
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
