#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/opcodes.h"

namespace genvk::ir {

/// Follows a walk along the list. Each arm and each loop body is a scope, and what was defined in
/// a scope that is still open dominates the walk's position.
class Scopes {
 public:
  /// To be called with every marker.
  void cross(Op marker) {
    if (marker == Op::Else || marker == Op::EndIf || marker == Op::EndLoop) {
      scopes_[current_].is_open = false;
      current_ = scopes_[current_].parent;
    }
    if (marker == Op::If || marker == Op::Else || marker == Op::Loop) {
      scopes_.push_back({current_, true});
      current_ = static_cast<uint32_t>(scopes_.size() - 1);
    }
  }

  uint32_t current() const { return current_; }
  /// Scope 0 never is.
  bool is_open(uint32_t scope) const { return scopes_[scope].is_open; }

 private:
  struct Scope {
    uint32_t parent;
    bool is_open;
  };

  std::vector<Scope> scopes_{{0, false}, {0, true}};
  uint32_t current_ = 1;
};

}  // namespace genvk::ir
