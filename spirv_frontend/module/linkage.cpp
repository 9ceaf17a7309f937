#include "spirv_frontend/module/linkage.h"

namespace genvk::spirv {

std::vector<Symbol> symbols_of(const Module& module) {
  std::vector<Symbol> symbols;
  for (const Instruction& named : module.names()) {
    if (named.op != spv::Op::OpDecorate || !module.defines(named[0])) continue;
    if (module.decorations(named[0]).has(spv::Decoration::BuiltIn)) continue;
    const std::string_view name = named.string(2);
    symbols.push_back({name, named[0], static_cast<spv::LinkageType>(named[3 + name.size() / 4])});
  }
  return symbols;
}

std::string name_for_message(const Module& module, Id id) {
  for (const Symbol& symbol : symbols_of(module)) {
    if (symbol.id == id) return fmt::format("\"{}\"", symbol.name);
  }
  return fmt::format("%{}", id);
}

}  // namespace genvk::spirv
