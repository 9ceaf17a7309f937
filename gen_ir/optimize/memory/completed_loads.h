// Which loads have their reply before the invocation's next write to a buffer is sent.
#pragma once

#include <span>
#include <vector>

#include "gen_ir/analysis/clobbers.h"
#include "gen_ir/analysis/structure.h"

namespace genvk::ir {

/// Those of `loads` that no later write to a buffer can overtake, even if the two go to different
/// units. The loads must be in list order, and the result is too.
std::vector<Value> complete_before_writes(const Function& function, const Structure& structure,
                                          const Clobbers& clobbers, std::span<const Value> loads);

}  // namespace genvk::ir
