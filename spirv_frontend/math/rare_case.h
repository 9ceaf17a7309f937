// A branch inside a formula.
#pragma once

#include <functional>
#include <vector>

#include "spirv_frontend/math/operators.h"

namespace genvk::spirv {

/// Gives the values of `rare()` where the condition holds, and `usual` elsewhere. The code of
/// `rare` is in a branch, which a thread skips if no lane needs it.
inline std::vector<ir::Value> in_rare_case(Condition condition, const std::vector<ir::Value>& usual,
                                           const std::function<std::vector<ir::Value>()>& rare) {
  ir::Builder& b = condition.builder();
  b.begin_if(condition);
  std::vector<ir::Value> values = rare();
  b.end_if_without_else();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = b.emit(ir::Op::Phi, type_of(b, usual[i]), {values[i], usual[i]});
  }
  return values;
}

}  // namespace genvk::spirv
