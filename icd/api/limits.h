// The limits that both the reported properties and the code that honours them need.
#pragma once

#include <cstdint>

namespace genvk::icd {

inline constexpr uint32_t kMaxDescriptorSets = 32;
inline constexpr uint32_t kMaxPushConstantBytes = 256;
inline constexpr uint32_t kMaxPushDescriptors = 32;
inline constexpr uint32_t kMaxSetDescriptors = 1U << 16;
/// The most bindless descriptors in all sets together. No descriptor takes more than two of the
/// descriptor heap's slots.
inline constexpr uint32_t kMaxBindlessDescriptors = 500'000;
inline constexpr uint32_t kMaxInlineUniformBytes = 4096;
inline constexpr uint32_t kTexelBufferAlignment = 16;

}  // namespace genvk::icd
