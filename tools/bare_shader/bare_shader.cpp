// Matches the --buffer arguments to a shader's resources, by reflection, and builds the script.
#include "tools/bare_shader/bare_shader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "amber/model/descriptor_kinds.h"
#include "amber/parse/reader.h"
#include "amber/reflect/definitions.h"
#include "amber/shader/spirv_tools.h"
#include "support/files.h"
#include "support/text.h"
#include "tools/bare_shader/shader_data.h"

namespace genvk::tools {
namespace {

using namespace amber;

std::string slot_of(const ShaderResource& resource) {
  return fmt::format("{}.{}", resource.set, resource.binding);
}

std::string name_of(const ShaderResource& resource) {
  return resource.name.empty() ? slot_of(resource) : resource.name;
}

/// A parsed --buffer argument: "WHERE[ELEMENT]:TYPE=DATA".
struct BufferArgument {
  Location option;  ///< The argument's text before '=', for errors.
  const ShaderResource* resource = nullptr;
  std::optional<uint32_t> element;
  std::string type_name;
  std::string data;
};

/// Finds a resource by its name, by "SET.BINDING", by its binding in set 0, or by its block's name.
const ShaderResource& find_resource(const EntryPoint& entry, const std::string& where,
                                    const Location& option) {
  std::string choices;
  for (const ShaderResource& resource : entry.resources) {
    const std::string slot = slot_of(resource);
    choices += fmt::format(" {} ({})", name_of(resource), slot);
    if (where == name_of(resource) || where == slot || "0." + where == slot) return resource;
  }
  // Variables of one block type share its name, so that name counts only if it is unique.
  if (std::ranges::count(entry.resources, where, &ShaderResource::block_name) == 1 &&
      !where.empty())
    return *std::ranges::find(entry.resources, where, &ShaderResource::block_name);
  throw InputError(
      option, "the shader uses no such buffer; it has" + (choices.empty() ? " none" : choices));
}

BufferArgument parse_buffer_argument(const std::string& argument, const EntryPoint& entry) {
  const auto [target, data] = split_at(argument, '=');
  const auto [element, type_name] = split_at(target, ':');
  const auto [where, index] = split_at(element, '[');
  BufferArgument result{.option = {"--buffer " + target}, .type_name = type_name, .data = data};
  result.resource = &find_resource(entry, where, result.option);
  if (where == element) return result;
  if (!result.resource->is_array || !index.ends_with(']'))
    throw InputError(result.option, "only an array of buffers takes an index, as in NAME[0]");
  Reader reader(result.option, std::string_view(index).substr(0, index.size() - 1));
  result.element = reader.count();
  reader.end_statement();
  return result;
}

void require_plain_buffers(const EntryPoint& entry, const Location& shader) {
  for (const ShaderResource& resource : entry.resources) {
    if (kind_of(resource.type).format_feature || kind_of(resource.type).has_sampler()) {
      throw InputError(shader, fmt::format("'{}' is not a plain buffer, so running the shader "
                                           "needs a script",
                                           name_of(resource)));
    }
  }
}

/// Returns the argument for each array element of the resource's binding, in order. An argument
/// with no index is for the element after the previous argument's. Throws if an element has none.
std::vector<const BufferArgument*> arguments_for(const ShaderResource& resource,
                                                 const std::vector<BufferArgument>& arguments,
                                                 const Location& shader) {
  const std::string name = name_of(resource);
  std::map<uint64_t, const BufferArgument*> elements;
  uint64_t next = 0;
  for (const BufferArgument& argument : arguments) {
    if (slot_of(*argument.resource) != slot_of(resource)) continue;
    const uint64_t element = resource.is_array ? (argument.element ? *argument.element : next) : 0;
    if (!elements.emplace(element, &argument).second)
      throw InputError(argument.option, "this buffer is given twice");
    if (!resource.is_unsized && element >= resource.count)
      throw InputError(argument.option, fmt::format("'{}' has {} elements", name, resource.count));
    next = element + 1;
  }
  uint64_t count = std::max<uint64_t>(resource.count, resource.largest_index + uint64_t{1});
  if (!elements.empty()) count = std::max(count, elements.rbegin()->first + 1);
  std::vector<const BufferArgument*> ordered;
  while (elements.contains(ordered.size())) ordered.push_back(elements[ordered.size()]);
  if (ordered.size() == count) return ordered;
  throw InputError(
      shader, fmt::format("'{0}' needs data, such as --buffer {0}=1,2,3 or --buffer {0}=zeros:64",
                          resource.is_array ? fmt::format("{}[{}]", name, ordered.size()) : name));
}

/// Adds and binds one resource's buffers, and appends the names of writable ones to `written`.
void bind_buffers(Script& script, const ShaderResource& resource,
                  const std::vector<BufferArgument>& arguments, std::vector<std::string>& written) {
  Pipeline& pipeline = script.pipelines[0];
  Binding binding{.set = resource.set, .binding = resource.binding, .type = resource.type};
  const std::vector<const BufferArgument*> given =
      arguments_for(resource, arguments, {script.path});
  for (const BufferArgument* argument : given) {
    Buffer buffer = parse_buffer_data(argument->data, argument->type_name, pipeline,
                                      *argument->resource, argument->option);
    buffer.name = name_of(*argument->resource);
    if (argument->element || given.size() > 1)
      buffer.name += fmt::format("[{}]", binding.descriptors.size());
    binding.descriptors.push_back({.buffer = script.buffers.size(), .range = buffer.bytes.size()});
    if (!argument->resource->is_read_only) written.push_back(buffer.name);
    script.buffers.push_back(std::move(buffer));
  }
  pipeline.bind(std::move(binding));
}

/// Gives each HLSL resource a binding of its own. HLSL numbers its t, u, b and s registers
/// separately, so glslang puts t0 and u0 both at binding 0. A program would pass offsets to the
/// compiler; here, each later resource of a colliding pair moves past all other bindings.
void separate_registers(Spirv& module, const Location& where) {
  const Definitions ids(module, where);
  uint32_t next_free = 0;
  for (const auto& [id, definition] : ids.all())
    next_free = std::max(next_free, definition.value_of(spv::Decoration::Binding) + 1);
  std::set<std::pair<uint32_t, uint32_t>> taken;
  for (const SpirvInstruction each : ids.instructions()) {
    if (each.op() != spv::Op::OpDecorate ||
        static_cast<spv::Decoration>(each.word(2)) != spv::Decoration::Binding)
      continue;
    const uint32_t set = ids[each.word(1)].value_of(spv::Decoration::DescriptorSet);
    if (!taken.emplace(set, each.word(3)).second)
      module[&each.words[3] - module.data()] = next_free++;
  }
}

/// Returns one pipeline for the chosen or default entry point. If there are several entry points
/// and neither a choice nor a "main", returns one for each.
std::vector<Pipeline> for_entry_points(Pipeline pipeline, const std::string& choice,
                                       const Location& where) {
  const std::vector<EntryPoint>& entries = pipeline.interface.entry_points;
  if (!choice.empty() || entries.size() < 2 ||
      std::ranges::count(entries, "main", &EntryPoint::name) != 0) {
    pipeline.entry_point = pipeline.interface.entry_point(choice, where).name;
    return {pipeline};
  }
  std::vector<Pipeline> pipelines;
  for (const EntryPoint& entry : entries) {
    pipeline.name = pipeline.entry_point = entry.name;
    pipelines.push_back(pipeline);
  }
  return pipelines;
}

/// The driver finds the kernels, so there is one pipeline however many the program has.
Script wrap_kernel(const ShaderSource& source, Pipeline pipeline,
                   const ShaderArguments& arguments) {
  pipeline.entry_point = arguments.entry_point;
  pipeline.call.local_size = checked_dimensions("--local-size", arguments.local_size);
  if (!arguments.build_options.empty()) pipeline.call.options = {arguments.build_options};
  const ShaderInterface constants =
      pipeline.module.empty()
          ? ShaderInterface{.spec_constants = {{0, "uint32"}, {1, "uint32"}, {2, "uint32"}}}
          : read_interface(pipeline.module, source.start);
  for (const std::string& argument : arguments.specializations) {
    pipeline.specialize(parse_specialization(argument, constants));
  }
  prepare_kernel(pipeline, source.start);
  return {.path = source.start.file,
          .is_opencl = true,
          .shaders = {{pipeline.name, source}},
          .pipelines = {pipeline}};
}

Script wrap_shader(ShaderSource source, const ShaderArguments& arguments,
                   const BuildOptions& options) {
  source.defines = arguments.defines;
  source.entry_point = arguments.entry_point;
  const bool is_source =
      source.format != ShaderFormat::Assembly && source.format != ShaderFormat::Binary;
  if (!is_source && !source.defines.empty())
    throw InputError(source.start, "-D is for GLSL, HLSL and OpenCL C; SPIR-V has no macros");
  source.with_line_numbers = options.with_line_numbers;
  // A shader without a script is most often written for a current device, subgroups included.
  source.target_env = options.target_env.empty() ? "vulkan1.1" : options.target_env;
  const Location where = source.start;
  Pipeline pipeline{.name = stem_of(where.file), .shader = 0, .module = build_spirv(source)};
  if (is_for_opencl(pipeline.module)) return wrap_kernel(source, pipeline, arguments);
  if (!arguments.local_size.empty() || !arguments.build_options.empty())
    throw InputError(where, "--local-size and --build-options are for an OpenCL kernel");
  if (source.format == ShaderFormat::Hlsl) separate_registers(pipeline.module, where);
  if (options.validate) validate_spirv(pipeline.module, where);
  pipeline.interface = read_interface(pipeline.module, where);
  for (const std::string& argument : arguments.specializations) {
    pipeline.specialize(parse_specialization(argument, pipeline.interface));
  }
  return {.path = where.file,
          .shaders = {{pipeline.name, source}},
          .pipelines = for_entry_points(pipeline, arguments.entry_point, where)};
}

}  // namespace

Script load_script_or_shader(const std::string& path, const ShaderArguments& arguments,
                             const BuildOptions& options) {
  if (has_shader_extension(path)) return wrap_shader(read_shader(path), arguments, options);
  Script script = load_script(path, options);
  if (arguments != ShaderArguments{}) {
    throw InputError({path},
                     "--spec, --entry and -D are for a shader, as are --local-size and "
                     "--build-options; a script says these itself");
  }
  return script;
}

std::vector<std::string> add_dispatch(Script& script, const DispatchArguments& arguments) {
  if (!arguments.values.empty() || !arguments.global_size.empty())
    throw InputError({script.path}, "--arg and --global-size are for an OpenCL kernel");
  Pipeline& pipeline = script.pipelines[0];
  // With several pipelines, looking up the empty name throws the error that lists the entry points.
  const std::string chosen = script.pipelines.size() == 1 ? pipeline.entry_point : "";
  const EntryPoint& entry = pipeline.interface.entry_point(chosen, {script.path});
  require_plain_buffers(entry, {script.path});
  std::vector<BufferArgument> buffers;
  for (const std::string& argument : arguments.buffers)
    buffers.push_back(parse_buffer_argument(argument, entry));
  std::vector<std::string> written;
  for (const ShaderResource& resource : entry.resources) {
    // Several variables may be views of one binding.
    if (!pipeline.find_binding(resource.set, resource.binding))
      bind_buffers(script, resource, buffers, written);
  }
  if (entry.push_constants) {
    pipeline.push_constants = script.buffers.size();
    script.buffers.push_back(
        parse_push_constants(arguments.push_constants, pipeline, entry, {script.path}));
  } else if (!arguments.push_constants.empty()) {
    throw InputError({script.path}, "--push is given, but the shader uses no push constants");
  }
  add_run(script, arguments.groups);
  return written;
}

void add_run(Script& script, const std::vector<uint32_t>& groups) {
  Run run;
  std::ranges::copy(checked_dimensions("--groups", groups), run.groups.begin());
  script.commands.push_back({.action = run});
}

std::vector<uint32_t> checked_dimensions(const std::string& option, std::vector<uint32_t> numbers) {
  if (numbers.size() > 3) throw InputError(option + " takes X[,Y[,Z]]");
  if (std::ranges::count(numbers, 0U) != 0) throw InputError(option + " of 0 would run nothing");
  return numbers;
}

}  // namespace genvk::tools
