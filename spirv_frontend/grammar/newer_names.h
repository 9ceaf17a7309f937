// Parts of SPIR-V that are newer than the oldest SPIRV-Headers that genvk builds with. Naming them
// lets a refusal say what a module asks for, whichever headers were installed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace genvk::spirv {

/// An opcode or an enumerant, with its name in the SPIR-V specification.
struct NewerName {
  uint32_t value;
  std::string_view name;
  /// The Vulkan extension that allows a module to use the value.
  const char* vulkan_extension = "";
};

/// This opcode has the operands of OpExtInst, and the parser reads it as one.
inline constexpr NewerName kExtInstWithForwardRefs{4433, "OpExtInstWithForwardRefsKHR",
                                                   "VK_KHR_shader_relaxed_extended_instruction"};

inline constexpr NewerName kNewerSourceLanguages[] = {
    {8, "HERO_C"}, {9, "NZSL"}, {10, "WGSL"}, {11, "Slang"}, {12, "Zig"}, {13, "Rust"},
};

/// These modes need no capability, so nothing else shows that a module relies on their extension.
inline constexpr NewerName kNewerExecutionModes[] = {
    {6023, "MaximallyReconvergesKHR", "VK_KHR_shader_maximal_reconvergence"},
};

/// The newer capabilities that a compute shader may declare.
inline constexpr NewerName kNewerCapabilities[] = {
    {4174, "TensorsARM", "VK_ARM_tensors"},
    {4212, "Float8EXT", "VK_EXT_shader_float8"},
    {4213, "Float8CooperativeMatrixEXT", "VK_EXT_shader_float8"},
    {4473, "UntypedPointersKHR", "VK_KHR_shader_untyped_pointers"},
    {5087, "QuadControlKHR", "VK_KHR_shader_quad_control"},
    {5116, "BFloat16TypeKHR", "VK_KHR_shader_bfloat16"},
    {5117, "BFloat16DotProductKHR", "VK_KHR_shader_bfloat16"},
    {5118, "BFloat16CooperativeMatrixKHR", "VK_KHR_shader_bfloat16"},
    {5128, "DescriptorHeapEXT", "VK_EXT_descriptor_heap"},
    {5288, "ComputeDerivativeGroupQuadsKHR", "VK_KHR_compute_shader_derivatives"},
    {5350, "ComputeDerivativeGroupLinearKHR", "VK_KHR_compute_shader_derivatives"},
    {5391, "RayQueryPositionFetchKHR", "VK_KHR_ray_tracing_position_fetch"},
    {5394, "CooperativeVectorNV", "VK_NV_cooperative_vector"},
    {5404, "AtomicFloat16VectorNV", "VK_NV_shader_atomic_float16_vector"},
    {5414, "RawAccessChainsNV", "VK_NV_raw_access_chains"},
    {5425, "LongVectorEXT", "VK_EXT_shader_long_vector"},
    {5426, "Shader64BitIndexingEXT", "VK_EXT_shader_64bit_indexing"},
    {5430, "CooperativeMatrixReductionsNV", "VK_NV_cooperative_matrix2"},
    {5431, "CooperativeMatrixConversionsNV", "VK_NV_cooperative_matrix2"},
    {5432, "CooperativeMatrixPerElementOperationsNV", "VK_NV_cooperative_matrix2"},
    {5433, "CooperativeMatrixTensorAddressingNV", "VK_NV_cooperative_matrix2"},
    {5434, "CooperativeMatrixBlockLoadsNV", "VK_NV_cooperative_matrix2"},
    {5435, "CooperativeVectorTrainingNV", "VK_NV_cooperative_vector"},
    {5439, "TensorAddressingNV", "VK_NV_cooperative_matrix2"},
    {6022, "CooperativeMatrixKHR", "VK_KHR_cooperative_matrix"},
    {6024, "ReplicatedCompositesEXT", "VK_EXT_shader_replicated_composites"},
    {6029, "FloatControls2", "VK_KHR_shader_float_controls2"},
    {6030, "FMAKHR", "VK_KHR_shader_fma"},
};

/// Returns the row with this value, or null.
constexpr const NewerName* find_newer(std::span<const NewerName> names, uint32_t value) {
  for (const NewerName& each : names) {
    if (each.value == value) return &each;
  }
  return nullptr;
}

}  // namespace genvk::spirv
