// OpenCL's image formats, as the hardware's.
#pragma once

#include "hardware/image/format.h"
#include "opencl/api/entry_points.h"

namespace genvk::opencl {

/// Throws CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, or CL_IMAGE_FORMAT_NOT_SUPPORTED.
const hw::FormatInfo& hardware_format(const cl_image_format* format);

bool is_image_type(cl_mem_object_type type);

}  // namespace genvk::opencl
