#include "tools/commands/compile.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "codegen/debug_flags.h"
#include "hardware/commands/memory_setup.h"
#include "hardware/gpu_names.h"
#include "spirv_frontend/translate.h"
#include "tools/commands/gpu_survey.h"
#include "tools/commands/kernel_report.h"
#include "tools/commands/launch.h"
#include "tools/support/files.h"
#include "tools/support/text.h"

namespace genvk::tools {
namespace {

/// A subslice holds as many workgroups as its threads, its shared memory and its barriers allow.
void add_occupancy(KernelReport& report, const codegen::Kernel& kernel, const hw::Gpu& gpu) {
  const auto [x, y, z] = kernel.interface.local_size;
  const uint32_t threads = (x * y * z + kernel.simd_width - 1) / kernel.simd_width;
  uint32_t workgroups = gpu.threads_per_subslice / threads;
  report.occupancy_limit = "hardware threads";
  const auto limit = [&](uint32_t most, const char* what) {
    if (most >= workgroups) return;
    workgroups = most;
    report.occupancy_limit = what;
  };
  if (const uint32_t bytes = kernel.interface.shared_bytes; bytes != 0) {
    const hw::Gen gen = gpu.traits.gen;
    const uint32_t allotted =
        hw::cmd::decode_shared_size(gen, hw::cmd::encode_shared_size(gen, bytes));
    limit(hw::cmd::kMaxSharedBytes / allotted, "shared memory");
  }
  if (kernel.uses_barrier) limit(1U << std::popcount(gpu.traits.barrier_id_mask), "barriers");
  report.threads_per_workgroup = threads;
  report.occupancy_percent = 100 * workgroups * threads / gpu.threads_per_subslice;
}

KernelReport report_of(const codegen::Kernel& kernel, const hw::Gpu& gpu) {
  const codegen::Statistics& statistics = kernel.statistics;
  KernelReport report{.gpu = std::string(gpu.description),
                      .simd = kernel.simd_width,
                      .simd_reason = kernel.simd_width_reason,
                      .instructions = statistics.instructions,
                      .sends = statistics.sends,
                      .loops = statistics.loops,
                      .registers = statistics.registers,
                      .spills = statistics.spills,
                      .fills = statistics.fills,
                      .scratch_bytes = kernel.scratch_bytes,
                      .shared_bytes = kernel.interface.shared_bytes,
                      .code_bytes = static_cast<uint32_t>(kernel.code.size())};
  add_occupancy(report, kernel, gpu);
  return report;
}

/// A bare shader has no layout to give its unsized arrays of descriptors a length. The length only
/// bounds the index, so each array gets a share of the fewest descriptors that a kind may have.
void add_assumed_lengths(const Pipeline& pipeline, std::vector<spirv::BindingLength>& lengths) {
  const EntryPoint& entry = pipeline.interface.entry_point(pipeline.entry_point, {pipeline.name});
  const uint32_t arrays = std::ranges::count(entry.resources, true, &ShaderResource::is_unsized);
  for (const ShaderResource& each : entry.resources) {
    if (!each.is_unsized || pipeline.find_binding(each.set, each.binding)) continue;
    const uint32_t share = ir::kMaxSamplers / (arrays + entry.resources.size());
    lengths.push_back({each.set, each.binding, std::max({2U, share, each.largest_index + 1})});
  }
}

ir::Shader translate(const Pipeline& pipeline) {
  std::vector<spirv::Specialization> specializations;
  std::vector<spirv::BindingLength> lengths;
  specializations.reserve(pipeline.specializations.size());
  lengths.reserve(pipeline.bindings.size());
  for (const Specialization& each : pipeline.specializations)
    specializations.push_back({each.id, each.bits});
  for (const Binding& each : pipeline.bindings) {
    lengths.push_back({each.set, each.binding, static_cast<uint32_t>(each.descriptors.size())});
  }
  add_assumed_lengths(pipeline, lengths);
  return spirv::translate(pipeline.module, {.entry_point = pipeline.entry_point,
                                            .specializations = specializations,
                                            .binding_lengths = lengths});
}

uint32_t required_subgroup_size(const SubgroupControl& control, uint32_t otherwise) {
  switch (control.size) {
    case SubgroupControl::Size::Exact: return control.exact_size;
    case SubgroupControl::Size::Smallest: return 8;
    case SubgroupControl::Size::Largest: return 32;
    case SubgroupControl::Size::Any: break;
  }
  return otherwise;
}

/// The report's listing is what --emit asks for.
KernelReport compile_pipeline(const Pipeline& pipeline, const CompileArguments& arguments) {
  const hw::Gpu& gpu = find_gpu(arguments.gpu);
  std::string listing;
  codegen::Options options{
      .required_subgroup_size = required_subgroup_size(pipeline.subgroup, arguments.subgroup_size),
      .allow_varying_subgroup_size = pipeline.subgroup.varying_size,
      .require_full_subgroups = pipeline.subgroup.fully_populated,
      .keep_text = !arguments.emit.empty()};
  codegen::DebugFlags flags = codegen::debug_flags();
  if (!arguments.after_pass.empty()) {
    flags.print_passes = false;
    options.dump = [&](std::string_view pass, std::string_view text) {
      if (pass == arguments.after_pass) listing += fmt::format("// After {}\n{}", pass, text);
    };
  }
  const codegen::Kernel kernel =
      codegen::compile_with_flags(translate(pipeline), gpu, options, flags);
  if (arguments.emit == "ir" && arguments.after_pass.empty()) listing = kernel.ir_text;
  if (arguments.emit == "asm") listing = kernel.assembly;
  if (arguments.emit == "bin") listing.assign(kernel.code.begin(), kernel.code.end());
  KernelReport report = report_of(kernel, gpu);
  report.entry_point = pipeline.entry_point;
  report.arguments = read_kernel_arguments(pipeline.module, pipeline.entry_point);
  report.listing = std::move(listing);
  return report;
}

/// Adds a report for a shader, for each pipeline of a script, or for each row of an earlier table.
void compile_file(const std::string& path, const CompileArguments& arguments,
                  std::vector<KernelReport>& reports) {
  if (extension_of(path) == ".json" && arguments.emit.empty()) {
    std::ranges::move(read_reports(path), std::back_inserter(reports));
    return;
  }
  BuildOptions build = arguments.build;
  build.with_line_numbers = !arguments.emit.empty();
  const Script script = load_script_or_shader(path, arguments.shader, build);
  if (script.pipelines.empty()) throw InputError({path}, "the script has no pipeline");
  for (const Pipeline& pipeline : script.pipelines) {
    try {
      reports.push_back(compile_pipeline(pipeline, arguments));
    } catch (const ir::CompileError& error) {
      throw InputError({path, pipeline.line}, error.what());
    }
    const bool is_whole_file = has_shader_extension(path) && script.pipelines.size() == 1;
    reports.back().name = is_whole_file ? path : path + ":" + pipeline.name;
  }
}

void check_pass_name(const std::string& pass) {
  std::string choices;
  for (const std::string_view name : codegen::pass_names()) {
    if (name == pass) return;
    if (choices.find(fmt::format(" {},", name)) == choices.npos)
      choices += fmt::format(" {},", name);
  }
  choices.pop_back();
  throw InputError(fmt::format("unknown pass '{}'; use{}", pass, choices));
}

/// A comparison is for the GPU of its table. Otherwise the machine's own is the likeliest target.
std::string default_gpu(const CompileArguments& arguments) {
  if (!arguments.baseline.empty()) {
    for (const KernelReport& report : read_reports(arguments.baseline)) {
      if (hw::find_gpu_as_written(report.gpu)) return report.gpu;
    }
  }
  const hw::Gpu* own = first_supported_gpu();
  return own ? fmt::format("{:#x}", own->pci_id) : "skl";
}

CompileArguments checked(CompileArguments arguments) {
  if (arguments.gpu.empty()) arguments.gpu = default_gpu(arguments);
  find_gpu(arguments.gpu);
  if (!arguments.after_pass.empty()) {
    check_pass_name(arguments.after_pass);
    if (arguments.emit.empty()) arguments.emit = "ir";
    if (arguments.emit != "ir") throw InputError("--after goes only with --emit ir");
  }
  if (arguments.emit == "bin" && arguments.output.empty() &&
      (arguments.json || isatty(STDOUT_FILENO))) {
    throw InputError("--emit bin needs -o FILE");
  }
  return arguments;
}

std::string joined_listings(const std::vector<KernelReport>& reports,
                            const CompileArguments& arguments) {
  if (reports.size() == 1) return reports[0].listing;
  if (arguments.emit == "bin") {
    throw InputError(fmt::format("--emit bin takes one kernel, and there are {}", reports.size()));
  }
  std::string text;
  for (const KernelReport& report : reports) {
    text += fmt::format("// {}\n{}\n", printable(report.name), report.listing);
  }
  return text;
}

void put(const std::string& path, const std::string& contents) {
  if (!path.empty()) return write_file(path, contents);
  std::fwrite(contents.data(), 1, contents.size(), stdout);
}

std::string summaries(const std::vector<KernelReport>& reports, bool as_json) {
  if (as_json) return json_of(reports);
  return reports.size() == 1 ? summary_of(reports[0]) : table_of(reports);
}

void write_results(std::vector<KernelReport> reports, const CompileArguments& arguments) {
  if (arguments.emit.empty() || (arguments.json && arguments.output.empty())) {
    return put(arguments.output, summaries(reports, arguments.json));
  }
  put(arguments.output, joined_listings(reports, arguments));
  if (arguments.output.empty()) return;
  for (KernelReport& report : reports) report.listing.clear();
  put("", summaries(reports, arguments.json));
}

}  // namespace

int compile_command(const CompileArguments& given) {
  const CompileArguments arguments = checked(given);
  std::vector<KernelReport> reports;
  bool has_bad_input = false;
  for (const std::string& path : arguments.files) {
    try {
      compile_file(path, arguments, reports);
    } catch (const InputError& error) {
      fmt::print(stderr, "{}\n", error.what());
      has_bad_input = true;
    } catch (const Unsupported& error) {
      fmt::print(stderr, "{}: {}\n", path, error.what());
      has_bad_input = true;
    }
  }
  // Part of a table is worth showing, but must not replace a whole one.
  if (has_bad_input && (reports.empty() || !arguments.output.empty())) return kExitBadInput;

  ReportComparison comparison;
  if (!arguments.baseline.empty()) {
    comparison = compare_reports(read_reports(arguments.baseline), reports);
    put("", comparison.text);
  } else {
    write_results(std::move(reports), arguments);
  }
  if (has_bad_input) return kExitBadInput;
  return comparison.regressions == 0 ? kExitSuccess : kExitFailure;
}

}  // namespace genvk::tools
