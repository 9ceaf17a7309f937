// Dominance without a control-flow graph, for passes that walk the list once.
#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/core/opcodes.h"

namespace genvk::ir {

/// Tracks the open scopes during a walk. Each arm of an If and each loop body is a scope. A value
/// that was defined in a scope that is still open dominates the walk's position.
class Scopes {
 public:
  /// The walk must call this for every marker that it passes.
  void cross(Op marker) {
    if (closes_scope(marker)) {
      scopes_[current_].is_open = false;
      current_ = scopes_[current_].parent;
    }
    if (opens_scope(marker)) {
      scopes_.push_back({current_, true});
      current_ = static_cast<uint32_t>(scopes_.size() - 1);
    }
  }

  uint32_t current() const { return current_; }
  /// Scope 0 is never open, so 0 can mean "no scope". The function's own scope is 1.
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
