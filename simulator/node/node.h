// The render node, as the interposed libc functions see it. Failures set errno and return -1.
#pragma once

#include <optional>

namespace genvk::sim {

int open_node(int flags);
bool is_node(int descriptor);

/// Nothing if the request is for a real descriptor.
std::optional<int> node_ioctl(int descriptor, unsigned long request, void* argument);

}  // namespace genvk::sim
