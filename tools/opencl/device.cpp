#include "tools/opencl/device.h"

#include <fmt/format.h>

#include <future>
#include <thread>

#include "tools/client/instance.h"

namespace genvk::tools::opencl {
namespace {

/// Calls a function that lists handles. It gives an error, and not an empty list, if it has none.
template <typename Handle, typename List, typename... Subject>
std::vector<Handle> enumerate(List list, Subject... subject) {
  cl_uint count = 0;
  if (list(subject..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Handle> handles(count);
  if (count == 0 || list(subject..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

}  // namespace

bool DeviceInfo::has_extension(const std::string& extension) const {
  const std::string all = query_text(GENVK_CL(clGetDeviceInfo), handle, CL_DEVICE_EXTENSIONS);
  return fmt::format(" {} ", all).find(fmt::format(" {} ", extension)) != std::string::npos;
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (cl_platform_id platform : enumerate<cl_platform_id>(GENVK_CL(clGetPlatformIDs))) {
    for (cl_device_id handle :
         enumerate<cl_device_id>(GENVK_CL(clGetDeviceIDs), platform, CL_DEVICE_TYPE_ALL)) {
      // The vendor's own words follow "OpenCL 3.0 ".
      const std::string version = query_text(GENVK_CL(clGetDeviceInfo), handle, CL_DEVICE_VERSION);
      devices.push_back({handle, query_text(GENVK_CL(clGetDeviceInfo), handle, CL_DEVICE_NAME),
                         version.substr(0, version.find(' ', version.find(' ') + 1))});
    }
  }
  return devices;
}

Device::Device(DeviceInfo info)
    : info_(std::move(info)),
      context_(create("clCreateContext", GENVK_CL(clReleaseContext), GENVK_CL(clCreateContext),
                      nullptr, 1, &info_.handle, nullptr, nullptr)),
      queue_(create("clCreateCommandQueue", GENVK_CL(clReleaseCommandQueue),
                    GENVK_CL(clCreateCommandQueue), context(), info_.handle,
                    CL_QUEUE_PROFILING_ENABLE)) {}

/// OpenCL has no wait with a time limit, so another thread waits. After a timeout it is left
/// behind.
void Device::wait_for(cl_event event, std::chrono::milliseconds timeout) const {
  std::packaged_task<cl_int()> task(
      [finish = GENVK_CL(clFinish), queue = queue()] { return finish(queue); });
  std::future<cl_int> finished = task.get_future();
  std::thread waiter(std::move(task));
  if (finished.wait_for(timeout) == std::future_status::timeout) {
    waiter.detach();
    throw DeviceTimeout(fmt::format("the kernel did not finish in {} s",
                                    std::chrono::duration<double>(timeout).count()));
  }
  waiter.join();
  check(finished.get(), "clFinish");
  check(query<cl_int>(GENVK_CL(clGetEventInfo), event, CL_EVENT_COMMAND_EXECUTION_STATUS),
        "the kernel");
}

}  // namespace genvk::tools::opencl
