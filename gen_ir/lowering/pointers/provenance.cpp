// Traces pointers by sparse, optimistic propagation along the def-use chains, as constant
// propagation does. An Address is the source of its region, and so is a constant that lies in local
// memory or in the constant data. PointerAdd, Phi and Select pass sources on, and meet them:
//
//   %a = address [0]                 One, region 0
//   %p = phi %a, %next               One, region 0
//   %next = pointer_add %p, 4        One, region 0
//   %q = select %c, %p, %b           Several, if %b is another buffer; its group joins that of %a
//
// A value changes at most four times, and each change visits its uses once, so the time is linear.

#include "gen_ir/lowering/pointers/provenance.h"

#include <numeric>

#include "abi/opencl_kernel.h"

namespace genvk::ir {

using State = Source::State;

Provenance::Provenance(const Shader& shader)
    : shader_(shader),
      function_(shader.function),
      sources_(function_),
      groups_(shader.regions.size() + 2),
      escapes_(groups_.size()) {
  std::iota(groups_.begin(), groups_.end(), 0);
  for (const Value value : function_) {
    const Op op = function_.op(value);
    if (op == Op::Address) {
      meet(value, {State::One, false, static_cast<uint32_t>(function_[value].immediate)});
    } else if (op != Op::Phi && op != Op::Select && op != Op::PointerAdd) {
      meet(value, {State::Unknown});
    }
    const auto operands = function_.operands(value);
    for (uint32_t i = 0; i < operands.size(); ++i) {
      if (!passes_pointer(op, i) || !function_.is_literal(operands[i])) continue;
      // An offset from null is how some programs turn an integer into a pointer.
      const bool is_from_null = op == Op::PointerAdd && function_.is_constant(operands[i], 0);
      meet(value, is_from_null ? Source{State::Unknown} : source_of_literal(operands[i]));
    }
  }
  while (!worklist_.empty()) {
    const Value value = worklist_.back();
    worklist_.pop_back();
    for (const Use use : function_.uses(value)) {
      if (passes_pointer(function_.op(use.user), use.index)) meet(use.user, sources_.get(value));
    }
  }
  find_escapes();
}

Source Provenance::source_of(Value value) const {
  return function_.is_literal(value) ? source_of_literal(value) : sources_.get(value);
}

Source Provenance::source_of_literal(Value literal) const {
  const auto bits = function_.as_constant(literal);
  if (!bits || *bits == 0) return {State::None, bits.has_value()};
  // Programs form addresses just outside an array, such as `table - 1`, and index back into it.
  using abi::address::kConstantData, abi::address::kLocalMemory, abi::address::kPrivateMemory;
  if (*bits < kLocalMemory / 2 || *bits >= kPrivateMemory) return {State::Unknown};
  return {State::One, false, *bits < kConstantData / 2 ? local_memory() : constant_data()};
}

Memory Provenance::memory_of(uint32_t region) const {
  if (region == local_memory()) return Memory::Local;
  if (region == constant_data()) return Memory::ConstantData;
  switch (shader_.regions[region].kind) {
    case Region::Kind::Private: return Memory::Private;
    case Region::Kind::Argument: return Memory::Argument;
    default: return Memory::Buffer;
  }
}

uint32_t Provenance::group_of(uint32_t region) {
  while (groups_[region] != region) region = groups_[region] = groups_[groups_[region]];
  return region;
}

void Provenance::meet(Value user, Source incoming) {
  const auto has_descriptor = [&](uint32_t region) {
    return memory_of(region) == Memory::Buffer || memory_of(region) == Memory::ConstantData;
  };
  const auto is_private = [&](uint32_t region) { return memory_of(region) == Memory::Private; };
  const Source old = sources_.get(user);
  Source met = old.state == State::None ? incoming : old;
  met.state = std::max(old.state, incoming.state);
  met.may_be_null = old.may_be_null || incoming.may_be_null;
  if (old.is_traced() && incoming.is_traced() && old.region != incoming.region) {
    const bool can_group = (is_private(old.region) && is_private(incoming.region)) ||
                           (has_descriptor(old.region) && has_descriptor(incoming.region));
    met.state = can_group ? State::Several : State::Unknown;
    if (can_group) unite(incoming.region, old.region);
  }
  if (met == old) return;
  sources_[user] = met;
  worklist_.push_back(user);
}

void Provenance::find_escapes() {
  for (const Value value : function_) {
    const Source source = sources_.get(value);
    if (!source.is_traced()) continue;
    for (const Use use : function_.uses(value)) {
      const Op op = function_.op(use.user);
      const bool is_followed = passes_pointer(op, use.index) && source_of(use.user).is_traced();
      if (is_followed || compares_integers(op) || (is_pointer_access(op) && use.index == 0))
        continue;
      escapes_[group_of(source.region)] = true;
    }
  }
  for (uint32_t region = 0; region < region_count(); ++region) {
    escapes_[region] = escapes_[group_of(region)];
  }
}

}  // namespace genvk::ir
