// Symbolic trip counts, for the work estimate. loop_bounds.cpp describes the method.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "abi/work_formula.h"
#include "gen_ir/analysis/structure.h"
#include "gen_ir/core/shader.h"

namespace genvk::ir {

/// Expresses the trip counts of loops as terms of interval arithmetic over the dispatch's
/// arguments, and appends those terms to a formula.
class LoopBounds {
 public:
  /// An index into the formula's terms, or nullopt for an unknown value, such as a loaded one.
  using Term = std::optional<uint32_t>;

  struct Bound {
    /// The smallest trip count among the counted exits.
    Term count;
    /// Whether the loop has an exit that is not counted, and so may end sooner.
    bool has_other_exit = false;
    /// Whether `count` depends on an argument.
    bool is_variable = false;
  };

  LoopBounds(const Shader& shader, std::vector<abi::WorkTerm>& terms);

  Bound bound_of(Value loop);
  /// The interval [1, 1] if the condition holds in every invocation, [0, 0] if it holds in none,
  /// and otherwise [0, 1].
  Term truth_of(Value condition);
  Term negate(Term truth) { return combine(abi::WorkTerm::Kind::Subtract, constant(1), truth); }

  /// These append a term. The result of `combine` is unknown if either operand is.
  Term constant(uint32_t bits) { return append({abi::WorkTerm::Kind::Constant, bits, 0}, false); }
  Term combine(abi::WorkTerm::Kind kind, Term a, Term b);

 private:
  /// An exit that compares `phi + offsets` with `limit`, where `phi` is in the loop's header.
  struct CountedExit {
    Value phi;
    Value limit;
    std::vector<Value> offsets;
    bool is_unsigned = false;
    /// Whether the exit is taken only exactly at the limit.
    bool is_equality = false;
    /// Otherwise, whether it is taken above the limit and not below it.
    bool is_upper = false;
  };
  struct Exits {
    std::vector<CountedExit> counted;
    bool has_other = false;
  };

  void add_exit(Value loop, Value condition, bool is_negated, uint32_t depth);
  Value strip_invariants(Value loop, Value value, std::vector<Value>& addends) const;
  Term count_of(const CountedExit& exit, Value loop);
  Term end_of(const CountedExit& exit);
  Term sum_of(const std::vector<Value>& addends);

  Term term_of(Value value);
  Term translate(Value value);
  Term translate_condition(Value condition);
  Term translate_phi(Value phi);
  Term translate_built_in(Value value);
  Term translate_unsigned(Value value);
  Term unsigned_of(Value value);
  /// The interval [0, max].
  Term up_to(Term max) { return combine(abi::WorkTerm::Kind::Hull, constant(0), max); }
  Term argument(uint32_t offset);
  Term append(const abi::WorkTerm& term, bool is_variable);

  const Function& function_;
  const abi::Interface& interface_;
  const Structure structure_;
  std::vector<abi::WorkTerm>& terms_;
  /// For each term, whether it depends on an argument.
  std::vector<bool> is_variable_;
  /// For each Loop, its index in `exits_`.
  ValueMap<uint32_t> exits_index_;
  /// Entry 0 is empty, so that an index of 0 belongs to no loop.
  std::vector<Exits> exits_{1};
  ValueMap<uint8_t> is_loop_phi_;
  ValueMap<uint8_t> is_visited_;
  ValueMap<Term> translated_;
  uint32_t depth_ = 0;
};

}  // namespace genvk::ir
