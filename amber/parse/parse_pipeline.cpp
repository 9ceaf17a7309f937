// Parses PIPELINE and DERIVE_PIPELINE blocks: the shader, its specialization, and the bindings.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "amber/model/descriptor_kinds.h"
#include "amber/parse/statements.h"

namespace genvk::amber {
namespace {

void parse_specialization(Reader& reader, Pipeline& pipeline) {
  const uint32_t id = reader.count();
  reader.expect("AS");
  const std::optional<DataType> type = parse_data_type(reader.peek());
  if (!type || type->offsets.size() != 1) reader.fail_expecting("a scalar type");
  reader.word("a scalar type");
  pipeline.specialize(Specialization::of(id, type->scalar, reader.number(type->scalar)));
}

void parse_attach(Reader& reader, const Script& script, Pipeline& pipeline) {
  const size_t shader = reader.reference(script.shaders, "shader");
  if (pipeline.shader != shader) pipeline.specializations.clear();
  pipeline.shader = shader;
  if (reader.accept("TYPE")) reader.expect("compute");
  pipeline.entry_point = reader.accept("ENTRY_POINT") ? reader.word("an entry point") : "main";
  while (reader.accept("SPECIALIZE")) parse_specialization(reader, pipeline);
}

/// Parses the shader's name that opens a nested block, and returns the number of that line.
int begin_shader_block(Reader& reader, const Script& script, const Pipeline& pipeline) {
  if (reader.reference(script.shaders, "shader") != pipeline.shader) {
    reader.fail("that shader is not attached to the pipeline");
  }
  return reader.where().line;
}

void parse_optimizations(Reader& reader, const Script& script, Pipeline& pipeline) {
  const int first_line = begin_shader_block(reader, script, pipeline);
  pipeline.optimizations.clear();
  while (reader.continue_block("SHADER_OPTIMIZATION", first_line)) {
    pipeline.optimizations.emplace_back(reader.word("a flag of spirv-opt"));
  }
}

void parse_compile_options(Reader& reader, const Script& script, Pipeline& pipeline) {
  const int first_line = begin_shader_block(reader, script, pipeline);
  pipeline.call.options.clear();
  while (reader.continue_block("COMPILE_OPTIONS", first_line)) {
    pipeline.call.options.emplace_back(reader.word("a build option"));
  }
}

void parse_required_size(Reader& reader, SubgroupControl& control) {
  using Size = SubgroupControl::Size;
  if (!reader.at_number()) {
    control.size = reader.choice<Size>({{"MIN", Size::Smallest}, {"MAX", Size::Largest}});
    return;
  }
  control.size = Size::Exact;
  control.exact_size = reader.count();
  if (!std::has_single_bit(control.exact_size)) reader.fail("REQUIRED_SIZE is not a power of two");
}

void parse_subgroup(Reader& reader, const Script& script, Pipeline& pipeline) {
  const int first_line = begin_shader_block(reader, script, pipeline);
  while (reader.continue_block("SUBGROUP", first_line)) {
    if (reader.accept("FULLY_POPULATED")) {
      pipeline.subgroup.fully_populated = reader.on_or_off();
    } else if (reader.accept("VARYING_SIZE")) {
      pipeline.subgroup.varying_size = reader.on_or_off();
    } else if (reader.accept("REQUIRED_SIZE")) {
      parse_required_size(reader, pipeline.subgroup);
    } else {
      reader.fail_expecting("FULLY_POPULATED, VARYING_SIZE, REQUIRED_SIZE or END");
    }
  }
}

VkDescriptorType parse_descriptor_type(Reader& reader) {
  std::string names = "one of push_constant";
  for (const DescriptorKind& kind : kDescriptorKinds) {
    if (kind.type == VK_DESCRIPTOR_TYPE_SAMPLER) continue;
    if (reader.accept(kind.name)) return kind.type;
    names += fmt::format(", {}", kind.name);
  }
  reader.fail_expecting(names);
}

/// Parses a word such as "bgr1", which says what red, green, blue and alpha read.
VkComponentMapping parse_swizzle(Reader& reader) {
  // These are in the order of VkComponentSwizzle, from its Zero on.
  constexpr std::string_view kSources = "01rgba";
  const std::string_view word = reader.peek();
  if (word.size() != 4 || word.find_first_not_of(kSources) != word.npos) {
    reader.fail_expecting("four of r, g, b, a, 0 and 1, as in bgr1");
  }
  reader.word("a swizzle");
  const auto source = [&](size_t channel) {
    return static_cast<VkComponentSwizzle>(VK_COMPONENT_SWIZZLE_ZERO +
                                           kSources.find(word[channel]));
  };
  return {source(0), source(1), source(2), source(3)};
}

/// Parses the options at the end of a BIND. An offset or a range has one number for each
/// descriptor.
void parse_binding_options(Reader& reader, Binding& binding) {
  const DescriptorKind& kind = kind_of(binding.type);
  while (true) {
    if (kind.image_usage && reader.accept("BASE_MIP_LEVEL")) {
      binding.base_mip_level = reader.count();
    } else if (kind.image_usage == VK_IMAGE_USAGE_SAMPLED_BIT && reader.accept("SWIZZLE")) {
      binding.swizzle = parse_swizzle(reader);
    } else if (kind.is_dynamic() && reader.accept("OFFSET")) {
      for (Descriptor& each : binding.descriptors) each.dynamic_offset = reader.count();
    } else if (kind.buffer_usage && reader.accept("DESCRIPTOR_OFFSET")) {
      for (Descriptor& each : binding.descriptors) each.offset = reader.count();
    } else if (kind.buffer_usage && reader.accept("DESCRIPTOR_RANGE")) {
      for (Descriptor& each : binding.descriptors) {
        each.range = reader.accept("-1") ? VK_WHOLE_SIZE : reader.count();
      }
    } else {
      return;
    }
  }
}

/// Checks that the buffer suits the descriptor, and replaces VK_WHOLE_SIZE with a range in bytes.
void resolve(Reader& reader, const Binding& binding, const Buffer& buffer, Descriptor& descriptor) {
  const DescriptorKind& kind = kind_of(binding.type);
  if (kind.format_feature && buffer.type.format == VK_FORMAT_UNDEFINED) {
    reader.fail(fmt::format("the data type of '{}' is not that of a texel", buffer.name));
  }
  if (kind.image_usage && buffer.extent.width == 0) {
    reader.fail(fmt::format("'{}' needs a WIDTH to be bound as an image", buffer.name));
  }
  if (binding.base_mip_level >= buffer.mip_levels) {
    reader.fail(fmt::format("'{}' has no mip level {}", buffer.name, binding.base_mip_level));
  }
  const VkDeviceSize size = buffer.size();
  const VkDeviceSize start = descriptor.offset + descriptor.dynamic_offset;
  if (descriptor.range == VK_WHOLE_SIZE) descriptor.range = size - std::min(start, size);
  if (descriptor.range == 0 || start + descriptor.range > size) {
    reader.fail(
        fmt::format("the range is empty or outside '{}', which has {} bytes", buffer.name, size));
  }
}

/// Parses a BIND from DESCRIPTOR_SET on, and adds the binding to the pipeline.
void parse_slot(Reader& reader, const Script& script, Pipeline& pipeline, Binding binding) {
  reader.expect("DESCRIPTOR_SET");
  binding.set = reader.count();
  reader.expect("BINDING");
  binding.binding = reader.count();
  parse_binding_options(reader, binding);
  if (binding.type != VK_DESCRIPTOR_TYPE_SAMPLER) {
    for (Descriptor& descriptor : binding.descriptors) {
      resolve(reader, binding, script.buffers[descriptor.buffer], descriptor);
    }
  }
  pipeline.bind(std::move(binding));
}

void parse_bind_buffers(Reader& reader, const Script& script, Pipeline& pipeline, bool is_array) {
  Binding binding{.line = reader.where().line};
  do {
    binding.descriptors.push_back({.buffer = reader.reference(script.buffers, "buffer")});
  } while (is_array && reader.peek() != "AS");
  if (reader.peek() != "KERNEL") {
    reader.expect("AS");
    if (!is_array && reader.accept("push_constant")) {
      pipeline.push_constants = binding.descriptors[0].buffer;
      return;
    }
    binding.type = parse_descriptor_type(reader);
  }
  // The kernel's parameter decides how the buffer is used, whatever an AS has said.
  if (!is_array && reader.accept("KERNEL")) {
    return parse_bound_argument(reader, pipeline.call,
                                ArgumentValue::Buffer{binding.descriptors[0].buffer});
  }
  if (kind_of(binding.type).has_sampler()) {
    reader.expect("SAMPLER");
    const size_t sampler = reader.reference(script.samplers, "sampler");
    for (Descriptor& descriptor : binding.descriptors) descriptor.sampler = sampler;
  }
  parse_slot(reader, script, pipeline, std::move(binding));
}

void parse_bind_samplers(Reader& reader, const Script& script, Pipeline& pipeline, bool is_array) {
  Binding binding{.line = reader.where().line, .type = VK_DESCRIPTOR_TYPE_SAMPLER};
  do {
    binding.descriptors.push_back({.sampler = reader.reference(script.samplers, "sampler")});
  } while (is_array && reader.peek() != "DESCRIPTOR_SET");
  if (!is_array && reader.accept("KERNEL")) {
    return parse_bound_argument(reader, pipeline.call,
                                ArgumentValue::Sampler{binding.descriptors[0].sampler});
  }
  parse_slot(reader, script, pipeline, std::move(binding));
}

void parse_bind(Reader& reader, const Script& script, Pipeline& pipeline) {
  const bool is_array = reader.peek().ends_with("_ARRAY");
  const auto parse = reader.choice<decltype(&parse_bind_buffers)>({
      {"BUFFER", parse_bind_buffers},
      {"BUFFER_ARRAY", parse_bind_buffers},
      {"SAMPLER", parse_bind_samplers},
      {"SAMPLER_ARRAY", parse_bind_samplers},
  });
  parse(reader, script, pipeline, is_array);
}

void parse_body(Reader& reader, const Script& script, Pipeline& pipeline) {
  pipeline.line = reader.where().line;
  reader.end_statement();
  while (reader.continue_block("PIPELINE", pipeline.line)) {
    if (!parse_kernel_statement(reader, pipeline.call)) {
      const auto parse = reader.choice<decltype(&parse_bind)>({
          {"ATTACH", parse_attach},
          {"BIND", parse_bind},
          {"SHADER_OPTIMIZATION", parse_optimizations},
          {"SUBGROUP", parse_subgroup},
          {"COMPILE_OPTIONS", parse_compile_options},
      });
      parse(reader, script, pipeline);
    }
    reader.end_statement();
  }
  if (!pipeline.shader)
    throw InputError({script.path, pipeline.line}, "the pipeline has no ATTACH");
}

}  // namespace

Pipeline parse_pipeline(Reader& reader, const Script& script) {
  if (!reader.accept("compute")) reader.fail_expecting("'compute', the one kind of pipeline here");
  Pipeline pipeline{.name = reader.new_name(script.pipelines, "pipeline")};
  parse_body(reader, script, pipeline);
  return pipeline;
}

Pipeline parse_derived_pipeline(Reader& reader, const Script& script) {
  const std::string name = reader.new_name(script.pipelines, "pipeline");
  reader.expect("FROM");
  Pipeline pipeline = script.pipelines[reader.reference(script.pipelines, "pipeline")];
  pipeline.name = name;
  parse_body(reader, script, pipeline);
  return pipeline;
}

}  // namespace genvk::amber
