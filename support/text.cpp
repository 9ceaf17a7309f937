// Escaping and table layout for text that people read.
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace genvk {

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (c == '\n') {
      result += "\\n";
    } else if (std::iscntrl(c)) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

std::string plain_name(std::string_view text) {
  constexpr size_t kMaxNameLength = 100;
  std::string result(text.substr(0, kMaxNameLength));
  std::ranges::replace_if(
      result, [](unsigned char c) { return c > 127 || (!std::isalnum(c) && c != '-'); }, '_');
  return result;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::pair<std::string, std::string> split_at(const std::string& text, char separator) {
  const size_t at = text.find(separator);
  return {text.substr(0, at), at == text.npos ? "" : text.substr(at + 1)};
}

std::string format_table(const std::vector<TableRow>& rows) {
  std::vector<size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], printable(row[i]).size());
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - cell.size(), ' ');
      text += i == 0 ? cell + padding : "  " + padding + cell;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace genvk
