// The assembly listing. The disassembler prints one line for each instruction, and labels between.
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "codegen/emit/emit.h"
#include "codegen/registers/intervals.h"
#include "hardware/isa/disassemble.h"

namespace genvk::codegen {

std::string annotated_listing(std::span<const uint8_t> bytes, const MachineCode& code,
                              const Program& program, const hw::Traits& traits) {
  const Intervals intervals(program);
  std::istringstream lines(hw::disassemble(bytes, traits));
  std::string listing;
  auto origin = code.origins.begin();
  for (std::string line; std::getline(lines, line); listing += line + '\n') {
    const bool is_label = line.ends_with(':');
    if (is_label || origin == code.origins.end()) continue;
    const size_t comment = std::min(line.find("//"), line.size());
    const uint32_t source_line = program.instructions[*origin].line;
    line = fmt::format("{:<119} // {:3} live{}{}", line.substr(0, comment),
                       registers_for(intervals.pressure[*origin]),
                       source_line != 0 ? fmt::format(", line {}", source_line) : "",
                       comment < line.size() ? "," + line.substr(comment + 2) : "");
    ++origin;
  }
  return listing;
}

}  // namespace genvk::codegen
