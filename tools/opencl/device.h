// The devices that the OpenCL loader finds, and a context with a queue on one of them.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tools/opencl/api.h"

namespace genvk::tools::opencl {

struct DeviceInfo {
  cl_device_id handle = nullptr;
  std::string name;
  std::string version;  ///< Such as "OpenCL 3.0".

  bool has_extension(const std::string& extension) const;
};

/// Lists the devices of all platforms.
std::vector<DeviceInfo> list_devices();

class Device {
 public:
  explicit Device(DeviceInfo info);

  const DeviceInfo& info() const { return info_; }
  cl_context context() const { return context_.get(); }
  /// It runs commands in order, and times them.
  cl_command_queue queue() const { return queue_.get(); }
  /// Waits for a command. Throws a DeviceTimeout if it takes longer, and a DeviceError if it fails.
  void wait_for(cl_event event, std::chrono::milliseconds timeout) const;

 private:
  DeviceInfo info_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
};

}  // namespace genvk::tools::opencl
