// Sets the loaders' and the layers' environment variables, and starts the program. A missing
// GPU or layer would otherwise go unnoticed, so each is checked for and reported.
#include "tools/commands/exec.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "layers/settings/settings.h"
#include "support/errors.h"
#include "support/files.h"
#include "tools/commands/devices.h"
#include "tools/host/exit_status.h"
#include "tools/host/process.h"
#include "tools/opencl/device.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

void set_unless_empty(const char* variable, const std::string& value) {
  if (!value.empty()) setenv(variable, value.c_str(), 1);
}

/// Puts an item at the front of a variable that holds a colon-separated list.
void prepend(const char* variable, const std::string& item) {
  const char* before = std::getenv(variable);
  set_unless_empty(variable, before && *before ? item + ":" + before : item);
}

/// Throws unless the layer's library exists. CMake writes the manifest when it configures, so the
/// manifest may be there although the layer was never built.
void require_library(const std::string& manifest, const std::string& name) {
  const auto library =
      nlohmann::json::parse(read_text(manifest)).at("layer").at("library_path").get<std::string>();
  // The dynamic linker searches for a bare name.
  if (library.find('/') == library.npos) return;
  const fs::path path = path_beside(manifest, library);
  if (fs::exists(path)) return;
  throw DeviceError(
      fmt::format("--{0} needs the {0} layer, but {1} is missing; build or install it", name,
                  path.lexically_normal().string()));
}

void enable_own_layer(const std::string& name) {
  const std::string manifest = installed_path(fmt::format("share/genvk/layers/{}.json", name));
  require_library(manifest, name);
  // The loader ignores VK_ADD_LAYER_PATH while VK_LAYER_PATH is set.
  prepend(std::getenv("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", manifest);
  prepend("VK_INSTANCE_LAYERS", "VK_LAYER_GENVK_" + name);
}

void enable_profile(const std::string& file) {
  require_writable(file);
  set_unless_empty(layers::kProfileFileVariable, fs::absolute(file));
  enable_own_layer("profile");
}

void enable_capture(const ExecArguments& arguments) {
  if (!arguments.capture_dispatches.empty())
    layers::parse_index_range(arguments.capture_dispatches);
  require_writable(arguments.capture_folder + "/000000.amber");
  set_unless_empty(layers::kCaptureFolderVariable, fs::absolute(arguments.capture_folder));
  set_unless_empty(layers::kCaptureDispatchesVariable, arguments.capture_dispatches);
  set_unless_empty(layers::kCaptureKernelVariable, arguments.capture_kernel);
  if (arguments.capture_once) set_unless_empty(layers::kCaptureOnceVariable, "1");
  if (arguments.capture_limit_mib != 0)
    set_unless_empty(layers::kCaptureLimitVariable, std::to_string(arguments.capture_limit_mib));
  enable_own_layer("capture");
}

/// Throws if the driver finds no device. Many programs would quietly fall back to the CPU. A
/// simulated GPU exists only in the program that gensim starts, so it is not looked for.
void require_device(const Target& target) {
  if (!offers(target, Api::Vulkan)) {
    if (!target.simulated_gpu.empty() || !opencl::list_devices().empty()) return;
    throw DeviceError("the OpenCL driver finds no device, so the program was not started");
  }
  const Instance instance(target.validate);
  if (!instance.devices().empty() || !target.simulated_gpu.empty()) return;
  if (!target.driver.empty()) throw DeviceError(target.driver + ": the driver finds no device");
  std::string reasons = describe_devices(instance);
  reasons.pop_back();
  throw DeviceError("no usable GPU, so the program was not started.\n" + reasons);
}

/// A file or folder that a layer is to write, with its modification time before the program ran.
class Output {
 public:
  Output(const char* option, std::string path)
      : option_(option), path_(std::move(path)), before_(last_change()) {}

  /// Warns if the layer wrote nothing. A pipe or a device cannot be checked.
  void check() const {
    std::error_code missing;
    if (path_.empty() || fs::is_other(path_, missing) || last_change() != before_) return;
    fmt::print(
        stderr,
        "genvk: {} wrote nothing to {}: the layer was loaded, but had no dispatch to write\n",
        option_, path_);
  }

 private:
  fs::file_time_type last_change() const {
    std::error_code missing;
    return fs::last_write_time(path_, missing);
  }

  const char* option_;
  std::string path_;
  fs::file_time_type before_;
};

int run_under_layers(const ExecArguments& arguments) {
  // ncnn bypasses the loader, and so the layers, if this variable is the path of a manifest. To the
  // loader, a list with an empty last item means the same.
  setenv("VK_ICD_FILENAMES", fmt::format("{}:", std::getenv("VK_DRIVER_FILES")).c_str(), 1);
  // The layers append to this in-memory file through its path in /proc.
  const int mark = memfd_create("genvk layer mark", MFD_CLOEXEC);
  if (mark < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  setenv(layers::kLoadMarkerVariable, fmt::format("/proc/{}/fd/{}", getpid(), mark).c_str(), 1);
  const Output outputs[] = {{"--profile", arguments.profile_file},
                            {"--capture", arguments.capture_folder}};

  const int status = run_in_child([&] { replace_process(arguments.target, arguments.command); });
  if (status != kExitSuccess) return status;
  if (lseek(mark, 0, SEEK_END) == 0) {
    throw DeviceError(fmt::format(
        "{} never loaded the {} layer: it did not use Vulkan, or it opened the driver without the "
        "Vulkan loader",
        arguments.command[0], arguments.profile_file.empty() ? "capture" : "profile"));
  }
  for (const Output& output : outputs) output.check();
  return kExitSuccess;
}

}  // namespace

int exec_command(const ExecArguments& arguments) {
  select_driver(arguments.target);
  const bool has_layers = !arguments.profile_file.empty() || !arguments.capture_folder.empty();
  if (has_layers || arguments.target.validate) require_api(arguments.target, Api::Vulkan);
  require_device(arguments.target);
  if (!arguments.capture_folder.empty()) create_folder(arguments.capture_folder);
  // Each layer goes above the previous one, nearer the program. So validation sees the commands
  // that our layers add, and the profile's timestamps exclude the capture's copies.
  if (arguments.target.validate) prepend("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
  if (!arguments.profile_file.empty()) enable_profile(arguments.profile_file);
  if (!arguments.capture_folder.empty()) enable_capture(arguments);
  if (!has_layers) replace_process(arguments.target, arguments.command);
  return run_under_layers(arguments);
}

}  // namespace genvk::tools
