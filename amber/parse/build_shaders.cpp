// Builds a script's shaders, and checks each pipeline's bindings against what its shader uses.
// Vulkan leaves a missing or mistyped descriptor undefined, so a driver might simply crash on one.
#include <fmt/format.h>

#include "amber/model/descriptor_kinds.h"
#include "amber/parse/load.h"
#include "amber/shader/spirv_tools.h"

namespace genvk::amber {
namespace {

Spirv build_module(ShaderSource source, const std::string& entry_point,
                   const BuildOptions& options) {
  source.entry_point = entry_point;
  if (source.target_env.empty()) source.target_env = options.target_env;
  source.with_line_numbers = options.with_line_numbers;
  Spirv module = build_spirv(source);
  if (options.validate) validate_spirv(module, source.start);
  return module;
}

/// Whether a descriptor of type `bound` may be used by a variable that reflects as `wanted`.
bool is_compatible(VkDescriptorType bound, VkDescriptorType wanted) {
  if (kind_of(bound).type_in_shader() == wanted) return true;
  if (bound == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) {
    return wanted == VK_DESCRIPTOR_TYPE_SAMPLER || wanted == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
  }
  // GLSL's samplerBuffer can be an OpTypeSampledImage, which reflects as a combined image sampler.
  return bound == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER &&
         wanted == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

void check_resource(const Script& script, const Pipeline& pipeline, const ShaderResource& wanted) {
  const std::string slot = fmt::format("DESCRIPTOR_SET {} BINDING {}", wanted.set, wanted.binding);
  const Binding* bound = pipeline.find_binding(wanted.set, wanted.binding);
  if (!bound) {
    throw InputError({script.path, pipeline.line},
                     fmt::format("the shader uses {}, but nothing is bound there", slot));
  }
  if (!is_compatible(bound->type, wanted.type)) {
    throw InputError({script.path, bound->line},
                     fmt::format("the shader uses {} as {}, not {}", slot,
                                 kind_of(wanted.type).name, kind_of(bound->type).name));
  }
  if (bound->descriptors.size() < wanted.count) {
    throw InputError({script.path, bound->line},
                     fmt::format("the shader has an array of {} at {}, but {} are bound",
                                 wanted.count, slot, bound->descriptors.size()));
  }
}

void check_bindings(const Script& script, const Pipeline& pipeline) {
  const Location where{script.path, pipeline.line};
  const EntryPoint& entry = pipeline.interface.entry_point(pipeline.entry_point, where);
  for (const ShaderResource& wanted : entry.resources) check_resource(script, pipeline, wanted);
  if (entry.push_constants && !pipeline.push_constants) {
    throw InputError(where, "the shader uses push constants, but no buffer is bound as them");
  }
}

}  // namespace

void build_shaders(Script& script, const BuildOptions& options) {
  // glslang makes one module for each HLSL entry point, so HLSL is built for each pipeline. Any
  // other shader is built once.
  const auto is_hlsl = [](const Shader& shader) {
    return shader.source.format == ShaderFormat::Hlsl;
  };
  std::vector<Spirv> modules;
  for (const Shader& shader : script.shaders)
    modules.push_back(is_hlsl(shader) ? Spirv() : build_module(shader.source, "", options));

  for (Pipeline& pipeline : script.pipelines) {
    const Location where{script.path, pipeline.line};
    const Shader& shader = script.shaders[*pipeline.shader];
    pipeline.module = is_hlsl(shader) ? build_module(shader.source, pipeline.entry_point, options)
                                      : modules[*pipeline.shader];
    if (!pipeline.optimizations.empty()) {
      pipeline.module = optimize_spirv(pipeline.module, pipeline.optimizations, where);
    }
    pipeline.interface = read_interface(pipeline.module, where);
    check_bindings(script, pipeline);
  }
}

}  // namespace genvk::amber
