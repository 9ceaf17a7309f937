#pragma once

#include <cstdint>
#include <vector>

namespace genvk::tools {

/// Asks `query(&count, data)` for the count and then for the data, as Vulkan's lists are read.
template <typename T, typename Query>
std::vector<T> enumerate(const Query& query, const T& blank = {}) {
  uint32_t count = 0;
  query(&count, nullptr);
  std::vector<T> items(count, blank);
  query(&count, items.data());
  items.resize(count);
  return items;
}

}  // namespace genvk::tools
