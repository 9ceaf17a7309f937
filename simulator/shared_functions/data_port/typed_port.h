#pragma once

#include "simulator/shared_functions/message/surfaces.h"
#include "simulator/shared_functions/message/transfer.h"

namespace genvk::sim::eu {

/// Typed reads, writes and atomics: the data port's messages that convert texels.
void access_texels(const Transfer& transfer, Memory& memory, const Surface& surface,
                   const hw::Traits& traits, bool pedantic);

}  // namespace genvk::sim::eu
