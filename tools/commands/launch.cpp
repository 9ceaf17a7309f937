#include "tools/commands/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "hardware/gpu.h"
#include "tools/support/errors.h"
#include "tools/support/files.h"
#include "tools/support/process.h"

namespace genvk::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultSimulatedGpu = "skl";
/// Holds the GPU for which --sim has already been obeyed, as the restarted program sees it again.
constexpr const char* kRestartedVariable = "GENVK_RESTARTED_ON";

fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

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
  if (const hw::Gpu* gpu = hw::find_gpu(name)) return *gpu;
  std::string choices;
  for (const hw::Gpu& gpu : hw::all_gpus()) {
    if (hw::find_gpu(gpu.name) == &gpu) choices += fmt::format("{}, ", gpu.name);
  }
  throw InputError(fmt::format("unknown GPU '{}'; use {}or a PCI id", name, choices));
}

std::string installed_path(const std::string& relative) {
  const fs::path path = this_program().parent_path().parent_path() / relative;
  if (!fs::exists(path)) throw DeviceError(path.string() + " is missing; build or install it");
  return path;
}

void select_driver(const Target& target) {
  if (target.driver.empty()) return select_driver(installed_path("share/genvk/genvk_icd.json"));
  if (read_text(target.driver).find("\"ICD\"") == std::string::npos) {
    throw InputError({target.driver},
                     "not a driver's manifest, like those in "
                     "/usr/share/vulkan/icd.d");
  }
  select_driver(fs::absolute(target.driver).string());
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
