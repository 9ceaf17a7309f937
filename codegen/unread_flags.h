#pragma once

#include <span>

#include "hardware/isa/errata.h"

namespace genvk::codegen {

/// The flags that a thread may have written and not read when it runs off the end of `code`, whose
/// structured branches are linked.
hw::FlagSet unread_flags_at_end(std::span<const hw::Instruction> code);

}  // namespace genvk::codegen
