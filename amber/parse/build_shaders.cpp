// Builds a script's shaders, and checks each pipeline's bindings against what its shader uses.
// Vulkan leaves a missing or mistyped descriptor undefined, so a driver might simply crash on one.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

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
  if (options.validate && !is_for_opencl(module)) validate_spirv(module, source.start);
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
  const KernelCall& call = pipeline.call;
  if (!call.arguments.empty() || !call.options.empty() || !call.local_size.empty() ||
      !call.global_offset.empty()) {
    throw InputError(where, "KERNEL, LOCAL_SIZE, GLOBAL_OFFSET and COMPILE_OPTIONS are for OpenCL");
  }
  const EntryPoint& entry = pipeline.interface.entry_point(pipeline.entry_point, where);
  for (const ShaderResource& wanted : entry.resources) check_resource(script, pipeline, wanted);
  if (entry.push_constants && !pipeline.push_constants) {
    throw InputError(where, "the shader uses push constants, but no buffer is bound as them");
  }
}

void check_kernel_pipeline(const Script& script, const Pipeline& pipeline) {
  if (pipeline.bindings.empty() && !pipeline.push_constants && pipeline.optimizations.empty())
    return;
  throw InputError({script.path, pipeline.line},
                   "an OpenCL kernel has no descriptors, push constants or SHADER_OPTIMIZATION; "
                   "bind with KERNEL ARG_NAME");
}

}  // namespace

void prepare_kernel(Pipeline& pipeline, const Location& where) {
  if (pipeline.entry_point == "main") pipeline.entry_point.clear();
  std::vector<uint32_t>& size = pipeline.call.local_size;
  if (!pipeline.module.empty()) {
    pipeline.interface = read_interface(pipeline.module, where);
  } else {
    for (const Specialization& each : std::exchange(pipeline.specializations, {})) {
      if (each.id > 2) {
        throw InputError(where, "OpenCL C has only constants 0, 1 and 2, which are the local size");
      }
      size.resize(std::max<size_t>(size.size(), each.id + 1), 1);
      size[each.id] = each.bits;
    }
  }
  if (std::ranges::count(size, 0U) != 0) throw InputError(where, "a local size cannot be 0");
}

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
    if (&pipeline == script.pipelines.data()) script.is_opencl = is_for_opencl(pipeline.module);
    if (is_for_opencl(pipeline.module) != script.is_opencl) {
      throw InputError(where, "a script cannot have both OpenCL's kernels and Vulkan's shaders");
    }
    if (script.is_opencl) {
      check_kernel_pipeline(script, pipeline);
      prepare_kernel(pipeline, where);
      continue;
    }
    if (!pipeline.optimizations.empty()) {
      pipeline.module = optimize_spirv(pipeline.module, pipeline.optimizations, where);
    }
    pipeline.interface = read_interface(pipeline.module, where);
    check_bindings(script, pipeline);
  }
}

}  // namespace genvk::amber
