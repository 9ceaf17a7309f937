// The words of GENVK_DEBUG. Each part of the product asks for its own words, and so owns their
// names and their help. A word that no part has asked for is reported to the user.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace genvk {

class DebugWords {
 public:
  /// Splits `text` into words, at commas and white space.
  explicit DebugWords(std::string_view text);
  static DebugWords from_environment();

  /// Whether the user gave the word. `help` says what it does.
  bool take(std::string_view word, std::string_view help);

  /// Takes all words that start with `prefix`, and returns what follows it in each. The help shows
  /// them as `prefix` and `placeholder`.
  std::vector<std::string> take_all(std::string_view prefix, std::string_view placeholder,
                                    std::string_view help);

  /// Tells the user why a word that was taken cannot be obeyed.
  void refuse(std::string_view word, std::string_view reason);

  /// What to tell the user once every part has asked: the help if it was wanted, and a line for
  /// each word that was refused or not taken.
  std::string messages() const;

 private:
  std::vector<std::string> untaken_;
  std::string help_;
  std::string refusals_;
};

}  // namespace genvk
