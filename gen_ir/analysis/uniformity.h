#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/analysis/structure.h"
#include "gen_ir/function.h"

namespace genvk::ir {

/// Finds the values that are the same in all the active lanes of a thread, where they are defined.
/// Once close_loops has run, that holds at every use too.
class Uniformity {
 public:
  /// Across a workgroup, "all the active lanes" are those of all its threads.
  enum class Across : uint8_t { Thread, Workgroup };

  explicit Uniformity(const Function& function, Across across = Across::Thread);

  /// For an If, its Else and its EndIf, and for a BreakIf: whether the condition is uniform.
  /// For a Loop and its EndLoop: whether all the lanes that enter it leave together.
  /// For a store: whether all its operands are uniform.
  /// Of values made since the analysis, only literals are known to be uniform.
  bool is_uniform(Value value) const {
    return value.index < varying_.size() ? varying_[value.index] == 0 : function_.is_literal(value);
  }

  /// Whether `value` is defined in a loop that lanes leave at different times on the way to `user`.
  bool escapes_divergent_loop(Value value, Value user) const;
  bool is_uniform_at(Value value, Value user) const {
    return is_uniform(value) && !escapes_divergent_loop(value, user);
  }

  const Structure& structure() const { return structure_; }

 private:
  void mark(Value value);
  void mark_user(Use use);
  void mark_join(Value opening);
  void spread(Value value);

  const Function& function_;
  Structure structure_;
  std::vector<uint8_t> varying_;
  std::vector<Value> worklist_;
};

}  // namespace genvk::ir
