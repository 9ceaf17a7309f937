// The sizes past which the front end refuses a module. docs/spirv.md lists them for users.
#pragma once

#include <cstdint>

namespace genvk::spirv::limit {

inline constexpr uint32_t kModuleBytes = 16 << 20;
inline constexpr uint32_t kInstructions = 1 << 20;
/// The largest id bound that a module's header may give.
inline constexpr uint32_t kIdBound = 1 << 22;
/// Levels of composite types inside one another.
inline constexpr uint32_t kTypeDepth = 255;
inline constexpr uint32_t kCallDepth = 128;
/// Branches and loops around one instruction, after inlining.
inline constexpr uint32_t kNesting = 4096;
/// IR instructions and constants, after calls are inlined and composites are split into scalars.
inline constexpr uint32_t kIrValues = 1 << 20;
/// Steps of work in one translation: SPIR-V operands read and scalars copied.
inline constexpr uint32_t kWork = 1 << 24;
inline constexpr uint32_t kScalarsInValue = 1 << 18;
/// The size of one Function or Private variable: one lane's share of the 2 MiB of scratch that the
/// hardware can give a SIMD8 thread.
inline constexpr uint32_t kVariableBytes = 256 << 10;
inline constexpr uint32_t kConstantDataBytes = 16 << 20;
inline constexpr uint32_t kSharedBytes = 64 << 10;
inline constexpr uint32_t kPushConstantBytes = 256;
/// Invocations in a workgroup.
inline constexpr uint32_t kInvocations = 1024;
inline constexpr uint32_t kKernels = 4096;
inline constexpr uint32_t kBindings = 4096;
inline constexpr uint32_t kDescriptorsInBinding = 1 << 20;

}  // namespace genvk::spirv::limit
