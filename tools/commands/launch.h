// Finds genvk's other parts beside this program, and starts programs with them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/client/instance.h"

namespace genvk::hw {
struct Gpu;
}

namespace genvk::tools {

/// Which driver and GPU a command is to use.
struct Target {
  std::string simulated_gpu;  ///< Empty for the machine's own.
  std::string driver;         ///< A manifest, or a system driver's name. Empty for ours.
  bool validate = false;
  bool timing = false;  ///< The simulated GPU models time.
};

/// Throws an InputError that lists the choices.
const hw::Gpu& find_gpu(const std::string& name);

/// A file or folder of ours, wherever it was installed. `relative` is its path in the build tree,
/// which starts with bin/, lib/ or share/genvk/.
std::string installed_path(const std::string& relative);

/// Selects the target's driver for this process and those that it starts.
void select_driver(const Target& target);

/// Replaces this process with the command, under the simulator if the target names a GPU.
[[noreturn]] void replace_process(const Target& target, std::vector<std::string> command);

/// Starts this program again under the simulator if the target asks for that, or if our driver
/// finds no GPU. Otherwise returns an instance with at least one device.
std::unique_ptr<Instance> open_target(const Target& target);

/// As open_target, but the instance may have no device.
std::unique_ptr<Instance> open_target_as_given(const Target& target);

bool is_simulated();

}  // namespace genvk::tools
