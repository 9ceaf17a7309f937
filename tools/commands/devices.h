// genvk devices
#pragma once

#include <string>

#include "tools/commands/launch.h"

namespace genvk::tools {

struct DevicesArguments {
  Target target;
  bool features = false;
};

int devices_command(const DevicesArguments& arguments);

/// The driver's devices, and then the machine's other GPUs with what keeps each from use.
std::string describe_devices(const Instance& instance);

}  // namespace genvk::tools
