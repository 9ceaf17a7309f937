// A captured dispatch as AmberScript, in the forms that Google's Amber reads too.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "tools/script/script.h"

namespace genvk::layers {

/// `script` has one pipeline, and buffers of scalars or texels. `after` has the expected contents
/// of each buffer, or none. `comment` must be one line.
std::string write_script(const tools::Script& script, const std::string& comment,
                         const std::array<uint32_t, 3>& groups,
                         const std::vector<std::span<const uint8_t>>& after);

}  // namespace genvk::layers
