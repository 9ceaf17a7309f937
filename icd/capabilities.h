// What the driver offers on each GPU.
#pragma once

#include "icd/api/tables.h"
#include "icd/drm/node.h"

namespace genvk::icd {

Features features_of(const hw::Gpu& gpu);
ExtensionSet extensions_of(const Features& features);
Properties properties_of(const drm::Node& node, const Features& features,
                         uint64_t largest_allocation);

}  // namespace genvk::icd
