// The genvk command line: declares each subcommand's options with CLI11, runs the subcommand, and
// turns any exception into a one-line message and an exit status.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "tools/commands/compile.h"
#include "tools/commands/devices.h"
#include "tools/commands/exec.h"
#include "tools/commands/run.h"
#include "tools/commands/selftest.h"
#include "tools/host/exit_status.h"

namespace genvk::tools {
namespace {

/// Adds an option that may be repeated, with one value each time.
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                      const std::string& value_name, const std::string& help) {
  return command.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false);
}

CLI::Option* add_dimensions(CLI::App& command, const std::string& name,
                            std::vector<uint32_t>& numbers, const std::string& help) {
  return command.add_option(name, numbers, help)
      ->type_name("X[,Y[,Z]]")
      ->delimiter(',')
      ->allow_extra_args(false);
}

/// Adds a hidden option that belongs to another subcommand, so that using it gives `advice`.
void add_mistaken_option(CLI::App& command, const std::string& name, const std::string& advice) {
  const std::string message = fmt::format("{} has no {}; {}", command.get_name(), name, advice);
  command.add_option(name)->group("")->each(
      [message](const std::string&) { throw InputError(message); });
}

void add_target_options(CLI::App& command, Target& target) {
  add_mistaken_option(command, "--gpu",
                      "use --sim GPU to simulate one, or neither for this machine's");
  CLI::Option* const sim =
      command.add_option("--sim", target.simulated_gpu, "Run on a simulated GPU, such as skl")
          ->type_name("GPU");
  command
      .add_flag("--timing", target.timing, "Let the simulated GPU's timestamps give modelled time")
      ->needs(sim);
  command.add_option("--driver", target.driver, "Use another Vulkan or OpenCL driver")
      ->type_name("MANIFEST");
}

void add_shader_options(CLI::App& command, ShaderArguments& shader, amber::BuildOptions& build) {
  add_list(command, "--spec", shader.specializations, "ID=VALUE", "Set a specialization constant");
  add_list(command, "-D,--define", shader.defines, "NAME[=VALUE]", "Define a macro");
  command.add_option("--entry", shader.entry_point, "Choose the entry point")->type_name("NAME");
  add_dimensions(command, "--local-size", shader.local_size, "Size an OpenCL kernel's work-groups");
  command.add_option("--build-options", shader.build_options, "Give OpenCL's build options")
      ->type_name("TEXT");
  command.add_option("--target-env", build.target_env, "Build for spv1.3, vulkan1.2 or the like")
      ->type_name("ENV");
  command.add_flag_callback(
      "--no-spirv-val", [&build] { build.validate = false; }, "Pass on modules unvalidated");
}

void add_run(CLI::App& app, RunArguments& run) {
  CLI::App& command = *app.add_subcommand("run", "Run AmberScript files, or a shader");
  command
      .add_option("FILE", run.files,
                  "An .amber script, or a .comp, .hlsl, .cl, .spv or .spvasm shader")
      ->required();
  add_target_options(command, run.target);
  command.add_option("--device", run.device, "Choose among the driver's devices, from 0");
  command.add_flag("--validate", run.target.validate, "Fail on any validation layer message");
  command.add_option("--subgroup-size", run.subgroup_size, "Require a subgroup size")
      ->check(CLI::IsMember({4, 8, 16, 32, 64, 128}));
  add_list(command, "--feature", run.requirements, "NAME", "Require a feature or an extension");
  add_list(command, "--tolerance", run.tolerances, "X[%]", "Let any float be this far off");
  command.add_flag("--optimal-tiling", run.optimal_tiling, "Tile images, and copy to fill them");
  command.add_option("--timeout", run.timeout_seconds, "Seconds to wait for one dispatch")
      ->check(CLI::Range(0.001, 1e6).description(""))
      ->capture_default_str();
  add_list(command, "--print", run.printed, "BUFFER", "Print a buffer at the end");
  add_list(command, "--save", run.saved, "BUFFER=FILE", "Write a buffer as .png, .txt or bytes");
  command.add_option("--save-spirv", run.spirv_folder, "Write the modules, and run nothing")
      ->type_name("DIR");
  add_shader_options(command, run.shader, run.build);
  add_list(command, "--buffer", run.dispatch.buffers, "NAME[:TYPE]=DATA",
           "Fill a shader's buffer: 1,2,3 or zeros:N or range:N or @FILE");
  command
      .add_option("--push", run.dispatch.push_constants, "Give each push constant, as in 64,0.5")
      ->type_name("NUMBERS");
  add_list(command, "--arg", run.dispatch.values, "NAME[:TYPE]=DATA",
           "Give an OpenCL kernel a value, in place of --push");
  CLI::Option* groups = add_dimensions(command, "--groups", run.dispatch.groups,
                                       "Count the workgroups; 1 by default");
  add_dimensions(command, "--global-size", run.dispatch.global_size, "Count a kernel's work-items")
      ->excludes(groups);
  command.footer(
      "Examples:\n"
      "  genvk run --sim skl examples/primes.amber\n"
      "  genvk run examples/saxpy.comp --buffer x=range:8 --buffer y=zeros:8 --push 8,0.5\n"
      "  genvk run examples/smooth.cl --buffer samples=range:8 --buffer result=zeros:8 --push "
      "8,2\n\n"
      "Exits with 0 on a pass, 1 on a failure, 2 on bad input, 77 if every file was skipped.");
}

void add_compile(CLI::App& app, CompileArguments& compile) {
  CLI::App& command = *app.add_subcommand("compile", "Compile shaders, with no GPU or driver");
  command
      .add_option("FILE", compile.files,
                  "A .comp, .hlsl, .cl, .spv or .spvasm shader, a script or a .json table")
      ->required();
  command
      .add_option("--gpu", compile.gpu,
                  "Such as hsw, skylake or a PCI id; by default this machine's, or skl")
      ->type_name("GPU");
  add_mistaken_option(command, "--sim", "it runs nothing, so use --gpu GPU to choose the target");
  CLI::Option* emit =
      command.add_option("--emit", compile.emit, "Write the kernel, and not its summary")
          ->check(CLI::IsMember({"ir", "asm", "bin"}));
  CLI::Option* after =
      command.add_option("--after", compile.after_pass, "Write the IR after this pass")
          ->type_name("PASS");
  CLI::Option* json = command.add_flag("--json", compile.json, "Give the summary as JSON");
  CLI::Option* output =
      command.add_option("-o,--output", compile.output, "Write to this file")->type_name("FILE");
  command
      .add_option("--compare", compile.baseline, "Fail if a kernel is worse than in this --json")
      ->type_name("TABLE")
      ->excludes(emit, after, json, output);
  command.add_option("--subgroup-size", compile.subgroup_size, "Require a subgroup size")
      ->check(CLI::IsMember({8, 16, 32}));
  add_shader_options(command, compile.shader, compile.build);
  command.footer(
      "Examples:\n"
      "  genvk compile --gpu bdw --emit asm examples/saxpy.comp\n"
      "  genvk compile --json -o before.json shaders/*.comp\n"
      "  genvk compile --compare before.json shaders/*.comp");
}

void add_exec(CLI::App& app, ExecArguments& exec) {
  CLI::App& command = *app.add_subcommand("exec", "Run a Vulkan or OpenCL program on our driver");
  command.add_option("COMMAND", exec.command, "The program and its arguments")->required();
  command.positionals_at_end();
  add_target_options(command, exec.target);
  command.add_flag("--validate", exec.target.validate, "Add the Khronos validation layer");
  command.add_option("--profile", exec.profile_file, "Time each kernel, and write a Chrome trace")
      ->type_name("FILE");
  CLI::Option* capture =
      command.add_option("--capture", exec.capture_folder, "Write dispatches as scripts")
          ->type_name("DIR");
  command.add_option("--capture-dispatches", exec.capture_dispatches, "Only these, counted from 0")
      ->type_name("N[-[M]]")
      ->needs(capture);
  command
      .add_option("--capture-kernel", exec.capture_kernel, "Only kernels so named, as in 'mul*'")
      ->type_name("PATTERN")
      ->needs(capture);
  command.add_flag("--capture-once", exec.capture_once, "Only one dispatch of each kernel")
      ->needs(capture);
  command
      .add_option("--capture-limit", exec.capture_limit_mib, "The most data in one; 64 by default")
      ->type_name("MIB")
      ->check(CLI::Range(1, 1024).description(""))
      ->needs(capture);
  command.footer(
      "Examples:\n"
      "  genvk exec --sim skl -- vulkaninfo --summary\n"
      "  genvk exec --profile trace.json -- ./program\n"
      "  genvk exec --capture captures --capture-once -- ./program");
}

void add_devices(CLI::App& app, DevicesArguments& devices) {
  CLI::App& command = *app.add_subcommand("devices", "List the GPUs, and say why one is unusable");
  add_target_options(command, devices.target);
  command.add_flag("--features", devices.features, "List limits, features and extensions");
  command.footer("Example:\n  genvk devices --sim skl --features");
}

void add_selftest(CLI::App& app, SelftestArguments& selftest) {
  CLI::App& command = *app.add_subcommand("selftest", "Test the GPU, and write a report");
  add_target_options(command, selftest.target);
  command.add_option("-o,--report", selftest.report, "Where the report goes")
      ->type_name("FILE")
      ->capture_default_str();
  command.add_option("--timeout", selftest.timeout_seconds, "Seconds until a step counts as hung")
      ->check(CLI::Range(1, 86400).description(""))
      ->capture_default_str();
  add_list(command, "--only", selftest.only, "PATTERN", "Run only these steps, as in 'probe_*'");
  command.add_option("--rerun-time", selftest.rerun_seconds, "Seconds for rerunning failed steps")
      ->check(CLI::Range(0, 86400).description(""))
      ->capture_default_str();
  command.add_flag("--keep-going", selftest.keep_going, "Go on using the GPU after it has hung");
  command.footer("Example:\n  genvk selftest --sim skl --report report.txt");
}

int run_program(int argc, char** argv) {
  CLI::App app("Runs and compiles compute shaders and OpenCL kernels for Intel Gen graphics.",
               "genvk");
  app.set_version_flag("--version", "genvk " GENVK_VERSION);
  app.require_subcommand(0, 1);
  RunArguments run;
  CompileArguments compile;
  ExecArguments exec;
  DevicesArguments devices;
  SelftestArguments selftest;
  add_run(app, run);
  add_compile(app, compile);
  add_exec(app, exec);
  add_devices(app, devices);
  add_selftest(app, selftest);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  if (app.got_subcommand("compile")) return compile_command(compile);
  if (app.got_subcommand("exec")) return exec_command(exec);
  if (app.got_subcommand("devices")) return devices_command(devices);
  if (app.got_subcommand("selftest")) return selftest_command(selftest);
  if (app.got_subcommand("run")) return run_command(run);
  throw InputError("expected run, compile, exec, devices or selftest; see --help");
}

}  // namespace
}  // namespace genvk::tools

int main(int argc, char** argv) {
  using namespace genvk;
  using namespace genvk::tools;
  try {
    const int status = run_program(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
      throw InputError("cannot write the output");
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "genvk: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) ? kExitBadInput : kExitFailure;
  }
}
