// Value numbering up to a constant. An address that differs by a constant from one that dominates
// it becomes that one plus the constant: one addition, however long its own expression was.

#include "gen_ir/analysis/linear_form.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/optimize/value_table.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

void share_addresses(Shader& shader, const Target& target) {
  Function& function = shader.function;
  // For an address, 1 more than the place of its form, once that is known.
  ValueMap<uint32_t> form_numbers(function);
  uint32_t address_count = 0;
  for (Value value : function) {
    if (!has(function.op(value), kLoad | kStore | kAtomic)) continue;
    form_numbers[function.operand(value, address_operand(function.op(value)))] = 1;
    ++address_count;
  }

  Ranges ranges(shader, target);
  Scopes scopes;
  ValueTable table(function, scopes, address_count);
  std::vector<LinearForm> forms;
  forms.reserve(address_count);
  Builder b(function);
  for (Value value : function) {
    if (has(function.op(value), kMarker)) scopes.cross(function.op(value));
    ranges.update(value);
    if (form_numbers.get(value) == 0 || !has(function.op(value), kPure)) continue;
    const LinearForm& form = forms.emplace_back(linear_form(function, ranges, value));
    form_numbers[value] = static_cast<uint32_t>(forms.size());
    const auto form_of = [&](Value other) -> const LinearForm& {
      return forms[form_numbers[other] - 1];
    };
    const Value anchor =
        table.find_or_add(value, static_cast<uint32_t>(form.base.hash()), [&](Value other) {
          return function.type(other) == function.type(value) && form_of(other).base == form.base;
        });
    if (!anchor) continue;
    b.stand_in_for(value);
    const uint64_t distance = static_cast<uint64_t>(form.offset) - form_of(anchor).offset;
    const Value shared = add_constant(b, anchor, distance);
    if (shared == value) continue;
    function.replace(value, shared);
    ranges.update(shared);
  }
}

}  // namespace genvk::ir
