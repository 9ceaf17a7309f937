// Fills in the Structure in one walk, with a stack of the open Ifs and Loops.

#include "gen_ir/analysis/structure.h"

namespace genvk::ir {

Structure::Structure(const Function& function) : entries_(function.value_bound()) {
  std::vector<Value> open;
  Value loop;
  uint32_t position = 0;
  for (Value value : function) {
    const Op op = function.op(value);
    Entry& entry = entries_[value.index];
    entry.position = ++position;
    entry.loop = loop;
    if (!has(op, kMarker)) continue;
    bool breaks = op == Op::BreakIf;
    if (closes_construct(op)) {
      Entry& opening = entries_[open.back().index];
      opening.partner = value;
      entry.partner = open.back();
      open.pop_back();
      entry.loop = loop = opening.loop;
      breaks = op == Op::EndIf && opening.holds_break;
    }
    if (breaks) entries_[open.back().index].holds_break = true;
    if (opens_construct(op)) open.push_back(value);
    if (op == Op::Loop) loop = value;
  }
}

}  // namespace genvk::ir
