#include "tools/commands/exec.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "tools/support/errors.h"
#include "tools/support/files.h"
#include "tools/support/index_range.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

void set_unless_empty(const char* variable, const std::string& value) {
  if (!value.empty()) setenv(variable, value.c_str(), 1);
}

void prepend(const char* variable, const std::string& item) {
  const char* before = std::getenv(variable);
  set_unless_empty(variable, before && *before ? item + ":" + before : item);
}

void enable_own_layer(const std::string& name) {
  // The loader ignores VK_ADD_LAYER_PATH while VK_LAYER_PATH is set.
  prepend(std::getenv("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
          installed_path(fmt::format("share/genvk/layers/{}.json", name)));
  prepend("VK_INSTANCE_LAYERS", "VK_LAYER_GENVK_" + name);
}

/// A long run should not end in finding that its results have nowhere to go.
void require_writable(const fs::path& folder, const std::string& output) {
  if (access(folder.c_str(), W_OK) == 0) return;
  throw InputError({output}, fmt::format("cannot write: {}", std::strerror(errno)));
}

void enable_profile(const std::string& file) {
  const fs::path path = fs::absolute(file);
  if (fs::is_directory(path)) throw InputError({file}, "cannot write: it is a folder");
  require_writable(fs::exists(path) ? path : path.parent_path(), file);
  set_unless_empty("GENVK_PROFILE", path);
  enable_own_layer("profile");
}

void enable_capture(const ExecArguments& arguments) {
  if (!arguments.capture_dispatches.empty()) parse_index_range(arguments.capture_dispatches);
  require_writable(arguments.capture_folder, arguments.capture_folder);
  set_unless_empty("GENVK_CAPTURE", fs::absolute(arguments.capture_folder));
  set_unless_empty("GENVK_CAPTURE_DISPATCHES", arguments.capture_dispatches);
  set_unless_empty("GENVK_CAPTURE_KERNEL", arguments.capture_kernel);
  if (arguments.capture_once) set_unless_empty("GENVK_CAPTURE_ONCE", "1");
  if (arguments.capture_limit_mib != 0) {
    set_unless_empty("GENVK_CAPTURE_LIMIT", std::to_string(arguments.capture_limit_mib));
  }
  enable_own_layer("capture");
}

}  // namespace

void exec_command(const ExecArguments& arguments) {
  select_driver(arguments.target);
  if (!arguments.capture_folder.empty()) create_folder(arguments.capture_folder);
  // Each layer goes above the last, so that validation sees our commands, and the profile's
  // timestamps leave out the capture's copies.
  if (arguments.target.validate) prepend("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
  if (!arguments.profile_file.empty()) enable_profile(arguments.profile_file);
  if (!arguments.capture_folder.empty()) enable_capture(arguments);
  replace_process(arguments.target, arguments.command);
}

}  // namespace genvk::tools
