// Removes paths and names from text.
#include "tools/diagnosis/privacy.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string_view>
#include <vector>

#include "support/text.h"
#include "tools/diagnosis/steps.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

bool is_in_word(const std::string& text, size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

/// Replaces `word` wherever it is not part of a longer word.
void replace_word(std::string& text, const std::string& word, std::string_view with) {
  if (word.empty()) return;
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at)) {
    if ((at > 0 && is_in_word(text, at - 1)) || is_in_word(text, at + word.size())) {
      ++at;
    } else {
      text.replace(at, word.size(), with);
      at += with.size();
    }
  }
}

/// Returns the folders that messages are likely to name, the longest first. Their names may hold
/// spaces, so the end of such a path cannot be found from the text alone.
std::vector<std::string> known_folders() {
  std::error_code ignored;
  std::vector<std::string> folders{
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path(),
      fs::path(variable("VK_DRIVER_FILES")).parent_path(), fs::current_path(ignored),
      variable("HOME"), variable("TMPDIR")};
  std::erase_if(folders, [](const std::string& folder) { return folder.size() < 2; });
  std::ranges::sort(folders, std::greater{}, &std::string::size);
  return folders;
}

void cut_paths(std::string& text) {
  constexpr std::string_view kBoundaries = " \t\n\"'`()[]=:,;";
  for (size_t at = text.find('/'); at != text.npos; at = text.find('/', at + 1)) {
    if (at > 0 && kBoundaries.find(text[at - 1]) == kBoundaries.npos) continue;
    const std::string path = text.substr(at, text.find_first_of(kBoundaries, at) - at);
    // A listing's comments start with two slashes.
    if (path.find_first_not_of('/') == path.npos) continue;
    if (path.starts_with("/sys/") || path.starts_with("/dev/dri/")) continue;
    text.erase(at, path.rfind('/') + 1);
  }
}

}  // namespace

std::string anonymous(std::string text) {
  for (const std::string& folder : known_folders()) replace_word(text, folder, "/...");
  cut_paths(text);

  utsname system{};
  uname(&system);
  replace_word(text, system.nodename, "HOST");
  replace_word(text, split_at(system.nodename, '.').first, "HOST");
  if (const passwd* user = getpwuid(getuid())) replace_word(text, user->pw_name, "USER");
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER"})
    replace_word(text, variable(name), "USER");
  return text;
}

}  // namespace genvk::tools
