// Reads text files of numbers, as people type them and as programs and spreadsheets export them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "support/errors.h"

namespace genvk::amber {

/// Whether the file's extension says that it holds numbers as text.
bool has_number_extension(const std::string& path);

/// Receives one cell, with a point as its decimal mark. A cell that is not a number is passed on
/// too, so that the caller can refuse it and name the type that it wanted.
using TakeCell = std::function<void(const std::string& cell, const Location& where)>;

/// Passes the cells of a table to `take`, row by row. Spaces, tabs, commas or semicolons separate
/// cells, and '#' starts a comment. Headings above the table are skipped, with a note on standard
/// error. `path` is used in messages, and its extension may hint at the separator.
///
/// Throws an InputError for a missing value, and for a comma that can be read in two ways. The
/// comma in "1,5" can be a decimal mark only if the numbers `may_have_fractions`.
void read_number_table(const std::string& path, std::string_view text, bool may_have_fractions,
                       const TakeCell& take);

}  // namespace genvk::amber
