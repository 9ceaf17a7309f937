// The machine IR as text, for dumps and for tests of its passes:
//
//   value %3 size=64 align=64 phi masked
//   add(16) %3:f, -%1:f, %2+4<0>:f sat
//   cmp(1) _:d, %2<0>:d, 0x0:d nomask ne flag=4
//   break(16) flag=4 if divergent
//
// An instruction is its name, its lane count, the destination, the sources, and attributes.
//
//   %2+4<0>:f     The value %2, from byte 4, with a stride of 0 bytes, as floats. Packed lanes
//                 have no stride written. A leading - negates, and | takes the magnitude.
//   %2[64]:ud     An extent of 64 bytes, such as a payload.
//   _:d           The null destination, or no source.
//   flag=4 if     Predicated on the flag value %4. `unless` inverts the predicate.
//
// A `value` line declares a value. It is left out where the first operand that names the value
// implies all that it would say.
#pragma once

#include <string>
#include <string_view>

#include "codegen/machine/program.h"

namespace genvk::codegen {

std::string to_text(const Instruction& inst);
std::string to_text(const Program& program);

/// Throws std::invalid_argument, with the line that it cannot read.
Program parse_program(std::string_view text);

}  // namespace genvk::codegen
