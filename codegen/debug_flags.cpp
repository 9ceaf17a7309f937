#include "codegen/debug_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "hardware/gpu.h"

namespace genvk::codegen {
namespace {

struct Word {
  std::string_view name;
  std::string_view help;
  void (*apply)(DebugFlags&);
};

constexpr Word kWords[] = {
    {"simd8", "compile for 8 lanes", [](DebugFlags& f) { f.compiler.simd_width = 8; }},
    {"simd16", "compile for 16 lanes", [](DebugFlags& f) { f.compiler.simd_width = 16; }},
    {"simd32", "compile for 32 lanes", [](DebugFlags& f) { f.compiler.simd_width = 32; }},
    {"spill", "force spills", [](DebugFlags& f) { f.compiler.force_spills = true; }},
    {"check", "verify after each pass", [](DebugFlags& f) { f.compiler.check = true; }},
    {"swap-logic", "miscompile: swap what a negated source of and, or, xor and not means",
     [](DebugFlags& f) { f.swap_logical_modifiers = true; }},
    {"drop-qword", "miscompile: ignore the 64-bit region rule of Cherryview and Broxton",
     [](DebugFlags& f) { f.drop_qword_rule = true; }},
    {"ir", "print the optimized IR", [](DebugFlags& f) { f.print_ir = true; }},
    {"asm", "print the assembly", [](DebugFlags& f) { f.print_assembly = true; }},
    {"passes", "print the program after each pass", [](DebugFlags& f) { f.print_passes = true; }},
    {"batch", "print each command buffer", [](DebugFlags& f) { f.print_batches = true; }},
    {"bindless", "keep all descriptor sets in the heap, on Gen9",
     [](DebugFlags& f) { f.bindless = true; }},
    {"unbroken", "neither split long work nor let it be preempted",
     [](DebugFlags& f) { f.unbroken = true; }},
    {"sync", "wait after each dispatch and submission",
     [](DebugFlags& f) { f.synchronous = true; }},
};

constexpr std::string_view kSkipPrefix = "no-";

std::string help_text() {
  std::string text = "GENVK_DEBUG takes a comma-separated list of:\n";
  for (const Word& word : kWords) text += fmt::format("  {:10} {}\n", word.name, word.help);
  return text + fmt::format("  {:10} skip one of: {}\n", "no-PASS", fmt::join(pass_names(), ", "));
}

bool is_pass(std::string_view name) { return std::ranges::count(pass_names(), name) != 0; }

void apply_word(std::string_view word, DebugFlags& flags) {
  if (const Word* known = std::ranges::find(kWords, word, &Word::name); known != std::end(kWords)) {
    known->apply(flags);
  } else if (word == "help") {
    flags.messages += help_text();
  } else if (word.starts_with(kSkipPrefix) && is_pass(word.substr(kSkipPrefix.size()))) {
    flags.compiler.skipped_passes.emplace_back(word.substr(kSkipPrefix.size()));
  } else {
    flags.messages +=
        fmt::format("genvk: GENVK_DEBUG has no word '{}'; GENVK_DEBUG=help lists them\n", word);
  }
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

/// One write, so that the dumps of parallel compilations do not interleave.
void print_section(std::string_view shader, std::string_view title, std::string_view text) {
  std::fputs(fmt::format("; {}: {}\n{}\n", shader, title, text).c_str(), stderr);
}

}  // namespace

DebugFlags parse_debug_flags(std::string_view text) {
  DebugFlags flags;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const std::string_view word = trim(text.substr(start, end - start));
    if (!word.empty()) apply_word(word, flags);
    start = end + 1;
  }
  return flags;
}

const DebugFlags& debug_flags() {
  static const DebugFlags flags = [] {
    const char* text = std::getenv("GENVK_DEBUG");
    DebugFlags parsed = parse_debug_flags(text != nullptr ? text : "");
    std::fputs(parsed.messages.c_str(), stderr);
    return parsed;
  }();
  return flags;
}

Kernel compile_with_flags(ir::Shader shader, const hw::Gpu& gpu, Options options,
                          const DebugFlags& flags) {
  const std::string name = shader.name;
  options.debug = flags.compiler;
  options.keep_text |= flags.print_ir || flags.print_assembly;
  if (flags.print_passes) {
    options.dump = [&name, other = std::move(options.dump)](std::string_view pass,
                                                            std::string_view text) {
      print_section(name, fmt::format("after {}", pass), text);
      if (other) other(pass, text);
    };
  }
  hw::Gpu believed = gpu;
  believed.traits.logical_source_modifiers ^= flags.swap_logical_modifiers;
  believed.traits.qword_aligned_64bit_regions &= !flags.drop_qword_rule;
  Kernel kernel = compile(std::move(shader), believed, options);
  if (flags.print_ir) print_section(name, "Gen IR", kernel.ir_text);
  if (flags.print_assembly) {
    print_section(name, fmt::format("SIMD{} assembly", kernel.simd_width), kernel.assembly);
  }
  return kernel;
}

}  // namespace genvk::codegen
