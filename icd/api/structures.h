// Vulkan's conventions for passing data: pNext chains, counted arrays and fixed strings.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "icd/api/registry.h"

namespace genvk::icd {

/// Returns the structure of type T in the pNext chain of `head`, or null. The result points to
/// const if `head.pNext` does.
template <typename T, typename Head>
auto* find_in_chain(const Head& head) {
  using Found = std::conditional_t<std::is_same_v<decltype(head.pNext), void*>, T, const T>;
  const auto* link = static_cast<const VkBaseInStructure*>(head.pNext);
  while (link != nullptr && link->sType != StructureType<T>::kValue) link = link->pNext;
  return reinterpret_cast<Found*>(const_cast<VkBaseInStructure*>(link));
}

/// Implements Vulkan's two-call idiom. With a null `array` it stores the `available` count.
/// Otherwise it calls `write(index)` for as many items as fit in `*count`.
template <typename Write>
VkResult fill_array(size_t available, uint32_t* count, const void* array, Write write) {
  if (array == nullptr || *count > available) *count = available;
  if (array != nullptr) {
    for (size_t i = 0; i < *count; ++i) write(i);
  }
  return *count < available ? VK_INCOMPLETE : VK_SUCCESS;
}

/// Copies `text` into a fixed array, cutting it short if need be, and pads it with zeros.
template <size_t N>
void copy_text(std::string_view text, char (&field)[N]) {
  std::fill(field + text.copy(field, N - 1), field + N, '\0');
}

}  // namespace genvk::icd
