// Keeps what is personal out of the self-test's report, which users attach to public bugs.
#pragma once

#include <string>

namespace genvk::tools {

/// Cuts each path down to its file's name, unless it is the kernel's, and replaces the names of the
/// user and the host. It is for text that others wrote, such as a driver's messages.
std::string anonymous(std::string text);

}  // namespace genvk::tools
