// Lists of numbers, as people type them and as programs and spreadsheets export them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tools/support/errors.h"

namespace genvk::tools {

/// Whether the file's extension says that it holds numbers as text.
bool has_number_extension(const std::string& path);

/// Gets each cell as Scalar::parse spells numbers, or as it stands if it is no number.
using TakeCell = std::function<void(const std::string& cell, const Location& where)>;

/// Gives `take` the cells of a table, row by row. Spaces, tabs, commas or semicolons separate them,
/// and '#' starts a comment. Headings above the table are skipped, with a note on standard error.
///
/// Throws an InputError for a missing value, and for a comma that can be read in two ways. In "1,5"
/// it could be a decimal mark only if the numbers `may_have_fractions`.
void read_number_table(const std::string& path, std::string_view text, bool may_have_fractions,
                       const TakeCell& take);

}  // namespace genvk::tools
