// The compiler's words of GENVK_DEBUG.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/compile.h"

namespace genvk::codegen {
namespace {

std::vector<std::string> read_skipped_passes(DebugWords& words) {
  const std::vector<std::string_view> optional = optional_pass_names();
  const std::string help = fmt::format("skip one of: {}", fmt::join(optional, ", "));
  std::vector<std::string> skipped;
  for (const std::string& pass : words.take_all("no-", "PASS", help)) {
    if (std::ranges::count(optional, pass) != 0) {
      skipped.push_back(pass);
    } else if (std::ranges::count(pass_names(), pass) != 0) {
      words.refuse("no-" + pass, "the code would be wrong without that pass");
    } else {
      words.refuse("no-" + pass, "there is no such pass; GENVK_DEBUG=help lists them");
    }
  }
  return skipped;
}

}  // namespace

DebugOptions read_debug_options(DebugWords& words) {
  DebugOptions options;
  for (const uint32_t width : {8, 16, 32}) {
    const std::string word = fmt::format("simd{}", width);
    if (!words.take(word, fmt::format("compile for {} lanes", width))) continue;
    if (options.simd_width == 0) {
      options.simd_width = width;
    } else {
      words.refuse(word, fmt::format("simd{} is given too", options.simd_width));
    }
  }
  options.force_spills = words.take("spill", "force spills");
  options.check = words.take("check", "verify after each pass");
  options.print.ir = words.take("ir", "print the optimized IR");
  options.print.assembly = words.take("asm", "print the assembly");
  options.print.passes = words.take("passes", "print the program after each pass");
  options.skipped_passes = read_skipped_passes(words);
  return options;
}

}  // namespace genvk::codegen
