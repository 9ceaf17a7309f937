// The symbols that a module imports and exports.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spirv_frontend/module/module.h"

namespace genvk::spirv {

struct Symbol {
  std::string_view name;
  Id id = 0;
  spv::LinkageType linkage{};
};

/// The functions and variables with a linkage name. Built-in variables are left out.
std::vector<Symbol> symbols_of(const Module& module);

/// The id's linkage name in quotes, or else its number.
std::string name_for_message(const Module& module, Id id);

}  // namespace genvk::spirv
