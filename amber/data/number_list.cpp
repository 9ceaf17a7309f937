// Reads a table of numbers whose separator and decimal mark are not known in advance.
//
// A comma can separate values, mark decimals or group thousands, and a wrong guess would silently
// give other numbers. So after skipping the headings, the reader makes three passes over the rows:
//   1. choose_separator picks a semicolon, a tab, a comma or a space.
//   2. survey collects evidence from the whole file: row lengths, decimal points, filled columns.
//   3. read_row passes on the cells, and throws where the evidence leaves a comma ambiguous.
// The invariant: values are returned only if one meaning of the commas fits the whole file.
//
//   1,5;2,5     is 1.5 and 2.5: semicolons separate, so the commas are decimal marks.
//   1,5,2       is 1, 5 and 2: no number has two decimal marks.
//   1,5         is 1 and 5 for integers, and is refused for floats, where it could be 1.5.
#include "amber/data/number_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "amber/data/data_type.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

constexpr std::string_view kSpaces = " \t\f\v";
constexpr std::string_view kDigits = "0123456789";

bool contains(std::string_view text, std::string_view any_of) {
  return text.find_first_of(any_of) != text.npos;
}

std::string_view trimmed(std::string_view text, std::string_view unwanted = kSpaces) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

/// Splits the text at any of the separators, except inside double quotes.
std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> fields;
  size_t start = 0;
  bool is_quoted = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && text[at] == '"') is_quoted = !is_quoted;
    if (at < text.size() && (is_quoted || separators.find(text[at]) == separators.npos)) continue;
    fields.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return fields;
}

/// Cuts the line at '#'. A spreadsheet's error, such as #N/A or #DIV/0!, is kept: it occupies a
/// value's cell, and must be refused rather than dropped.
std::string_view without_comment(std::string_view line) {
  const size_t hash = line.find('#');
  if (hash == line.npos) return line;
  const std::string_view word = split(line.substr(hash), " \t,;")[0];
  const bool is_error = word == "#N/A" || (word.size() > 3 && std::isupper(word[1] & 0x7f) &&
                                           contains(word.substr(word.size() - 1), "!?"));
  return is_error ? line : line.substr(0, hash);
}

/// Replaces the Unicode minus sign and no-break space, which word processors and web pages write,
/// with their ASCII forms.
std::string with_plain_characters(std::string_view text) {
  constexpr std::pair<std::string_view, char> kLookalikes[] = {{"\u2212", '-'}, {"\u00a0", ' '}};
  std::string plain;
  for (text = trimmed(text, " "); !text.empty(); text.remove_prefix(1)) {
    plain += text[0];
    for (const auto& [lookalike, ascii] : kLookalikes) {
      if (!plain.ends_with(lookalike)) continue;
      // Between digits, a no-break space groups thousands. It stays, so that the cell is refused.
      const size_t at = plain.size() - lookalike.size();
      if (at == 0 || !contains({&plain[at - 1], 1}, kDigits) ||
          !contains(text.substr(1, 1), kDigits))
        plain.replace(at, lookalike.size(), 1, ascii);
    }
  }
  return plain;
}

bool is_number(std::string_view text) {
  return Scalar{Scalar::Kind::Float, 8}.parse(text).has_value();
}

/// Whether the line is a heading: no cell starts like a number or is a word for a missing or
/// Boolean value, and fewer than half of the line's words are numbers.
bool is_heading(std::string_view line) {
  for (const std::string_view cell : split(line, ",;\t")) {
    const std::string first = lower_case(split(trimmed(cell, " \""), " ")[0]);
    if (first.empty()) continue;
    if (is_number(first) || contains(first.substr(0, 1), "0123456789+-.#$([") || first == "na" ||
        first == "n/a" || first == "null" || first == "none" || first == "true" ||
        first == "false") {
      return false;
    }
  }
  // A labelled row, such as "x 1 2", is not a heading.
  const std::vector<std::string_view> words = split(line, kSpaces);
  return std::ranges::count_if(words, is_number) * 2 < std::ssize(words);
}

/// Whether the text could be a number with its thousands grouped, as "1,234,567.5" is.
bool has_thousands_groups(std::string_view text, std::string_view mark, char decimal_mark) {
  text = trimmed(text.substr(0, text.find(decimal_mark)), " +-\"");
  const std::vector<std::string_view> groups = split(text, mark);
  const auto has_digits = [](std::string_view group, size_t min_digits) {
    return group.size() >= min_digits && group.size() <= 3 &&
           group.find_first_not_of(kDigits) == group.npos;
  };
  return groups.size() > 1 && has_digits(groups[0], 1) && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [&](std::string_view group) { return has_digits(group, 3); });
}

class Table {
 public:
  Table(const std::string& path, std::string_view text, bool may_have_fractions)
      : where_{path}, rest_(text), may_have_fractions_(may_have_fractions) {}

  void read(const TakeCell& take) && {
    skip_headings();
    for_each_row([&](std::string_view row) { choose_separator(row); });
    for_each_row([&](std::string_view row) { survey(row); });
    for_each_row([&](std::string_view row) { read_row(row, take); });
  }

 private:
  /// Consumes the next line, and returns it without its comment.
  std::string take_line() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++where_.line;
    return with_plain_characters(without_comment(line));
  }

  static bool is_blank(std::string_view line) { return trimmed(line, " \t\f\v,;\"").empty(); }

  /// Visits each remaining line that is not blank, and then rewinds for the next pass.
  template <typename Visit>
  void for_each_row(const Visit& visit) {
    const std::pair start(rest_, where_.line);
    while (!rest_.empty()) {
      if (const std::string row = take_line(); !is_blank(row)) visit(row);
    }
    std::tie(rest_, where_.line) = start;
  }

  void skip_headings();
  void choose_separator(std::string_view row);
  void survey(std::string_view row);
  void check_commas(std::string_view row) const;
  void read_row(std::string_view row, const TakeCell& take) const;
  std::string with_decimal_point(std::string_view cell) const;

  Location where_;
  std::string_view rest_;  ///< The text that is not yet consumed.
  bool may_have_fractions_;

  std::string_view separator_ = " ";
  bool heading_has_comma_ = false;  ///< A heading such as "x,y" shows that commas separate.
  bool has_point_ = false;          ///< Whether a '.' appears in any row.
  /// Whether some row has several cells that cannot be one number with a decimal comma.
  bool has_sure_separator_ = false;
  /// Whether some cell contains a comma that cannot group thousands, and so marks decimals.
  bool has_decimal_comma_ = false;
  std::set<size_t> row_lengths_;     ///< The distinct numbers of cells in a row.
  std::set<size_t> filled_columns_;  ///< The columns that have a value in some row.
};

void Table::skip_headings() {
  while (!rest_.empty()) {
    const std::string_view before = rest_;
    const std::string line = take_line();
    if (is_blank(line)) continue;
    if (!is_heading(line)) {
      rest_ = before;
      --where_.line;
      return;
    }
    heading_has_comma_ = split(line, ",").size() > 1;
    fmt::print(stderr, "{}: skipped as a heading: {}\n", where_.text(),
               printable(line.substr(0, 60)));
  }
}

void Table::choose_separator(std::string_view row) {
  // A comma that is followed by a space or a tab is a separator, even in a row that has tabs.
  const bool has_tight_comma = row.find(", ") == row.npos && row.find(",\t") == row.npos;
  if (contains(row, ";")) {
    separator_ = ";";
  } else if (separator_ != ";" && contains(row, "\t") && contains(row, ",") && has_tight_comma &&
             row.find("\t,") == row.npos && !row.ends_with(',')) {
    separator_ = "\t";
  } else if (separator_ == " " && split(row, ",").size() > 1) {
    separator_ = ",";
  } else if (separator_ == " " && extension_of(where_.file) == ".tsv") {
    separator_ = "\t";
  }
}

void Table::survey(std::string_view row) {
  const std::vector<std::string_view> cells = split(row, separator_);
  has_point_ |= contains(row, ".");
  row_lengths_.insert(cells.size());
  if (cells.size() > 1) {
    const std::string as_one = fmt::format("{}.{}", trimmed(cells[0]), cells[1]);
    const bool may_be_one = is_number(as_one) || has_thousands_groups(row, ".", ',');
    has_sure_separator_ |= cells.size() > 2 || cells[1].empty() || !may_be_one;
  }
  for (size_t column = 0; column < cells.size(); ++column) {
    if (!trimmed(cells[column], " \t\"").empty()) filled_columns_.insert(column);
    has_decimal_comma_ |=
        contains(cells[column], ",") && !has_thousands_groups(cells[column], ",", '.');
  }
}

/// Where commas separate cells, throws if those of this row could have another meaning.
void Table::check_commas(std::string_view row) const {
  const std::vector<std::string_view> cells = split(row, ",");
  if (cells.size() == 1 || heading_has_comma_) return;
  const auto fail = [&](std::string_view meaning) {
    throw InputError(where_,
                     fmt::format("in '{}', a comma may separate numbers or {}; write "
                                 "numbers as 1234.5, with a space after a comma between them",
                                 printable(row.substr(0, 60)), meaning));
  };
  const bool has_inner_space = std::ranges::any_of(
      cells, [](std::string_view cell) { return contains(trimmed(cell), kSpaces); });
  const bool is_tight = row.find(", ") == row.npos && !row.ends_with(',');
  if (is_tight && has_inner_space) fail("be part of one");
  if (may_have_fractions_ && !has_point_ && !has_sure_separator_) fail("mark decimals");
  const bool has_leading_zero = std::any_of(
      cells.begin() + 1, cells.end(), [](std::string_view cell) { return cell.starts_with('0'); });
  if (has_thousands_groups(row, ",", '.') && (row_lengths_.size() > 1 || has_leading_zero))
    fail("group thousands");
  if (cells.size() == 2 && has_thousands_groups(row, ".", ',') && !has_sure_separator_)
    fail("mark decimals");
}

/// Turns a cell's decimal comma into a point. Throws if the comma could group thousands instead.
std::string Table::with_decimal_point(std::string_view cell) const {
  std::string text(cell);
  if (!contains(cell, ",")) return text;
  if (has_point_ && has_decimal_comma_) {
    throw InputError(where_,
                     fmt::format("'{}' has a comma, and the file has points too, so either may "
                                 "mark decimals or group thousands; write numbers as 1234.5",
                                 printable(cell.substr(0, 60))));
  }
  if (!has_decimal_comma_ || std::ranges::count(cell, ',') > 1) {
    throw InputError(where_,
                     fmt::format("in '{}', a comma may mark decimals or group thousands; write "
                                 "numbers as 1234.5",
                                 printable(cell.substr(0, 60))));
  }
  std::ranges::replace(text, ',', '.');
  return text;
}

void Table::read_row(std::string_view row, const TakeCell& take) const {
  if (separator_ == ",") check_commas(row);
  const std::vector<std::string_view> cells = split(row, separator_);
  for (size_t column = 0; column < cells.size(); ++column) {
    const std::string_view cell = trimmed(cells[column], " \t\f\v\"");
    // A list that is wrapped over lines of any length may end each with its separator.
    const bool ends_wrapped_line = column + 1 == cells.size() && row_lengths_.size() > 1;
    if (cell.empty() && separator_ != " " && filled_columns_.contains(column) && !ends_wrapped_line)
      throw InputError(where_, fmt::format("column {} has no value", column + 1));
    // Between semicolons or in quotes, a space does not separate, so "1 234" is one (bad) cell.
    const bool is_whole = contains(cells[column], "\"") || separator_ == ";";
    for (const std::string_view word : split(cell, is_whole ? "" : kSpaces)) {
      if (!word.empty()) take(with_decimal_point(word), where_);
    }
  }
}

}  // namespace

bool has_number_extension(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".txt" || extension == ".csv" || extension == ".tsv";
}

void read_number_table(const std::string& path, std::string_view text, bool may_have_fractions,
                       const TakeCell& take) {
  Table(path, text, may_have_fractions).read(take);
}

}  // namespace genvk::amber
