#include "gen_ir/analysis/structure.h"

namespace genvk::ir {

Structure::Structure(const Function& function) : places_(function.value_bound()) {
  std::vector<Value> open;
  Value loop;
  uint32_t position = 0;
  for (Value value : function) {
    const Op op = function.op(value);
    Place& place = places_[value.index];
    bool breaks = op == Op::BreakIf;
    if (op == Op::EndIf || op == Op::EndLoop) {
      Place& opening = places_[open.back().index];
      opening.partner = value;
      place.partner = open.back();
      open.pop_back();
      loop = opening.loop;
      breaks = op == Op::EndIf && opening.holds_break;
    }
    place.position = ++position;
    place.loop = loop;
    if (breaks) places_[open.back().index].holds_break = true;
    if (op == Op::If || op == Op::Loop) open.push_back(value);
    if (op == Op::Loop) loop = value;
  }
}

}  // namespace genvk::ir
