// The position and the nesting of each instruction.
#pragma once

#include <cstdint>
#include <vector>

#include "gen_ir/core/function.h"

namespace genvk::ir {

/// A snapshot: it describes the function as it was at construction.
class Structure {
 public:
  explicit Structure(const Function& function);

  /// The position in the list, from 1. Literals and newer instructions are at 0.
  uint32_t position(Value value) const { return at(value).position; }
  /// The innermost Loop around an instruction. A loop's own two markers are outside it.
  Value loop_of(Value value) const { return at(value).loop; }
  /// The EndIf of an If or the EndLoop of a Loop, and the reverse.
  Value partner(Value marker) const { return at(marker).partner; }
  /// Whether `value` lies strictly between an If or a Loop and its partner.
  bool contains(Value opening, Value value) const {
    return position(opening) < position(value) && position(value) < position(partner(opening));
  }
  /// Whether an If contains a BreakIf of a loop around that If.
  bool holds_break(Value branch) const { return at(branch).holds_break; }

 private:
  struct Entry {
    uint32_t position = 0;
    Value loop;
    Value partner;
    bool holds_break = false;
  };

  const Entry& at(Value value) const {
    return entries_[value.index < entries_.size() ? value.index : 0];
  }

  std::vector<Entry> entries_;
};

}  // namespace genvk::ir
