// Matches --buffer, --arg and --push to a kernel's parameters. The driver tells each parameter's
// type as the source spells it, which gives the numbers their types. A typedef or a struct is only
// a name to it, so there the user names the type.
#include "tools/bare_shader/bare_kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <sstream>
#include <utility>

#include "support/text.h"
#include "tools/bare_shader/shader_data.h"

namespace genvk::tools {
namespace {

using namespace amber;
using opencl::Parameter;
using Kind = Parameter::Kind;

struct ScalarName {
  std::string_view name;
  Scalar scalar;
};

using enum Scalar::Kind;
constexpr ScalarName kScalarNames[] = {
    {"char", {Signed, 1}},         {"uchar", {Unsigned, 1}}, {"short", {Signed, 2}},
    {"ushort", {Unsigned, 2}},     {"int", {Signed, 4}},     {"uint", {Unsigned, 4}},
    {"long", {Signed, 8}},         {"ulong", {Unsigned, 8}}, {"half", {Float, 2}},
    {"float", {Float, 4}},         {"double", {Float, 8}},   {"atomic_int", {Signed, 4}},
    {"atomic_uint", {Unsigned, 4}}};

/// Parses a scalar or a vector type of OpenCL C, such as "uchar4".
std::optional<DataType> parse_c_type(const std::string& name) {
  for (const uint32_t length : {1, 2, 3, 4, 8, 16}) {
    for (const auto& [scalar_name, scalar] : kScalarNames) {
      if (name != std::string(scalar_name) + (length == 1 ? "" : std::to_string(length))) continue;
      DataType type{
          .scalar = scalar, .offsets = {}, .stride = std::bit_ceil(length) * scalar.bytes};
      for (uint32_t i = 0; i < length; ++i) type.offsets.push_back(i * scalar.bytes);
      return type;
    }
  }
  return std::nullopt;
}

/// Parses the TYPE of an option: one type, or the members of a struct between commas. A script's
/// names come first, so "int8" is a byte here as it is for a shader.
DataType parse_given_type(const std::string& names, const Location& option) {
  DataType whole{.offsets = {}, .stride = 0};
  uint32_t alignment = 1;
  const auto pad_to = [&](uint32_t bytes) {
    whole.stride += (bytes - whole.stride % bytes) % bytes;
  };
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) {
    std::optional<DataType> member = parse_data_type(name);
    if (!member) member = parse_c_type(name);
    if (!member) throw InputError(option, "unknown type; use one such as float, int or uchar4");
    if (name == names) return *member;
    pad_to(member->stride);
    for (const uint32_t offset : member->offsets) {
      whole.offsets.push_back(whole.stride + offset);
      whole.scalars.push_back(member->scalar);
    }
    whole.stride += member->stride;
    alignment = std::max(alignment, member->stride);
  }
  pad_to(alignment);
  whole.scalar = whole.scalars[0];
  return whole;
}

const char* option_for(const Parameter& parameter) {
  return parameter.kind == Kind::Value ? "--arg" : "--buffer";
}

DataType declared_type(const Parameter& parameter, const Location& where) {
  if (const std::optional<DataType> type = parse_c_type(parameter.type_name)) return *type;
  const std::string problem = parameter.type_name.empty()
                                  ? "has no type that the driver knows"
                                  : fmt::format("is of type {}", parameter.type_name);
  throw InputError(where, printable(fmt::format(
                              "'{0}' {1}; name its type or its members', as in {2} {0}:float=DATA "
                              "or {2} {0}:int,float4=DATA",
                              parameter.name, problem, option_for(parameter))));
}

class CallBuilder {
 public:
  CallBuilder(Script& script, const opencl::Kernel& kernel)
      : script_(script), call_(script.pipelines[0].call), kernel_(kernel) {}

  /// Takes the "WHERE[:TYPE]=DATA" of a --buffer or an --arg.
  void add(const std::string& option_name, const std::string& argument) {
    const auto [target, data] = split_at(argument, '=');
    const auto [where, type_name] = split_at(target, ':');
    const Location option{option_name + " " + target};
    const size_t number = kernel_.find(where, option);
    const Parameter& parameter = kernel_.parameters[number];
    if (is_given(number)) throw InputError(option, "this argument is given twice");
    if (parameter.kind != Kind::Unknown && option_name != option_for(parameter)) {
      throw InputError(option, fmt::format("this argument takes {}", option_for(parameter)));
    }
    const DataType type =
        type_name.empty() ? declared_type(parameter, option) : parse_given_type(type_name, option);
    give(number, parse_data(type, data, option), option_name == "--arg");
  }

  /// Deals the numbers of --push out to the values that no --arg has given.
  void add_pushed(const std::string& list) {
    const std::vector<std::string> words = split_list(list, {"--push"});
    std::vector<std::pair<size_t, DataType>> values;
    std::vector<std::string> descriptions;
    size_t count = 0;
    for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
      const Parameter& parameter = kernel_.parameters[i];
      if (parameter.kind != Kind::Value || is_given(i)) continue;
      values.emplace_back(i, declared_type(parameter, {script_.path}));
      count += values.back().second.values_per_element();
      descriptions.push_back(
          fmt::format("{} ({})", printable(parameter.name), parameter.type_name));
    }
    if (count == 0 && !words.empty()) {
      throw InputError({script_.path}, "--push is given, but the kernel needs no more values");
    }
    if (count != words.size()) {
      throw InputError(
          {script_.path},
          fmt::format("the kernel needs --push with {} value{}, not {}: {}", count,
                      count == 1 ? "" : "s", words.size(), fmt::join(descriptions, ", ")));
    }
    auto next = words.begin();
    for (const auto& [number, type] : values) {
      const auto first = std::exchange(next, next + std::ssize(type.offsets));
      const std::string data = fmt::format("{}", fmt::join(first, next, ","));
      give(number, parse_data(type, data, {"--push"}), true);
    }
  }

  /// Returns the names of the buffers that the kernel may write.
  std::vector<std::string> finish() const {
    std::vector<std::string> written;
    for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
      const Parameter& parameter = kernel_.parameters[i];
      if (!is_given(i)) {
        throw InputError({script_.path},
                         printable(fmt::format("'{0}' needs data, such as --buffer {0}=1,2,3 or "
                                               "--buffer {0}=zeros:64",
                                               parameter.name)));
      }
      if (!parameter.is_read_only && find_named(script_.buffers, parameter.name)) {
        written.push_back(parameter.name);
      }
    }
    return written;
  }

 private:
  bool is_given(size_t number) const {
    return call_.find(kernel_.parameters[number].name, number) != nullptr;
  }

  void give(size_t number, Buffer data, bool is_value) {
    const Parameter& parameter = kernel_.parameters[number];
    call_.arguments.push_back({0, std::to_string(number), ArgumentValue::Bytes()});
    ArgumentValue& given = call_.arguments.back();
    if (is_value) {
      given.value = std::move(data.bytes);
    } else if (parameter.kind == Kind::LocalMemory) {
      given.value = ArgumentValue::LocalMemory{data.bytes.size()};
    } else {
      given.value = ArgumentValue::Buffer{script_.buffers.size()};
      data.name = parameter.name;
      script_.buffers.push_back(std::move(data));
    }
  }

  Script& script_;
  KernelCall& call_;
  const opencl::Kernel& kernel_;
};

/// With no size at all, each element of the first buffer that the kernel may write gets a
/// work-item.
void add_range(Script& script, const opencl::Kernel& kernel, const DispatchArguments& arguments,
               const std::vector<std::string>& written) {
  KernelCall& call = script.pipelines[0].call;
  call.global_size = checked_dimensions("--global-size", arguments.global_size);
  const bool has_size = !call.global_size.empty() || !arguments.groups.empty() ||
                        !call.local_size.empty() || kernel.required_local_size[0] != 0;
  if (!has_size && !written.empty()) {
    const Buffer& buffer = *find_named(script.buffers, written[0]);
    call.global_size = {std::max<uint32_t>(buffer.size() / buffer.type.stride, 1)};
    fmt::print("Work-items: {}, one for each element of {}; --global-size sets another number\n",
               call.global_size[0], printable(buffer.name));
  }
  add_run(script, arguments.groups);
}

}  // namespace

std::vector<std::string> add_kernel_call(Script& script, const opencl::Kernel& kernel,
                                         const DispatchArguments& arguments) {
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind != Kind::Image && parameter.kind != Kind::Sampler) continue;
    throw InputError({script.path},
                     fmt::format("'{}' is not a plain buffer, so running the kernel needs a script",
                                 printable(parameter.name)));
  }
  CallBuilder builder(script, kernel);
  for (const std::string& argument : arguments.buffers) builder.add("--buffer", argument);
  for (const std::string& argument : arguments.values) builder.add("--arg", argument);
  builder.add_pushed(arguments.push_constants);
  std::vector<std::string> written = builder.finish();
  add_range(script, kernel, arguments, written);
  return written;
}

}  // namespace genvk::tools
