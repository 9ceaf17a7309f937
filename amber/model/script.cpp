#include "amber/model/script.h"

#include <algorithm>

namespace genvk::amber {
namespace {

std::pair<uint32_t, uint32_t> slot_of(const Binding& binding) {
  return {binding.set, binding.binding};
}

}  // namespace

void Pipeline::specialize(Specialization specialization) {
  std::erase_if(specializations,
                [&](const Specialization& old) { return old.id == specialization.id; });
  specializations.push_back(specialization);
}

void Pipeline::bind(Binding binding) {
  const auto [first, last] = std::ranges::equal_range(bindings, slot_of(binding), {}, slot_of);
  bindings.insert(bindings.erase(first, last), std::move(binding));
}

const Binding* Pipeline::find_binding(uint32_t set, uint32_t binding) const {
  const auto found = std::ranges::find(bindings, std::pair(set, binding), slot_of);
  return found == bindings.end() ? nullptr : &*found;
}

uint64_t Pipeline::workgroup_size() const {
  uint64_t invocations = 1;
  for (const LocalSize& axis : interface.entry_point(entry_point, {name}).local_size) {
    const auto given = std::ranges::find_if(
        specializations, [&](const Specialization& each) { return each.id == axis.spec_id; });
    invocations *= given == specializations.end() ? axis.value : given->bits;
  }
  return invocations;
}

Specialization Specialization::of(uint32_t id, Scalar type, Number value) {
  Specialization specialization{.id = id, .size = type.bytes};
  type.store(value, reinterpret_cast<uint8_t*>(&specialization.bits));
  return specialization;
}

}  // namespace genvk::amber
