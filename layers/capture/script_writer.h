// Writes a captured dispatch as AmberScript, using the forms that Google's Amber reads too.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "amber/model/script.h"

namespace genvk::layers {

/// Returns the text of a script that runs one dispatch and checks its results. `script` has one
/// pipeline, and buffers of scalars or texels. `after` holds each buffer's expected contents, or an
/// empty span where there is nothing to check. `comment` must be one line.
std::string write_script(const amber::Script& script, const std::string& comment,
                         const std::array<uint32_t, 3>& groups,
                         const std::vector<std::span<const uint8_t>>& after);

}  // namespace genvk::layers
