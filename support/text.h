// Helpers for names and messages: escaping, look-up by name, and aligned tables.
#pragma once

#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace genvk {

/// Escapes control characters, as in "a\nb" or "\x1b", so that a user's text stays on one line and
/// cannot steer the terminal.
std::string printable(std::string_view text);

/// Makes text safe as part of a file name or as a word of a script. Keeps the first 100 bytes, and
/// replaces each but ASCII letters, digits and '-' with '_'.
std::string plain_name(std::string_view text);

std::string lower_case(std::string_view text);

/// Returns the text before and the text after the first `separator`. With no separator, the second
/// is empty.
std::pair<std::string, std::string> split_at(const std::string& text, char separator);

/// Finds the item whose `name` member is `name`. Returns null if there is none.
template <typename Items>
auto find_named(const Items& items, std::string_view name) -> decltype(&*std::begin(items)) {
  for (const auto& item : items) {
    if (item.name == name) return &item;
  }
  return nullptr;
}

/// Lists the items' `name` members as "a, b, c", for a message that offers the valid choices.
template <typename Items>
std::string join_names(const Items& items) {
  std::string names;
  for (const auto& item : items) names.append(names.empty() ? "" : ", ").append(item.name);
  return names;
}

using TableRow = std::vector<std::string>;

/// Lays the rows out in columns. The first column is left-aligned and the others are right-aligned.
std::string format_table(const std::vector<TableRow>& rows);

}  // namespace genvk
