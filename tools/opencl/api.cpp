#include "tools/opencl/api.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "tools/client/instance.h"

namespace genvk::tools::opencl {
namespace {

struct ErrorName {
  cl_int code;
  std::string_view name;
};

#define GENVK_NAMED(code) {code, #code}
/// The errors that this client's calls can give for reasons other than a fault of its own.
constexpr ErrorName kErrorNames[] = {
    GENVK_NAMED(CL_DEVICE_NOT_AVAILABLE),
    GENVK_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    GENVK_NAMED(CL_OUT_OF_RESOURCES),
    GENVK_NAMED(CL_OUT_OF_HOST_MEMORY),
    GENVK_NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    GENVK_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    GENVK_NAMED(CL_INVALID_VALUE),
    GENVK_NAMED(CL_INVALID_OPERATION),
    GENVK_NAMED(CL_INVALID_BUFFER_SIZE),
    GENVK_NAMED(CL_INVALID_IMAGE_SIZE),
    GENVK_NAMED(CL_INVALID_MEM_OBJECT),
    GENVK_NAMED(CL_INVALID_ARG_VALUE),
    GENVK_NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    GENVK_NAMED(CL_INVALID_GLOBAL_OFFSET),
    GENVK_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    GENVK_NAMED(CL_INVALID_WORK_GROUP_SIZE),
    GENVK_NAMED(CL_INVALID_WORK_ITEM_SIZE),
};

}  // namespace

void* find_function(const char* name) {
  static void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  if (!loader) throw DeviceError("the OpenCL loader is missing; install ocl-icd-libopencl1");
  void* const function = dlsym(loader, name);
  if (!function) throw DeviceError(fmt::format("the OpenCL loader lacks {}", name));
  return function;
}

void check(cl_int code, std::string_view call) {
  if (code == CL_SUCCESS) return;
  for (const ErrorName& known : kErrorNames) {
    if (known.code == code) throw DeviceError(fmt::format("{} gave {}", call, known.name));
  }
  throw DeviceError(fmt::format("{} gave error {}", call, code));
}

}  // namespace genvk::tools::opencl
