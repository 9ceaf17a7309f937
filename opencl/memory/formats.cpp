// Every GPU can sample and write each format here, so support depends on neither flags nor type.
#include "opencl/memory/formats.h"

#include <algorithm>

#include "opencl/memory/memory.h"

namespace genvk::opencl {
namespace {

using enum hw::Format;

struct Mapping {
  cl_image_format api;
  hw::Format hardware;
};

constexpr auto kFormats = [] {
  struct Row {
    cl_channel_type type;
    hw::Format r, rg, rgba;
  };
  constexpr Row kRows[] = {
      {CL_UNORM_INT8, R8Unorm, R8G8Unorm, R8G8B8A8Unorm},
      {CL_UNORM_INT16, R16Unorm, R16G16Unorm, R16G16B16A16Unorm},
      {CL_SNORM_INT8, R8Snorm, R8G8Snorm, R8G8B8A8Snorm},
      {CL_SNORM_INT16, R16Snorm, R16G16Snorm, R16G16B16A16Snorm},
      {CL_SIGNED_INT8, R8Sint, R8G8Sint, R8G8B8A8Sint},
      {CL_SIGNED_INT16, R16Sint, R16G16Sint, R16G16B16A16Sint},
      {CL_SIGNED_INT32, R32Sint, R32G32Sint, R32G32B32A32Sint},
      {CL_UNSIGNED_INT8, R8Uint, R8G8Uint, R8G8B8A8Uint},
      {CL_UNSIGNED_INT16, R16Uint, R16G16Uint, R16G16B16A16Uint},
      {CL_UNSIGNED_INT32, R32Uint, R32G32Uint, R32G32B32A32Uint},
      {CL_HALF_FLOAT, R16Float, R16G16Float, R16G16B16A16Float},
      {CL_FLOAT, R32Float, R32G32Float, R32G32B32A32Float},
  };
  std::array<Mapping, 3 * std::size(kRows) + 1> formats{};
  size_t next = 0;
  for (const Row& row : kRows) {
    formats[next++] = {{CL_R, row.type}, row.r};
    formats[next++] = {{CL_RG, row.type}, row.rg};
    formats[next++] = {{CL_RGBA, row.type}, row.rgba};
  }
  formats[next] = {{CL_BGRA, CL_UNORM_INT8}, B8G8R8A8Unorm};
  return formats;
}();

/// The rules under the specification's tables of channel orders and data types.
bool is_valid(const cl_image_format& format) {
  const auto [order, type] = format;
  if (order < CL_R || order > CL_ABGR || type < CL_SNORM_INT8 || type > CL_UNORM_INT_101010_2)
    return false;
  const bool is_packed =
      type == CL_UNORM_SHORT_565 || type == CL_UNORM_SHORT_555 || type == CL_UNORM_INT_101010;
  if (is_packed) return order == CL_RGB || order == CL_RGBx;
  return type != CL_UNORM_INT_101010_2 || order == CL_RGBA;
}

}  // namespace

const hw::FormatInfo& hardware_format(const cl_image_format* format) {
  require(format != nullptr && is_valid(*format), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  const auto found = std::ranges::find_if(kFormats, [&](const Mapping& mapping) {
    return mapping.api.image_channel_order == format->image_channel_order &&
           mapping.api.image_channel_data_type == format->image_channel_data_type;
  });
  require(found != kFormats.end(), CL_IMAGE_FORMAT_NOT_SUPPORTED);
  return hw::info(found->hardware);
}

bool is_image_type(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

cl_int api::GetSupportedImageFormats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                                     cl_uint capacity, cl_image_format* formats, cl_uint* count) {
  const auto context = from_handle<Context>(handle);
  check_flags(flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE});
  require(is_image_type(type) && (capacity != 0 || formats == nullptr), CL_INVALID_VALUE);
  const bool is_supported = (flags & CL_MEM_KERNEL_READ_AND_WRITE) == 0 ||
                            context->device().target.has("__opencl_c_read_write_images");
  const cl_uint supported = is_supported ? kFormats.size() : 0;
  for (cl_uint i = 0; formats != nullptr && i < std::min(capacity, supported); ++i)
    formats[i] = kFormats[i].api;
  if (count != nullptr) *count = supported;
  return CL_SUCCESS;
}

}  // namespace genvk::opencl
