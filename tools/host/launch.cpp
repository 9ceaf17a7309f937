// Finds driver manifests and genvk's own files, and restarts the program under gensim.
#include "tools/host/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <utility>

#include "hardware/gpu_names.h"
#include "support/errors.h"
#include "support/files.h"
#include "tools/host/process.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultSimulatedGpu = "skl";
/// This variable is set before a restart under gensim. The restarted program sees --sim again, and
/// must not restart a second time.
constexpr const char* kRestartedVariable = "GENVK_RESTARTED_ON";

fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

/// Expands a name such as "lvp" to the system's manifest for that driver. Only some distributions
/// put the architecture in the file's name.
std::string manifest_of(const std::string& driver) {
  if (fs::exists(driver)) return driver;
  for (const char* suffix : {"_icd.x86_64.json", "_icd.json"}) {
    std::string path = fmt::format("/usr/share/vulkan/icd.d/{}{}", driver, suffix);
    if (fs::exists(path)) return path;
  }
  return driver;
}

[[noreturn]] void restart_simulated(const Target& target) {
  std::vector<std::string> command;
  std::istringstream arguments(read_file("/proc/self/cmdline"));
  for (std::string each; std::getline(arguments, each, '\0');) command.push_back(each);
  command[0] = this_program();
  setenv(kRestartedVariable, target.simulated_gpu.c_str(), 1);
  replace_process(target, command);
}

}  // namespace

const hw::Gpu& find_gpu(const std::string& name) {
  if (const hw::Gpu* gpu = hw::find_gpu_as_written(name)) return *gpu;
  std::string choices;
  for (const hw::Gpu& gpu : hw::all_gpus()) {
    if (hw::find_gpu(gpu.name) == &gpu) choices += fmt::format("{}, ", gpu.name);
  }
  throw InputError(
      fmt::format("unknown GPU '{}'; use {}a name such as haswell, or a PCI id", name, choices));
}

std::string installed_path(const std::string& relative) {
  constexpr std::pair<std::string_view, std::string_view> kInstalledFolders[] = {
      {"bin", "."}, {"lib", GENVK_INSTALLED_LIBRARIES}, {"share/genvk", GENVK_INSTALLED_DATA}};
  const fs::path programs = this_program().parent_path();
  fs::path installed;
  for (const auto& [built, folder] : kInstalledFolders) {
    if (!relative.starts_with(built)) continue;
    installed = (programs / folder).concat(relative.substr(built.size())).lexically_normal();
  }
  for (const fs::path& path : {installed, programs.parent_path() / relative}) {
    if (fs::exists(path)) return path;
  }
  throw DeviceError(installed.string() + " is missing; build or install it");
}

void select_driver(const Target& target) {
  if (target.driver.empty()) return select_driver(installed_path("share/genvk/genvk_icd.json"));
  const std::string manifest = manifest_of(target.driver);
  if (read_text(manifest).find("\"ICD\"") == std::string::npos) {
    throw InputError({target.driver},
                     "not a driver's manifest, like those in "
                     "/usr/share/vulkan/icd.d");
  }
  select_driver(fs::absolute(manifest).string());
}

void replace_process(const Target& target, std::vector<std::string> command) {
  if (const std::string& gpu = target.simulated_gpu; !gpu.empty()) {
    find_gpu(gpu);
    command.insert(command.begin(), "--");
    if (target.timing) command.insert(command.begin(), "--timing");
    command.insert(command.begin(), {installed_path("bin/gensim"), "--gpu", gpu});
  }
  std::fflush(nullptr);
  execvp(command[0].c_str(), argument_pointers(command).data());
  throw InputError({command[0]}, fmt::format("cannot run: {}", std::strerror(errno)));
}

bool is_simulated() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return std::getenv(kRestartedVariable) || (preloaded && std::strstr(preloaded, "gensim"));
}

std::unique_ptr<Instance> open_target_as_given(const Target& target) {
  select_driver(target);
  if (!target.simulated_gpu.empty() && !std::getenv(kRestartedVariable)) {
    restart_simulated(target);
  }
  return std::make_unique<Instance>(target.validate);
}

std::unique_ptr<Instance> open_target(const Target& target) {
  std::unique_ptr<Instance> instance = open_target_as_given(target);
  if (!instance->devices().empty()) return instance;
  if (is_simulated()) throw DeviceError("the driver does not support the simulated GPU");
  if (!target.driver.empty()) throw DeviceError(target.driver + ": the driver finds no device");

  instance.reset();
  fmt::print(stderr, "genvk: no supported GPU found; running under gensim --gpu {}\n",
             kDefaultSimulatedGpu);
  restart_simulated({.simulated_gpu = kDefaultSimulatedGpu});
}

}  // namespace genvk::tools
