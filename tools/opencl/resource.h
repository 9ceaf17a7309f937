// The OpenCL objects for a script's buffers, images and samplers.
#pragma once

#include <span>

#include "amber/model/script.h"
#include "tools/opencl/device.h"

namespace genvk::tools::opencl {

/// A copy on the device of a buffer's or an image's current contents.
class Resource {
 public:
  /// Throws Unsupported for an image that OpenCL, or this device, does not have.
  Resource(const Device& device, const amber::Buffer& buffer, std::span<uint8_t> contents,
           bool is_image, bool is_read_only);

  cl_mem handle() const { return memory_.get(); }
  /// Copies what the device has back to the contents.
  void read_back(const Device& device) const;

 private:
  Owned<cl_mem> memory_;
  std::span<uint8_t> contents_;
  /// An image's size along the axes of OpenCL's copies. All 0 for a buffer.
  std::array<size_t, 3> region_{};
};

/// OpenCL has one filter and one address mode, which are taken from MAG_FILTER and ADDRESS_MODE_U.
Owned<cl_sampler> create_sampler(const Device& device, const amber::Sampler& sampler);

}  // namespace genvk::tools::opencl
