// Forms that some driver or manual avoids, though another driver emits them or may. Our compiler
// avoids them all. They are not rules of `check` (rules.h), which other drivers' code must pass.
#pragma once

#include <optional>

#include "hardware/isa/rules.h"

namespace genvk::hw {

/// The first caution that `inst` ignores on this GPU, if any. It must have passed `check`.
std::optional<Violation> check_cautions(const Instruction& inst, const Traits& traits);

}  // namespace genvk::hw
