// Text for people to read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace genvk::tools {

/// Keeps a name on one line and away from the terminal: "a\nb" has a backslash and an n.
std::string printable(std::string_view text);

/// Keeps letters, digits, '-' and '_', so that the name is safe in a path or a script.
std::string plain_name(std::string_view text);

std::string lower_case(std::string_view text);

using TableRow = std::vector<std::string>;

/// Aligns the first column to the left and the others to the right.
std::string format_table(const std::vector<TableRow>& rows);

}  // namespace genvk::tools
