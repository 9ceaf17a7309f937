#include "support/debug_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace genvk {

DebugWords::DebugWords(std::string_view text) {
  constexpr std::string_view kSeparators = ", \t\r\n";
  size_t start = text.find_first_not_of(kSeparators);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(kSeparators, start);
    untaken_.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSeparators, end);
  }
}

DebugWords DebugWords::from_environment() {
  const char* text = std::getenv("GENVK_DEBUG");
  return DebugWords(text != nullptr ? text : "");
}

bool DebugWords::take(std::string_view word, std::string_view help) {
  help_ += fmt::format("  {:10} {}\n", word, help);
  return std::erase(untaken_, word) != 0;
}

std::vector<std::string> DebugWords::take_all(std::string_view prefix, std::string_view placeholder,
                                              std::string_view help) {
  help_ += fmt::format("  {:10} {}\n", fmt::format("{}{}", prefix, placeholder), help);
  std::vector<std::string> endings;
  const auto has_prefix = [&](const std::string& word) { return word.starts_with(prefix); };
  for (const std::string& word : untaken_) {
    if (has_prefix(word)) endings.push_back(word.substr(prefix.size()));
  }
  std::erase_if(untaken_, has_prefix);
  return endings;
}

void DebugWords::refuse(std::string_view word, std::string_view reason) {
  refusals_ += fmt::format("genvk: GENVK_DEBUG ignores '{}': {}\n", word, reason);
}

std::string DebugWords::messages() const {
  std::string text = refusals_;
  if (std::ranges::count(untaken_, "help") != 0)
    text += "GENVK_DEBUG takes a comma-separated list of:\n" + help_;
  for (const std::string& word : untaken_) {
    if (word == "help") continue;
    text += fmt::format("genvk: GENVK_DEBUG has no word '{}' here; GENVK_DEBUG=help lists them\n",
                        word);
  }
  return text;
}

}  // namespace genvk
