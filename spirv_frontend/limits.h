#pragma once

#include <cstdint>

/// What the front end refuses to go past. docs/spirv.md lists these for users.
namespace genvk::spirv::limit {

inline constexpr uint32_t kModuleBytes = 16 << 20;
inline constexpr uint32_t kInstructions = 1 << 20;
inline constexpr uint32_t kIdBound = 1 << 22;
inline constexpr uint32_t kTypeDepth = 255;
inline constexpr uint32_t kCallDepth = 128;
inline constexpr uint32_t kNesting = 4096;
/// IR instructions and constants, once calls are inlined and composites are split.
inline constexpr uint32_t kIrValues = 1 << 20;
/// SPIR-V operands read and scalars copied on the way there.
inline constexpr uint32_t kWork = 1 << 24;
inline constexpr uint32_t kScalarsInValue = 1 << 18;
/// A SIMD8 thread's share of the 2 MiB of scratch that the hardware can give it.
inline constexpr uint32_t kVariableBytes = 256 << 10;
inline constexpr uint32_t kConstantDataBytes = 16 << 20;
inline constexpr uint32_t kSharedBytes = 64 << 10;
inline constexpr uint32_t kPushConstantBytes = 256;
inline constexpr uint32_t kInvocations = 1024;
inline constexpr uint32_t kBindings = 4096;
inline constexpr uint32_t kDescriptorsInBinding = 1 << 20;

}  // namespace genvk::spirv::limit
