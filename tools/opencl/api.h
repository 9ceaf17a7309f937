// The OpenCL API, through the system's ICD loader. The loader is opened at the first call, so the
// rest of genvk runs without one, and `genvk exec` loads none that was meant for its program.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
// A driver of OpenCL 1.2 has only the older calls that create queues and samplers.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace genvk::tools::opencl {

/// Throws a DeviceError if there is no loader, or if it lacks the function.
void* find_function(const char* name);

#define GENVK_CL(name) \
  reinterpret_cast<decltype(&(name))>(::genvk::tools::opencl::find_function(#name))

/// Throws a DeviceError that names the call and the code, if the code is an error.
void check(cl_int code, std::string_view call);

/// Owns one reference to an object, such as a cl_mem.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Calls a function that makes an object and takes the place for its error code last.
template <typename Handle, typename Create, typename... Arguments>
Owned<Handle> create(std::string_view call, cl_int (*release)(Handle), Create function,
                     Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  const Handle handle = function(arguments..., &code);
  check(code, call);
  return {handle, release};
}

/// The answer to a clGet...Info query of fixed size, or `T{}` if the driver has none.
template <typename T, typename Query, typename... Subject>
T query(Query function, Subject... subject) {
  T answer{};
  return function(subject..., sizeof(T), &answer, nullptr) == CL_SUCCESS ? answer : T{};
}

/// The answer to a query for text, without the white space that ends it. Empty if there is none.
template <typename Query, typename... Subject>
std::string query_text(Query function, Subject... subject) {
  size_t size = 0;
  if (function(subject..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (function(subject..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.resize(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

}  // namespace genvk::tools::opencl
