// The form of a validation rule, which rules.cpp, region_rules.cpp and cautions.cpp share.
#pragma once

#include <algorithm>
#include <span>

#include "hardware/isa/rules.h"

namespace genvk::hw::rules {

/// The instruction being checked, with the queries that many rules make.
struct Subject {
  const Instruction& inst;
  const Traits& traits;
  const Operand& dst = inst.dst;
  std::span<const Operand> sources{inst.src.data(), inst.source_count()};

  bool is(Opcode opcode) const { return inst.opcode == opcode; }
  bool any_source(auto test) const { return std::any_of(sources.begin(), sources.end(), test); }
  bool any_operand(auto test) const { return test(dst) || any_source(test); }
  bool has_type(Type type) const {
    return any_operand([&](const Operand& operand) { return operand.type == type; });
  }
  bool has_size(unsigned bytes) const {
    return any_operand([&](const Operand& operand) { return size_of(operand.type) == bytes; });
  }
  /// Whether the execution size counts the halves of doubles.
  bool counts_pairs() const { return traits.doubles_count_as_pairs && has_type(Type::DF); }
  unsigned lanes() const { return std::max(inst.exec_size / (counts_pairs() ? 2 : 1), 1); }
};

struct Rule {
  std::string_view name;
  std::string_view explanation;
  bool (*is_broken)(const Subject&);
};

std::optional<Violation> first_broken(std::span<const Rule> table, const Subject& subject);

/// The rules for where the operands of an ALU instruction lie. Each may rely on those before it.
std::span<const Rule> region_rules();

}  // namespace genvk::hw::rules
