// The tokenizer of AmberScript. A token, here called a word, is a run of characters between spaces.
// A statement is one line, which a final backslash continues, and '#' starts a comment. Every error
// is an InputError with the file and the line.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "amber/data/data_type.h"
#include "support/errors.h"
#include "support/text.h"

namespace genvk::amber {

/// The limit on a script's buffers, on its pipelines, and so on. It bounds the time that the linear
/// search for a name can take.
inline constexpr size_t kMaxNames = 8192;

class Reader {
 public:
  Reader(Location start, std::string_view text) : where_(std::move(start)), rest_(text) {}

  const Location& where() const { return where_; }
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(where_, printable(message));
  }
  /// Fails with "expected WHAT, found 'NEXT WORD'".
  [[noreturn]] void fail_expecting(std::string_view what);

  /// Advances to the next word, across lines. Returns false at the end of the text.
  bool skip_blank_lines();
  /// Advances to the next word of a block and returns true, or consumes the block's END and returns
  /// false. `block` and `first_line` are for the error if there is no END.
  bool continue_block(std::string_view block, int first_line);
  /// Fails unless the statement has no more words.
  void end_statement();

  /// Returns the statement's next word without consuming it. Empty at the end of the statement.
  std::string_view peek();
  bool at_number();
  /// Consumes the next word if it is `keyword`. Where accept returns false, expect fails.
  bool accept(std::string_view keyword);
  void expect(std::string_view keyword);
  /// Consumes any word. `what` describes it for the error if there is none.
  std::string_view word(std::string_view what);
  /// Consumes a word, or any text in double quotes.
  std::string file_name();
  Number number(Scalar type);
  /// Consumes a 32-bit unsigned number. Unlike number(), it refuses a negative one.
  uint32_t count();
  double real() { return static_cast<double>(number({Scalar::Kind::Float, 8})); }
  bool on_or_off() { return choice<bool>({{"on", true}, {"off", false}}); }

  /// Consumes one of the keywords, and returns the value that is paired with it.
  template <typename T>
  T choice(std::initializer_list<std::pair<std::string_view, T>> choices) {
    std::string names;
    for (const auto& [name, value] : choices) {
      if (accept(name)) return value;
      names += (names.empty() ? "" : ", ") + std::string(name);
    }
    fail_expecting("one of " + names);
  }

  /// Consumes the name of an item of `declared`, and returns that item's index.
  template <typename T>
  size_t reference(const std::vector<T>& declared, const std::string& kind) {
    const std::string_view name = word("the name of a " + kind);
    if (const T* found = find_named(declared, name)) return found - declared.data();
    fail("unknown " + kind + " '" + std::string(name) + "'");
  }

  /// Consumes a name that no item of `declared` has yet.
  template <typename T>
  std::string new_name(const std::vector<T>& declared, const std::string& kind) {
    if (declared.size() == kMaxNames) {
      fail("the limit on " + kind + "s in a script is " + std::to_string(kMaxNames));
    }
    std::string name(word("a name for the " + kind));
    if (find_named(declared, name)) fail("there is already a " + kind + " named '" + name + "'");
    return name;
  }

  /// Ends the statement, and returns the following lines verbatim, up to a line that is only END.
  std::string_view raw_block(std::string_view block);

 private:
  void skip_spaces();
  void skip_line();

  Location where_;
  std::string_view rest_;  ///< The text that is not yet consumed.
};

}  // namespace genvk::amber
