// Loops whose trip count is known only at run time, and a test for how many iterations are left.
#pragma once

#include <cstdint>
#include <optional>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/optimize/loops/loop_body.h"

namespace genvk::ir {

/// The exit test of a loop that counts by an invariant step towards an invariant bound.
class RunTimeCount {
 public:
  /// The most iterations that `look_ahead` can ask for.
  static constexpr uint32_t kMaxIterations = 8;

  /// Recognizes a loop whose only exit is such a test at the end of its body.
  static std::optional<RunTimeCount> of(const Function& function, const LoopBody& body);

  /// The value that the exit compares with the bound.
  Value tested() const { return tested_; }

  /// An estimate of the most iterations that the loop can have, or UINT32_MAX.
  uint64_t most_iterations(const Function& function, const Ranges& ranges) const;

  /// Builds, before the loop, a Bool that is true only if the loop has at least `iterations`.
  Value look_ahead(Builder& builder, const LoopBody& body, uint32_t iterations);
  /// Builds a Bool that is false only if as many more follow an iteration in which tested() had
  /// this value. It may be used only where the Bool of look_ahead() is true.
  Value has_too_few_after(Builder& builder, Value tested) const {
    return may_exit(builder, tested, limit_);
  }

 private:
  bool match_tested(const Function& function, const LoopBody& body, Value tested);
  /// Whether the loop goes on while the tested value is below the bound.
  bool counts_up(const Function& function) const;
  /// The limit for `tests` exit tests in a row, which is the bound moved back by all steps between
  /// them. For an equality, it is that distance itself.
  Value limit_for(Builder& builder, Value stride, uint32_t tests) const;
  /// Whether one of the tests of `limit` may leave the loop, if the first is of `tested`.
  Value may_exit(Builder& builder, Value tested, Value limit) const;

  /// The comparison that leaves the loop, and its operand that changes.
  Op comparison_ = Op::UGe;
  uint32_t tested_side_ = 0;
  Value bound_;
  Value tested_;
  Value counter_;
  /// An iteration adds `step_` to the counter, and tests the old counter plus `lead_`, if any.
  Value step_;
  Value lead_;
  /// The limit of has_too_few_after().
  Value limit_;
};

}  // namespace genvk::ir
