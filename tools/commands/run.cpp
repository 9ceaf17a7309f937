// Runs each file in turn, and counts it as passed, failed or skipped. A bad file does not stop the
// others, but a hung device does.
#include "tools/commands/run.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "amber/model/expectations.h"
#include "amber/model/requirement_names.h"
#include "support/files.h"
#include "support/text.h"
#include "tools/bare_shader/bare_kernel.h"
#include "tools/client/runner.h"
#include "tools/commands/buffer_output.h"
#include "tools/commands/opencl_kernels.h"
#include "tools/host/exit_status.h"
#include "tools/opencl/runner.h"

namespace genvk::tools {
namespace {

struct Summary {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  bool has_bad_input = false;

  /// Prints the last line, and returns the exit status.
  int finish() const {
    fmt::print("{} passed, {} failed, {} skipped\n", passed, failed, skipped);
    std::fflush(stdout);
    if (has_bad_input) return kExitBadInput;
    if (failed > 0) return kExitFailure;
    return passed == 0 ? kExitSkipped : kExitSuccess;
  }
};

/// The target's device under each API. Each is opened, and named, when a file first needs it.
class Devices {
 public:
  /// A restart under the simulator must come before any file is read, so one API is asked for its
  /// devices now: the one that the first file is likely to need.
  explicit Devices(const RunArguments& arguments) : arguments_(arguments) {
    const Target& target = arguments.target;
    enter_target(target);
    const bool is_opencl_first = extension_of(arguments.files[0]) == ".cl";
    if (offers(target, Api::Vulkan) && !(is_opencl_first && offers(target, Api::Opencl))) {
      instance_ = open_target(target);
      check_choice(instance_->devices().size());
    } else if (opencl::list_devices().empty()) {
      fall_back_to_simulator(target);
    }
  }

  RunResult run_on_vulkan(const amber::Script& script, const RunOptions& options) {
    if (!instance_) instance_ = open_target(arguments_.target);
    check_choice(instance_->devices().size());
    const PhysicalDevice& device = instance_->devices()[arguments_.device];
    announce(device.properties.deviceName);
    RunResult result = run_script(*instance_, device, script, options);
    if (const int messages = instance_->take_message_count(); messages > 0) {
      result.failures.push_back(fmt::format("{}: {} validation messages", script.path, messages));
    }
    return result;
  }

  const opencl::Device& opencl() {
    if (!opencl_) {
      require_api(arguments_.target, Api::Opencl);
      const std::vector<opencl::DeviceInfo> devices = opencl::list_devices();
      if (devices.empty()) throw DeviceError("the OpenCL driver finds no device");
      check_choice(devices.size());
      opencl_.emplace(devices[arguments_.device]);
    }
    announce(opencl_->info().name);
    return *opencl_;
  }

 private:
  void check_choice(size_t count) const {
    if (arguments_.device < count) return;
    throw InputError(fmt::format("--device goes up to {} here", count - 1));
  }

  void announce(const std::string& name) {
    if (std::exchange(announced_, name) == name) return;
    fmt::print("Device: {}{}\n", name, is_simulated() ? ", simulated" : "");
    std::fflush(stdout);
  }

  const RunArguments& arguments_;
  std::unique_ptr<Instance> instance_;
  std::optional<opencl::Device> opencl_;
  std::string announced_;
};

/// Converts the options that apply to every file, and refuses bad ones before any file runs.
RunOptions run_options(const RunArguments& arguments) {
  RunOptions options{
      .requirements = arguments.requirements,
      .subgroup_size = arguments.subgroup_size,
      .prefer_linear_images = !arguments.optimal_tiling,
      .timeout = std::chrono::milliseconds(static_cast<int64_t>(arguments.timeout_seconds * 1000))};
  for (const std::string& name : arguments.requirements) {
    if (amber::is_requirement_name(name)) continue;
    throw InputError({"--feature " + name}, "not a Vulkan feature, property or extension");
  }
  for (const std::string& text : arguments.tolerances) {
    const std::optional<amber::Tolerance> tolerance = amber::parse_tolerance(text);
    if (!tolerance) throw InputError({"--tolerance " + text}, "expected one such as 0.01 or 1%");
    options.extra_tolerances.push_back(*tolerance);
  }
  return options;
}

/// Carries out --save-spirv. Different modules that would get one file name are numbered from the
/// second on, as happens with two entry points of an HLSL shader, or with a/x.amber and b/x.amber.
int save_spirv(const RunArguments& arguments) {
  create_folder(arguments.spirv_folder);
  std::map<std::string, std::set<amber::Spirv>> saved;
  return for_each_input(arguments.files, [&](const std::string& path) {
    const amber::Script script = load_script_or_shader(path, arguments.shader, arguments.build);
    for (const amber::Pipeline& pipeline : script.pipelines) {
      std::string output = fmt::format("{}/{}.{}", arguments.spirv_folder, stem_of(path),
                                       plain_name(script.shaders[*pipeline.shader].name));
      const std::string& gpu = arguments.target.simulated_gpu;
      const amber::Spirv module =
          script.is_opencl ? kernel_module_of(script, pipeline, find_gpu(gpu.empty() ? "skl" : gpu))
                           : pipeline.module;
      std::set<amber::Spirv>& namesakes = saved[output];
      if (!namesakes.insert(module).second) continue;
      output += namesakes.size() == 1 ? ".spv" : fmt::format(".{}.spv", namesakes.size());
      write_file(output,
                 {reinterpret_cast<const char*>(module.data()), module.size() * sizeof(uint32_t)});
      fmt::print("{}\n", output);
    }
  });
}

size_t find_buffer(const amber::Script& script, const std::string& name) {
  if (const auto* buffer = find_named(script.buffers, name)) return buffer - script.buffers.data();
  throw InputError({script.path}, fmt::format("no buffer '{}'; the buffers are {}", name,
                                              join_names(script.buffers)));
}

/// Runs one file, prints its buffers and failures, and saves what --save names. Returns the number
/// of values checked, or nothing if the file failed.
std::optional<size_t> run_file(Devices& devices, const std::string& path,
                               const RunArguments& arguments, RunOptions options) {
  amber::Script script = load_script_or_shader(path, arguments.shader, arguments.build);
  std::optional<opencl::Programs> programs;
  if (script.is_opencl) programs.emplace(devices.opencl(), script);
  std::vector<std::string> printed;
  if (amber::has_shader_extension(path)) {
    printed = programs ? add_kernel_call(script, programs->kernel_of(script.pipelines[0]),
                                         arguments.dispatch)
                       : add_dispatch(script, arguments.dispatch);
  } else if (arguments.dispatch != DispatchArguments{}) {
    throw InputError({path}, "--buffer, --push and --groups are for a shader, and not a script");
  }
  if (!arguments.printed.empty() || !arguments.saved.empty()) printed = arguments.printed;

  // A slip in --print or --save is found now, so that it does not cost the results of a long run.
  for (const std::string& name : printed) find_buffer(script, name);
  std::vector<std::pair<size_t, std::string>> saved;
  for (const std::string& request : arguments.saved) {
    const auto [name, file] = split_at(request, '=');
    if (file.empty()) throw InputError({"--save " + request}, "expected BUFFER=FILE");
    require_writable(file);
    saved.emplace_back(find_buffer(script, name), file);
  }

  options.return_buffers = !printed.empty() || !arguments.saved.empty();

  const RunResult result = programs
                               ? opencl::run_script(devices.opencl(), *programs, script, options)
                               : devices.run_on_vulkan(script, options);
  for (const std::string& name : printed)
    fmt::print("{}", buffer_listing(result.buffers[find_buffer(script, name)]));
  for (const auto& [buffer, file] : saved) save_buffer(result.buffers[buffer], file);
  for (const std::string& line : result.timings) fmt::print("{}\n", line);
  for (const std::string& line : result.failures) fmt::print("{}\n", line);
  return result.failures.empty() ? std::optional(result.values_checked) : std::nullopt;
}

void run_and_count(Devices& devices, const std::string& path, const RunArguments& arguments,
                   const RunOptions& options, Summary& summary) {
  bool is_hung = false;
  try {
    if (const std::optional<size_t> checked = run_file(devices, path, arguments, options)) {
      fmt::print("PASS {} ({} value{} checked)\n", path, *checked, *checked == 1 ? "" : "s");
      ++summary.passed;
      return;
    }
  } catch (const Unsupported& error) {
    fmt::print("SKIP {}: {}\n", path, error.what());
    ++summary.skipped;
    return;
  } catch (const InputError& error) {
    fmt::print(stderr, "{}\n", error.what());
    summary.has_bad_input = true;
  } catch (const DeviceError& error) {
    fmt::print(stderr, "{}\n", error.what());
    is_hung = dynamic_cast<const DeviceTimeout*>(&error) != nullptr;
  }
  fmt::print("FAIL {}\n", path);
  ++summary.failed;
  if (is_hung) {
    // The driver can be neither used nor unloaded while the dispatch still runs, so skip the
    // remaining files and exit without running destructors.
    summary.skipped = static_cast<int>(arguments.files.size()) - summary.passed - summary.failed;
    std::_Exit(summary.finish());
  }
}

}  // namespace

int run_command(const RunArguments& arguments) {
  const RunOptions options = run_options(arguments);
  if (!arguments.spirv_folder.empty()) return save_spirv(arguments);
  if (!arguments.saved.empty() && arguments.files.size() > 1)
    throw InputError("--save takes one script or shader, as each would overwrite the last");

  Devices devices(arguments);
  Summary summary;
  for (const std::string& path : arguments.files) {
    std::fflush(stdout);
    run_and_count(devices, path, arguments, options, summary);
  }
  return summary.finish();
}

}  // namespace genvk::tools
