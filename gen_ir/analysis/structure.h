#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/function.h"

namespace genvk::ir {

/// Where each instruction stands among the markers, at the time of construction.
class Structure {
 public:
  explicit Structure(const Function& function);

  /// Counts from 1 along the list. Literals, and instructions made since, are at 0.
  uint32_t position(Value value) const { return at(value).position; }
  /// The innermost Loop around an instruction. A loop's own two markers are outside it.
  Value loop_of(Value value) const { return at(value).loop; }
  /// The EndIf of an If, the EndLoop of a Loop, and the other way round.
  Value partner(Value marker) const { return at(marker).partner; }
  /// Whether `value` stands between an If or a Loop and its partner.
  bool contains(Value opening, Value value) const {
    return position(opening) < position(value) && position(value) < position(partner(opening));
  }
  /// Whether an If holds a BreakIf that leaves it.
  bool holds_break(Value branch) const { return at(branch).holds_break; }

 private:
  struct Place {
    uint32_t position = 0;
    Value loop;
    Value partner;
    bool holds_break = false;
  };

  const Place& at(Value value) const {
    return places_[value.index < places_.size() ? value.index : 0];
  }

  std::vector<Place> places_;
};

}  // namespace genvk::ir
