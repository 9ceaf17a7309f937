// Translates the Vulkan terms in which a script describes images and samplers to OpenCL's.
#include "tools/opencl/resource.h"

#include <fmt/format.h>

#include "support/text.h"

namespace genvk::tools::opencl {
namespace {

struct ChannelOrder {
  std::string_view name;
  cl_channel_order order;
};

struct ChannelType {
  std::string_view name;
  /// For channels of 1, 2 and 4 bytes, or 0 if there is none.
  std::array<cl_channel_type, 3> types;
};

constexpr ChannelOrder kOrders[] = {
    {"R", CL_R}, {"RG", CL_RG}, {"RGBA", CL_RGBA}, {"BGRA", CL_BGRA}};

constexpr ChannelType kTypes[] = {
    {"UNORM", {CL_UNORM_INT8, CL_UNORM_INT16, 0}},
    {"SNORM", {CL_SNORM_INT8, CL_SNORM_INT16, 0}},
    {"UINT", {CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32}},
    {"SINT", {CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32}},
    {"SFLOAT", {0, CL_HALF_FLOAT, CL_FLOAT}},
};

cl_image_format format_of(const amber::Buffer& image) {
  const ChannelOrder* order = find_named(kOrders, image.type.channels);
  const ChannelType* type = find_named(kTypes, image.type.numeric);
  const uint32_t size = image.type.scalar.bytes / 2;
  if (!order || !type || size > 2 || type->types[size] == 0 || image.is_cube) {
    throw Unsupported(fmt::format("OpenCL has no image like '{}'", image.name));
  }
  return {order->order, type->types[size]};
}

cl_mem_object_type shape_of(const amber::Buffer& image) {
  if (image.image_type == VK_IMAGE_TYPE_3D) return CL_MEM_OBJECT_IMAGE3D;
  if (image.image_type == VK_IMAGE_TYPE_1D) {
    return image.layers ? CL_MEM_OBJECT_IMAGE1D_ARRAY : CL_MEM_OBJECT_IMAGE1D;
  }
  return image.layers ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE2D;
}

cl_addressing_mode addressing_of(const amber::Sampler& sampler) {
  switch (sampler.info.addressModeU) {
    case VK_SAMPLER_ADDRESS_MODE_REPEAT: return CL_ADDRESS_REPEAT;
    case VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT: return CL_ADDRESS_MIRRORED_REPEAT;
    case VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE: return CL_ADDRESS_CLAMP_TO_EDGE;
    case VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER: return CL_ADDRESS_CLAMP;
    default: throw Unsupported(fmt::format("OpenCL has no sampler like '{}'", sampler.name));
  }
}

}  // namespace

Resource::Resource(const Device& device, const amber::Buffer& buffer, std::span<uint8_t> contents,
                   bool is_image, bool is_read_only)
    : contents_(contents) {
  if (!is_image) {
    memory_ = create("clCreateBuffer for " + buffer.name, GENVK_CL(clReleaseMemObject),
                     GENVK_CL(clCreateBuffer), device.context(), CL_MEM_COPY_HOST_PTR,
                     contents.size(), contents.data());
    return;
  }
  const cl_image_format format = format_of(buffer);
  const auto [width, height, depth] = buffer.extent;
  const cl_image_desc shape{shape_of(buffer), width, height, depth, buffer.layer_count()};
  region_ = {width, height, depth};
  if (buffer.layers) region_[buffer.image_type == VK_IMAGE_TYPE_1D ? 1 : 2] = *buffer.layers;
  const cl_mem_flags access = is_read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  cl_int code = CL_SUCCESS;
  cl_mem handle = GENVK_CL(clCreateImage)(device.context(), access | CL_MEM_COPY_HOST_PTR, &format,
                                          &shape, contents.data(), &code);
  if (code == CL_IMAGE_FORMAT_NOT_SUPPORTED) {
    throw Unsupported(fmt::format("the device lacks the format of '{}'", buffer.name));
  }
  check(code, "clCreateImage for " + buffer.name);
  memory_ = {handle, GENVK_CL(clReleaseMemObject)};
}

void Resource::read_back(const Device& device) const {
  if (region_[0] == 0) {
    return check(
        GENVK_CL(clEnqueueReadBuffer)(device.queue(), handle(), CL_TRUE, 0, contents_.size(),
                                      contents_.data(), 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
  }
  constexpr size_t kOrigin[3] = {};
  check(GENVK_CL(clEnqueueReadImage)(device.queue(), handle(), CL_TRUE, kOrigin, region_.data(), 0,
                                     0, contents_.data(), 0, nullptr, nullptr),
        "clEnqueueReadImage");
}

Owned<cl_sampler> create_sampler(const Device& device, const amber::Sampler& sampler) {
  const bool is_linear = sampler.info.magFilter == VK_FILTER_LINEAR;
  return create("clCreateSampler for " + sampler.name, GENVK_CL(clReleaseSampler),
                GENVK_CL(clCreateSampler), device.context(),
                cl_bool{!sampler.info.unnormalizedCoordinates}, addressing_of(sampler),
                is_linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST);
}

}  // namespace genvk::tools::opencl
