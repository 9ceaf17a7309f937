#include "tools/script/bare_shader.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/script/descriptor_kinds.h"
#include "tools/script/statements.h"
#include "tools/support/files.h"

namespace genvk::tools {
namespace {

/// The parts before and after the first `separator`; the second is empty without one.
std::pair<std::string, std::string> split(const std::string& text, char separator) {
  const size_t at = text.find(separator);
  return {text.substr(0, at), at == text.npos ? "" : text.substr(at + 1)};
}

std::string without_commas(std::string text) {
  std::ranges::replace(text, ',', ' ');
  return text;
}

Specialization parse_specialization(const std::string& argument, const ShaderInterface& shader) {
  const Location where{"--spec " + argument};
  auto [id, text] = split(argument, '=');
  std::string choices;
  for (const SpecConstant& constant : shader.spec_constants) {
    choices +=
        fmt::format("{}{} ({})", choices.empty() ? "" : ", ", constant.id, constant.scalar_type);
    if (id != std::to_string(constant.id)) continue;
    const bool is_bool = constant.scalar_type == "bool";
    if (is_bool && (text == "true" || text == "false")) text = std::to_string(int{text == "true"});
    const Scalar scalar = parse_data_type(constant.scalar_type).value_or(DataType{}).scalar;
    const std::optional<Number> value = scalar.parse(text);
    if (!value) throw InputError(where, "expected ID=VALUE, of type " + constant.scalar_type);
    return Specialization::of(constant.id, scalar, *value);
  }
  throw InputError(where, choices.empty() ? "the shader has no specialization constants"
                                          : "expected ID=VALUE, with one of the IDs " + choices);
}

/// Spells the data of a --buffer as a script would.
std::string initializer_for(const std::string& data) {
  const auto [form, count] = split(data, ':');
  if (data.starts_with('@')) {
    return fmt::format("FILE {} \"{}\"", data.ends_with(".txt") ? "TEXT" : "BINARY", &data[1]);
  }
  if (form == "zeros") return fmt::format("SIZE {} FILL 0", count);
  if (form == "range") return fmt::format("SIZE {} SERIES_FROM 0 INC_BY 1", count);
  return fmt::format("DATA {} END", without_commas(data));
}

std::string slot_of(const ShaderResource& resource) {
  return fmt::format("{}.{}", resource.set, resource.binding);
}

std::string name_of(const ShaderResource& resource) {
  return resource.name.empty() ? slot_of(resource) : resource.name;
}

/// Sets `buffer` from a --buffer argument, and returns the resource that it is for.
const ShaderResource& parse_buffer_argument(const std::string& argument, const EntryPoint& entry,
                                            Buffer& buffer) {
  const auto [target, data] = split(argument, '=');
  const auto [where, type_name] = split(target, ':');
  const Location option{"--buffer " + target};
  std::string choices;
  for (const ShaderResource& resource : entry.resources) {
    choices += fmt::format(" {} ({})", name_of(resource), slot_of(resource));
    const std::string slot = slot_of(resource);
    if (where != resource.name && where != slot && "0." + where != slot) continue;

    const auto type = parse_data_type(type_name.empty() ? resource.scalar_type : type_name);
    if (!type) throw InputError(option, "unknown type; use one such as float, int32 or uint8");
    buffer = {.name = name_of(resource), .type = *type};
    const std::string initializer = initializer_for(data);
    Reader reader(option, initializer);
    parse_contents(reader, buffer);
    reader.end_statement();
    return resource;
  }
  throw InputError(
      option, "the shader uses no such buffer; it has" + (choices.empty() ? " none" : choices));
}

Buffer parse_push_constants(const std::string& list) {
  const std::string words = without_commas(list);
  Reader reader({"--push"}, words);
  Buffer buffer{.name = "push constants"};
  do {
    const bool is_float = reader.peek().find('.') != std::string_view::npos;
    const Scalar scalar{is_float ? Scalar::Kind::Float : Scalar::Kind::Signed, 4};
    buffer.bytes.resize(buffer.bytes.size() + scalar.bytes);
    scalar.store(reader.number(scalar), &buffer.bytes[buffer.bytes.size() - scalar.bytes]);
  } while (reader.skip_blank_lines());
  return buffer;
}

void check_all_bound(const Script& script, const EntryPoint& entry) {
  const Pipeline& pipeline = script.pipelines[0];
  for (const ShaderResource& resource : entry.resources) {
    if (kind_of(resource.type).format_feature || kind_of(resource.type).has_sampler() ||
        resource.count != 1) {
      throw InputError({script.path}, fmt::format("'{}' is not one plain buffer, so running the "
                                                  "shader needs a script",
                                                  name_of(resource)));
    }
    if (!pipeline.find_binding(resource.set, resource.binding)) {
      throw InputError({script.path},
                       fmt::format("'{0}' needs data, such as --buffer {0}=1,2,3 or --buffer "
                                   "{0}=zeros:64",
                                   name_of(resource)));
    }
  }
  if (entry.uses_push_constants && !pipeline.push_constants) {
    throw InputError({script.path}, "the shader needs push constants, such as --push 64,0.5");
  }
}

/// One pipeline for the chosen entry point. With no choice and no "main", one for each.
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

Script wrap_shader(ShaderSource source, const ShaderArguments& arguments,
                   const BuildOptions& options) {
  source.defines = arguments.defines;
  source.with_line_numbers = options.with_line_numbers;
  // A shader without a script is most often written for a current device, subgroups included.
  source.target_env = options.target_env.empty() ? "vulkan1.1" : options.target_env;
  const Location where = source.start;
  Pipeline pipeline{.name = stem_of(where.file), .shader = 0, .module = build_spirv(source)};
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
  if (!arguments.entry_point.empty() || !arguments.defines.empty() ||
      !arguments.specializations.empty()) {
    throw InputError({path}, "--spec, --entry and -D are for a shader; a script says these itself");
  }
  return script;
}

std::vector<std::string> add_dispatch(Script& script, const DispatchArguments& arguments) {
  Pipeline& pipeline = script.pipelines[0];
  // Among several, asking for none gives the error that lists them.
  const std::string chosen = script.pipelines.size() == 1 ? pipeline.entry_point : "";
  const EntryPoint& entry = pipeline.interface.entry_point(chosen, {script.path});
  std::vector<std::string> written;
  for (const std::string& argument : arguments.buffers) {
    Buffer& buffer = script.buffers.emplace_back();
    const ShaderResource& resource = parse_buffer_argument(argument, entry, buffer);
    if (pipeline.find_binding(resource.set, resource.binding)) {
      throw InputError(fmt::format("--buffer is given twice for '{}'", buffer.name));
    }
    const Descriptor whole{.buffer = script.buffers.size() - 1, .range = buffer.bytes.size()};
    pipeline.bind({.set = resource.set,
                   .binding = resource.binding,
                   .type = resource.type,
                   .descriptors = {whole}});
    if (!resource.is_read_only) written.push_back(buffer.name);
  }
  if (!arguments.push_constants.empty()) {
    pipeline.push_constants = script.buffers.size();
    script.buffers.push_back(parse_push_constants(arguments.push_constants));
  }
  check_all_bound(script, entry);

  Run run;
  if (arguments.groups.size() > run.groups.size()) throw InputError("--groups takes X[,Y[,Z]]");
  std::ranges::copy(arguments.groups, run.groups.begin());
  script.commands.push_back({.action = run});
  return written;
}

}  // namespace genvk::tools
