// The machine IR as text, for dumps and for tests of its passes:
//
//   value %3 size=64 align=64 phi masked
//   add(16) %3:f, -%1:f, %2+4<0>:f sat
//   cmp(1) _:d, %2<0>:d, 0x0:d nomask ne flag=4
//   break(16) flag=4 if divergent
//
// An operand is a value, an offset in bytes, a stride in bytes or an [extent], and a type. The
// stride is left out where the lanes are packed. A value needs no `value` line if it is just what
// its first operand shows.
#pragma once

#include <string>
#include <string_view>

#include "codegen/machine/program.h"

namespace genvk::codegen {

std::string to_text(const Program& program);

/// Throws std::invalid_argument, naming the line.
Program parse_program(std::string_view text);

}  // namespace genvk::codegen
