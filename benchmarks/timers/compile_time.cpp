// compile_time MANIFEST REPEATS [--memory] [SCRIPT...]
//
// Prints a JSON line for each script: the least time that the driver took to compile its measured
// pipelines, and which of the script's dispatches run them. --memory adds how far one more compile
// raised the resident set.

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "amber/parse/load.h"
#include "benchmarks/timers/thread_time.h"
#include "support/errors.h"
#include "tools/client/runner.h"

namespace {

using namespace genvk;
using namespace genvk::amber;
using namespace genvk::tools;

/// CPU time that this thread has spent in the driver's compiling entry points.
double compile_seconds = 0;

/// The peak memory of any one of those calls. It is measured only while this has a value.
std::optional<size_t> peak_bytes;

size_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stoul(line.substr(line.find(':') + 1)) * 1024;
  }
  throw InputError("/proc/self/status has no VmHWM");
}

/// Gives freed memory back, so that its reuse counts, and lowers the peak to what is resident.
size_t reset_peak_resident_bytes() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  return peak_resident_bytes();
}

VkResult timed(auto function, auto... arguments) {
  const size_t resident = peak_bytes ? reset_peak_resident_bytes() : 0;
  const double start = thread_seconds();
  const VkResult result = function(arguments...);
  compile_seconds += thread_seconds() - start;
  if (peak_bytes) peak_bytes = std::max(*peak_bytes + resident, peak_resident_bytes()) - resident;
  return result;
}

/// The pipelines of the shader named "kernel", or all of them if there is no such shader.
bool is_measured(const Script& script, const Pipeline& pipeline) {
  const auto is_kernel = [](const Shader& shader) { return shader.name == "kernel"; };
  return std::ranges::none_of(script.shaders, is_kernel) ||
         (pipeline.shader && is_kernel(script.shaders[*pipeline.shader]));
}

/// Appends, for each dispatch in the order of execution, whether it is measured.
void list_dispatches(const Script& script, const std::vector<Command>& commands,
                     std::vector<bool>& measured) {
  for (const Command& command : commands) {
    if (const auto* run = std::get_if<Run>(&command.action)) {
      measured.push_back(is_measured(script, script.pipelines[run->pipeline]));
    } else if (const auto* repeat = std::get_if<Repeat>(&command.action)) {
      for (uint32_t i = 0; i < repeat->count; ++i)
        list_dispatches(script, repeat->commands, measured);
    }
  }
}

/// Each run makes a new device, so that no cache in the driver's memory can answer.
double least_compile_seconds(const Instance& instance, Script script, int repeats) {
  script.commands.clear();
  std::erase_if(script.pipelines, [&](const Pipeline& each) { return !is_measured(script, each); });
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i < repeats; ++i) {
    compile_seconds = 0;
    run_script(instance, instance.devices().front(), script);
    least = std::min(least, compile_seconds);
  }
  return least;
}

nlohmann::json measure(const Instance& instance, const std::string& path, int repeats,
                       bool with_memory) try {
  const Script script = load_script(path);
  std::vector<bool> dispatches;
  list_dispatches(script, script.commands, dispatches);
  peak_bytes.reset();
  nlohmann::json result = {{"seconds", least_compile_seconds(instance, script, repeats)},
                           {"measured", dispatches}};
  if (with_memory) {
    peak_bytes = 0;
    least_compile_seconds(instance, script, 1);
    result["peak_bytes"] = peak_bytes.value_or(0);
  }
  return result;
} catch (const Unsupported& reason) {
  return {{"skipped", reason.what()}};
} catch (const std::exception& error) {
  return {{"failed", error.what()}};
}

}  // namespace

// The linker's --wrap routes the script runner's calls through these.
extern "C" {
decltype(vkCreateShaderModule) __real_vkCreateShaderModule;
decltype(vkCreateComputePipelines) __real_vkCreateComputePipelines;

VkResult __wrap_vkCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* info,
                                     const VkAllocationCallbacks* allocator,
                                     VkShaderModule* module) {
  return timed(__real_vkCreateShaderModule, device, info, allocator, module);
}

VkResult __wrap_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                         const VkComputePipelineCreateInfo* infos,
                                         const VkAllocationCallbacks* allocator,
                                         VkPipeline* pipelines) {
  return timed(__real_vkCreateComputePipelines, device, cache, count, infos, allocator, pipelines);
}
}

int main(int argc, char** argv) try {
  if (argc < 3) throw InputError("usage: compile_time MANIFEST REPEATS [--memory] [SCRIPT...]");
  select_driver(argv[1]);
  const int repeats = std::max(std::stoi(argv[2]), 1);
  const Instance instance;
  if (instance.devices().empty()) throw DeviceError(fmt::format("{} finds no device", argv[1]));
  const bool with_memory = argc > 3 && std::string_view(argv[3]) == "--memory";
  for (const char* path : std::span(argv, argc).subspan(with_memory ? 4 : 3)) {
    const auto replace_bad_utf8 = nlohmann::json::error_handler_t::replace;
    fmt::print(
        "{}\n",
        measure(instance, path, repeats, with_memory).dump(-1, ' ', false, replace_bad_utf8));
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "compile_time: %s\n", error.what());
  return EXIT_FAILURE;
}
