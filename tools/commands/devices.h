// `genvk devices`: lists the driver's devices, and says why any other GPU is unusable.
#pragma once

#include <string>

#include "tools/host/launch.h"

namespace genvk::tools {

struct DevicesArguments {
  Target target;
  bool features = false;
};

int devices_command(const DevicesArguments& arguments);

/// Returns a line for each of the driver's devices, and then for each GPU that it cannot use.
std::string describe_devices(const Instance& instance);

}  // namespace genvk::tools
