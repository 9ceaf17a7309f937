// Shows a buffer's contents to the user.
#pragma once

#include <string>

#include "tools/script/script.h"

namespace genvk::tools {

/// The buffer's name and values, in lines that each start with the index of their first value.
std::string buffer_listing(const Buffer& buffer);

/// Writes a picture to a .png, a number on each line to a .txt, and the bytes to any other file.
void save_buffer(const Buffer& buffer, const std::string& path);

}  // namespace genvk::tools
