#pragma once

#include <optional>
#include <vector>

#include "gen_ir/analysis/structure.h"
#include "gen_ir/shader.h"
#include "gen_ir/work_formula.h"

namespace genvk::ir {

/// Writes the trip counts of loops as terms over the dispatch's arguments.
class LoopBounds {
 public:
  /// An index among the terms, or nothing for a value that depends on memory.
  using Term = std::optional<uint32_t>;

  struct Bound {
    /// The least count that any counted exit allows.
    Term count;
    /// Whether the loop has an exit that is not counted, and so may end sooner.
    bool has_other_exit = false;
    /// Whether `count` depends on an argument.
    bool is_variable = false;
  };

  LoopBounds(const Shader& shader, std::vector<WorkTerm>& terms);

  Bound bound_of(Value loop);
  /// 1 if the condition holds in every invocation, 0 if in none, and else the interval of both.
  Term truth_of(Value condition);
  Term negate(Term truth) { return combine(WorkTerm::Kind::Subtract, constant(1), truth); }

  /// These append a term, which is unknown if an operand is.
  Term constant(uint32_t bits) { return append({WorkTerm::Kind::Constant, bits, 0}, false); }
  Term combine(WorkTerm::Kind kind, Term a, Term b);

 private:
  /// An exit that compares `phi + offsets` with a value that the loop does not change.
  struct CountedExit {
    Value phi;
    Value limit;
    std::vector<Value> offsets;
    bool is_unsigned = false;
    /// The exit is taken at the limit alone, or else above it if `is_upper`, or else below it.
    bool is_equality = false;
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
  Term up_to(Term most) { return combine(WorkTerm::Kind::Hull, constant(0), most); }
  Term argument(uint32_t offset);
  Term append(const WorkTerm& term, bool is_variable);

  const Function& function_;
  const Interface& interface_;
  const Structure structure_;
  std::vector<WorkTerm>& terms_;
  std::vector<bool> is_variable_;
  ValueMap<uint32_t> exits_index_;
  /// The first entry is empty, for the loops that have no exit.
  std::vector<Exits> exits_{1};
  ValueMap<uint8_t> is_loop_phi_;
  ValueMap<uint8_t> is_visited_;
  ValueMap<Term> translated_;
  uint32_t depth_ = 0;
};

}  // namespace genvk::ir
