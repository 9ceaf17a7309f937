#include "tools/commands/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "tools/client/runner.h"
#include "tools/commands/buffer_output.h"
#include "tools/registry/tables.h"
#include "tools/script/expectations.h"
#include "tools/script/requirement_names.h"
#include "tools/support/files.h"
#include "tools/support/text.h"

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

RunOptions run_options(const RunArguments& arguments) {
  RunOptions options{
      .requirements = arguments.requirements,
      .subgroup_size = arguments.subgroup_size,
      .prefer_linear_images = !arguments.optimal_tiling,
      .timeout = std::chrono::milliseconds(static_cast<int64_t>(arguments.timeout_seconds * 1000))};
  for (const std::string& name : arguments.requirements) {
    if (is_requirement_name(name)) continue;
    throw InputError({"--feature " + name}, "not a Vulkan feature, property or extension");
  }
  for (const std::string& text : arguments.tolerances) {
    const std::optional<Tolerance> tolerance = parse_tolerance(text);
    if (!tolerance) throw InputError({"--tolerance " + text}, "expected one such as 0.01 or 1%");
    options.leeway.push_back(*tolerance);
  }
  return options;
}

int save_spirv(const RunArguments& arguments) {
  create_folder(arguments.spirv_folder);
  int status = kExitSuccess;
  for (const std::string& path : arguments.files) {
    try {
      const Script script = load_script_or_shader(path, arguments.shader, arguments.build);
      std::set<size_t> saved;
      for (const Pipeline& pipeline : script.pipelines) {
        if (!saved.insert(*pipeline.shader).second) continue;
        const std::string name = plain_name(script.shaders[*pipeline.shader].name);
        const auto output =
            fmt::format("{}/{}.{}.spv", arguments.spirv_folder, stem_of(path), name);
        write_file(output, {reinterpret_cast<const char*>(pipeline.module.data()),
                            pipeline.module.size() * sizeof(uint32_t)});
        fmt::print("{}\n", output);
      }
    } catch (const InputError& error) {
      fmt::print(stderr, "{}\n", error.what());
      status = kExitBadInput;
    } catch (const Unsupported& error) {
      fmt::print(stderr, "{}: {}\n", path, error.what());
      status = kExitBadInput;
    }
  }
  return status;
}

const Buffer& find_buffer(const RunResult& result, const std::string& name, const Location& where) {
  if (const Buffer* buffer = registry::find_named(result.buffers, name)) return *buffer;
  std::string choices;
  for (const Buffer& buffer : result.buffers) choices += " " + buffer.name;
  throw InputError(where, fmt::format("no buffer '{}'; the buffers are{}", name, choices));
}

/// Runs one file and prints what it gave. Returns the number of values checked, if it passed.
std::optional<size_t> run_file(Instance& instance, const std::string& path,
                               const RunArguments& arguments, RunOptions options) {
  Script script = load_script_or_shader(path, arguments.shader, arguments.build);
  std::vector<std::string> printed;
  if (has_shader_extension(path)) {
    printed = add_dispatch(script, arguments.dispatch);
  } else if (arguments.dispatch != DispatchArguments{}) {
    throw InputError({path}, "--buffer, --push and --groups are for a shader, and not a script");
  }
  if (!arguments.printed.empty() || !arguments.saved.empty()) printed = arguments.printed;
  options.return_buffers = !printed.empty() || !arguments.saved.empty();

  RunResult result = run_script(instance, instance.devices()[arguments.device], script, options);
  if (const int messages = instance.take_message_count(); messages > 0) {
    result.failures.push_back(fmt::format("{}: {} validation messages", path, messages));
  }
  for (const std::string& name : printed) {
    fmt::print("{}", buffer_listing(find_buffer(result, name, {path})));
  }
  for (const std::string& request : arguments.saved) {
    const size_t equals = request.find('=');
    if (equals == request.npos) throw InputError({"--save " + request}, "expected BUFFER=FILE");
    save_buffer(find_buffer(result, request.substr(0, equals), {path}), request.substr(equals + 1));
  }
  for (const std::string& line : result.timings) fmt::print("{}\n", line);
  for (const std::string& line : result.failures) fmt::print("{}\n", line);
  return result.failures.empty() ? std::optional(result.values_checked) : std::nullopt;
}

void run_and_count(Instance& instance, const std::string& path, const RunArguments& arguments,
                   const RunOptions& options, Summary& summary) {
  bool is_stuck = false;
  try {
    if (const std::optional<size_t> checked = run_file(instance, path, arguments, options)) {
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
    is_stuck = dynamic_cast<const DeviceTimeout*>(&error) != nullptr;
  }
  fmt::print("FAIL {}\n", path);
  ++summary.failed;
  if (is_stuck) {
    // The driver can be neither used nor unloaded while it still runs the dispatch.
    summary.skipped = static_cast<int>(arguments.files.size()) - summary.passed - summary.failed;
    std::_Exit(summary.finish());
  }
}

}  // namespace

int run_command(const RunArguments& arguments) {
  const RunOptions options = run_options(arguments);
  if (!arguments.spirv_folder.empty()) return save_spirv(arguments);

  const std::unique_ptr<Instance> instance = open_target(arguments.target);
  if (arguments.device >= instance->devices().size()) {
    throw InputError(fmt::format("--device goes up to {} here", instance->devices().size() - 1));
  }
  fmt::print("Device: {}{}\n", instance->devices()[arguments.device].properties.deviceName,
             is_simulated() ? ", simulated" : "");
  Summary summary;
  for (const std::string& path : arguments.files) {
    std::fflush(stdout);
    run_and_count(*instance, path, arguments, options, summary);
  }
  return summary.finish();
}

}  // namespace genvk::tools
