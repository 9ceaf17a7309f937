// Prints and saves a buffer's contents, for --print and --save.
#pragma once

#include <string>

#include "amber/model/script.h"

namespace genvk::tools {

/// Returns the buffer's name and values. Each line starts with the index of its first value.
std::string buffer_listing(const amber::Buffer& buffer);

/// Writes a picture to a .png file, one number a line to a .txt, .csv or .tsv file, and the raw
/// bytes to any other.
void save_buffer(const amber::Buffer& buffer, const std::string& path);

}  // namespace genvk::tools
