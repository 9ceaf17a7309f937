// What the driver offers on each GPU.
#pragma once

#include "device/drm/node.h"
#include "icd/api/tables.h"

namespace genvk::icd {

Features features_of(const hw::Gpu& gpu);
ExtensionSet extensions_of(const Features& features);
Properties properties_of(const device::Node& node, const Features& features,
                         uint64_t largest_allocation);
/// This structure holds arrays of the application's, so the generated tables cannot write it.
void write_host_copy_properties(VkPhysicalDeviceHostImageCopyPropertiesEXT& properties);

}  // namespace genvk::icd
