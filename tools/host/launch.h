// Selects the driver and the GPU that a command uses, and starts programs on them. gensim is loaded
// with LD_PRELOAD, so to use a simulated GPU this program executes itself again under gensim.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hardware/gpu.h"
#include "tools/client/instance.h"

namespace genvk::tools {

/// Which driver and GPU a command is to use.
struct Target {
  std::string simulated_gpu;  ///< The GPU to simulate. Empty for the machine's own.
  std::string driver;         ///< A manifest, an .icd file or a driver's name. Empty for genvk.
  bool validate = false;      ///< Whether to use the Khronos validation layer.
  bool timing = false;        ///< Whether the simulator's timing model is on.
};

/// Finds a GPU by its family, name or PCI id. Throws an InputError that lists the choices.
const hw::Gpu& find_gpu(const std::string& name);

/// Locates one of genvk's own files or folders, from this program's path, in an installed tree or a
/// build tree. `relative` is its path in the build tree, under bin/, lib/ or share/genvk/.
std::string installed_path(const std::string& relative);

enum class Api { Vulkan, Opencl };

/// Whether the target's driver has that API. Another vendor's may have only one.
bool offers(const Target& target, Api api);
/// Throws an error that says what is missing if it does not.
void require_api(const Target& target, Api api);

/// Selects the target's driver, for each API that it has, in this process and those that it starts.
void select_driver(const Target& target);

/// Selects the driver. If the target asks for simulation, restarts this program under gensim.
void enter_target(const Target& target);

/// For when the driver has found no device. Restarts this program under gensim if the driver is
/// genvk's and the GPU is not simulated already. Otherwise throws.
[[noreturn]] void fall_back_to_simulator(const Target& target);

/// Replaces this process with the command, under the simulator if the target names a GPU.
[[noreturn]] void replace_process(const Target& target, std::vector<std::string> command);

/// Returns an instance with at least one device. It does not return, but restarts this program
/// under gensim, if the target asks for simulation or if genvk's driver finds no GPU.
std::unique_ptr<Instance> open_target(const Target& target);

/// Whether this process runs under gensim.
bool is_simulated();

}  // namespace genvk::tools
