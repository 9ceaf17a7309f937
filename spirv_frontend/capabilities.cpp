#include <algorithm>

#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Capability;

// clang-format off
/// What the front end can translate. Whether a GPU offers each is the driver's to say.
constexpr spv::Capability kSupported[] = {
    Shader, Matrix, DeviceGroup, ExpectAssumeKHR, UniformDecoration,

    Int8, Int16, Int64, Float16, Float64,
    DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ,
    DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked,

    StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16,
    StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8,
    WorkgroupMemoryExplicitLayoutKHR, WorkgroupMemoryExplicitLayout8BitAccessKHR,
    WorkgroupMemoryExplicitLayout16BitAccessKHR,
    VariablePointers, VariablePointersStorageBuffer, PhysicalStorageBufferAddresses,

    VulkanMemoryModel, VulkanMemoryModelDeviceScope,
    Int64Atomics, AtomicFloat32AddEXT, AtomicFloat64AddEXT,
    AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT,

    GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot,
    GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformClustered,
    GroupNonUniformQuad, GroupNonUniformRotateKHR, SubgroupBallotKHR, SubgroupVoteKHR,

    ShaderNonUniform, RuntimeDescriptorArray,
    UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing,
    StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing,
    SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing,
    StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing,
    UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing,

    Sampled1D, Image1D, SampledBuffer, ImageBuffer, SampledCubeArray, ImageCubeArray,
    ImageQuery, ImageGatherExtended, StorageImageExtendedFormats,
    StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat,

    // Every Vulkan device takes these, for a module's graphics entry points.
    DerivativeControl, InputAttachment,
};
// clang-format on

}  // namespace

void check_capabilities(const Module& module) {
  for (const spv::Capability capability : module.capabilities()) {
    if (std::ranges::find(kSupported, capability) == std::end(kSupported)) {
      fail("capability {} is not supported", name_of(capability));
    }
  }
}

}  // namespace genvk::spirv
