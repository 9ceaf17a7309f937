#pragma once

#include "simulator/core/dispatch.h"
#include "simulator/shared_functions/message/surfaces.h"
#include "simulator/shared_functions/message/transfer.h"

namespace genvk::sim::eu {

/// Serves a message to the sampler: a filtered sample, a gather, a load or a query.
void sample(const Transfer& transfer, Memory& memory, const Surface& surface,
            const Dispatch& dispatch, const hw::Traits& traits);

}  // namespace genvk::sim::eu
