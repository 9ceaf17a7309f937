// The arguments of a kernel: all that a dispatch passes by value, laid out as one struct. These are
// its byte offsets. The struct is never built whole. The compiler lists the dwords that the kernel
// reads in Interface::pushed_words, and the driver pushes only those.
#pragma once

#include <cstdint>

#include "abi/binding_table.h"

namespace genvk::abi::argument {

inline constexpr uint32_t kPushConstants = 0;
/// The dispatch's count of workgroups in x, y and z, as three dwords.
inline constexpr uint32_t kNumWorkgroups = 256;
/// The id of its first workgroup, as three dwords.
inline constexpr uint32_t kBaseWorkgroup = 272;
/// A dword for each entry of the binding table: a buffer's size in bytes, a texel buffer's count of
/// texels, a sampled image's image word (sampled_images.h), or a raw view's layout word
/// (storage_images.h).
inline constexpr uint32_t kSurfaceSizes = 288;
/// A qword for each entry of the binding table: its GPU address. Only 64-bit atomics read it.
inline constexpr uint32_t kSurfaceAddresses = kSurfaceSizes + 4 * kMaxSurfaces;
/// For an OpenCL kernel: the global offset in x, y and z as three qwords, and then work_dim.
inline constexpr uint32_t kGlobalOffset = kSurfaceAddresses + 8 * kMaxSurfaces;
inline constexpr uint32_t kWorkDimensions = kGlobalOffset + 24;
/// Its own arguments (opencl_kernel.h). There is room for OpenCL's 1,024 bytes with their padding.
inline constexpr uint32_t kKernelArguments = kGlobalOffset + 32;
inline constexpr uint32_t kKernelArgumentBytes = 2048;
/// A dword for each descriptor set that lies in the descriptor heap: its first slot.
inline constexpr uint32_t kSetSlots = kKernelArguments + kKernelArgumentBytes;
/// A dword for each such set: the last element of its binding of variable count.
inline constexpr uint32_t kSetLastElements = kSetSlots + 4 * kMaxSets;
inline constexpr uint32_t kEnd = kSetLastElements + 4 * kMaxSets;

}  // namespace genvk::abi::argument
