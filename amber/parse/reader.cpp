// Splits a script into words, and keeps the line number for errors.
#include "amber/parse/reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace genvk::amber {
namespace {

constexpr std::string_view kSpaces = " \t\r\f\v";
constexpr std::string_view kWordEnds = " \t\r\f\v\n#";

void drop_until(std::string_view& text, size_t position) {
  text.remove_prefix(std::min(position, text.size()));
}

/// Whether the text starts with a backslash that has only spaces after it on its line.
bool starts_with_continuation(std::string_view text) {
  if (!text.starts_with('\\')) return false;
  const size_t next = text.find_first_not_of(kSpaces, 1);
  return next == text.npos || text[next] == '\n';
}

}  // namespace

void Reader::skip_line() {
  drop_until(rest_, rest_.find('\n'));
  if (rest_.empty()) return;
  rest_.remove_prefix(1);
  ++where_.line;
}

void Reader::skip_spaces() {
  drop_until(rest_, rest_.find_first_not_of(kSpaces));
  while (starts_with_continuation(rest_)) {
    skip_line();
    drop_until(rest_, rest_.find_first_not_of(kSpaces));
  }
}

std::string_view Reader::peek() {
  skip_spaces();
  std::string_view word = rest_.substr(0, rest_.find_first_of(kWordEnds));
  if (!word.empty() && starts_with_continuation(rest_.substr(word.size() - 1))) {
    word.remove_suffix(1);
  }
  return word;
}

void Reader::fail_expecting(std::string_view what) {
  constexpr size_t kMaxQuoteLength = 60;
  const std::string_view found = peek().substr(0, kMaxQuoteLength);
  if (found.empty()) fail(fmt::format("expected {} before the end of the line", what));
  fail(fmt::format("expected {}, found '{}'", what, found));
}

bool Reader::skip_blank_lines() {
  while (peek().empty() && !rest_.empty()) skip_line();
  return !rest_.empty();
}

bool Reader::continue_block(std::string_view block, int first_line) {
  if (!skip_blank_lines()) {
    throw InputError({where_.file, first_line}, fmt::format("this {} has no END", block));
  }
  return !accept("END");
}

void Reader::end_statement() {
  if (!peek().empty()) fail_expecting("the end of the line");
}

bool Reader::at_number() { return Scalar{Scalar::Kind::Float, 8}.parse(peek()).has_value(); }

bool Reader::accept(std::string_view keyword) {
  if (peek() != keyword) return false;
  rest_.remove_prefix(keyword.size());
  return true;
}

void Reader::expect(std::string_view keyword) {
  if (!accept(keyword)) fail_expecting(keyword);
}

std::string_view Reader::word(std::string_view what) {
  const std::string_view word = peek();
  if (word.empty()) fail_expecting(what);
  rest_.remove_prefix(word.size());
  return word;
}

std::string Reader::file_name() {
  if (!peek().starts_with('"')) return std::string(word("a file name"));
  const size_t close = rest_.find_first_of("\"\n", 1);
  if (close == rest_.npos || rest_[close] != '"') fail("the file name has no closing quote");
  std::string name(rest_.substr(1, close - 1));
  rest_.remove_prefix(close + 1);
  return name;
}

Number Reader::number(Scalar type) {
  const std::string_view word = peek();
  const std::optional<Number> value = type.parse(word);
  if (!value) fail_expecting("a number of type " + type.name());
  rest_.remove_prefix(word.size());
  return *value;
}

uint32_t Reader::count() {
  if (peek().starts_with('-')) fail_expecting("a number that is not negative");
  return static_cast<uint32_t>(number({Scalar::Kind::Unsigned, 4}));
}

std::string_view Reader::raw_block(std::string_view block) {
  const int first_line = where_.line;
  end_statement();
  skip_line();
  const char* const begin = rest_.data();
  for (; !rest_.empty(); skip_line()) {
    const char* const end = rest_.data();
    if (accept("END") && peek().empty()) return {begin, end};
  }
  throw InputError({where_.file, first_line}, fmt::format("this {} has no END", block));
}

}  // namespace genvk::amber
