// The types that a script's STRUCT statements declare.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tools/script/data_type.h"

namespace genvk::tools {

/// A structure laid out by one set of rules.
struct StructLayout {
  DataType type;
  uint32_t alignment = 1;
  /// Why these rules cannot lay it out. That is an error only if a buffer asks for them.
  std::string obstacle;
};

struct Structure {
  std::string name;
  std::array<StructLayout, 2> layouts;  ///< Indexed by Layout.

  const StructLayout& layout(Layout rules) const { return layouts[static_cast<size_t>(rules)]; }
};

}  // namespace genvk::tools
