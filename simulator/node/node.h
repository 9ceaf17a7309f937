// The render node, as the interposed libc functions see it. Failures set errno and return -1.
#pragma once

#include <optional>

namespace genvk::sim {

int open_node(int flags);
bool is_node(int descriptor);

/// Serves an ioctl. Returns nothing if the descriptor is not simulated, so that the caller passes
/// the request to libc.
std::optional<int> node_ioctl(int descriptor, unsigned long request, void* argument);

}  // namespace genvk::sim
