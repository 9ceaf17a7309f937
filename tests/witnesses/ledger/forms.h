// Names an instruction's forms, so that two compilers' instructions can be compared.
#pragma once

#include <set>
#include <string>

#include "hardware/isa/instruction.h"

namespace genvk {

using Forms = std::set<std::string>;

/// Adds a form for each aspect that the manuals set rules on: the instruction's types, its size,
/// each operand's region, its modifiers and its message. `send` has no indirect descriptor.
void add_aspects(const hw::Instruction& inst, const hw::SendFields& send, const hw::Traits& traits,
                 Forms& forms);

/// Names all those aspects together, with the masking and each operand's alignment, as in
/// "(W) add x16 d<1> d<1> w<2>+sub". It leaves out what no rule depends on: register numbers,
/// immediates' values, signedness, and which condition is tested.
std::string whole_form(const hw::Instruction& inst, const hw::SendFields& send,
                       const hw::Traits& traits);

}  // namespace genvk
