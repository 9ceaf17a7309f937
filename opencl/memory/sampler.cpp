#include "opencl/memory/sampler.h"

#include "abi/opencl_kernel.h"
#include "device/state/context.h"
#include "opencl/api/reply.h"

namespace genvk::opencl {
namespace {

namespace bits = abi::sampler_bits;
namespace ss = hw::cmd::sampler_state;

/// The addressing modes have the same order in the API as in the bits, where they step by 2.
uint32_t bits_of(cl_ulong normalized, cl_ulong addressing, cl_ulong filter) {
  require((normalized == CL_TRUE || normalized == CL_FALSE) && addressing >= CL_ADDRESS_NONE &&
              addressing <= CL_ADDRESS_MIRRORED_REPEAT &&
              (filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR),
          CL_INVALID_VALUE);
  return (normalized == CL_TRUE ? bits::kNormalized : 0) | 2 * (addressing - CL_ADDRESS_NONE) |
         (filter == CL_FILTER_LINEAR ? bits::kLinear : bits::kNearest);
}

/// Unnormalized coordinates cannot repeat, in OpenCL or in the hardware.
ss::Wrap wrap_of(uint32_t sampler) {
  const bool may_repeat = (sampler & bits::kNormalized) != 0;
  switch (sampler & bits::kAddressMask) {
    case bits::kClamp: return ss::Wrap::ClampToBorder;
    case bits::kRepeat: return may_repeat ? ss::Wrap::Repeat : ss::Wrap::Clamp;
    case bits::kMirroredRepeat: return may_repeat ? ss::Wrap::Mirror : ss::Wrap::Clamp;
    default: return ss::Wrap::Clamp;
  }
}

}  // namespace

/// OpenCL's border is transparent black, but opaque for a format without alpha. The surface of such
/// a format selects 1 for its alpha, so one colour serves both.
device::Descriptor sampler_descriptor(const device::Context& gpu, uint32_t sampler) {
  const ss::Filter filter =
      (sampler & bits::kLinear) != 0 ? ss::Filter::Linear : ss::Filter::Nearest;
  const ss::Wrap wrap = wrap_of(sampler);
  device::Descriptor descriptor = gpu.null_descriptor();
  descriptor.sampler =
      device::make_sampler(gpu, {.min_filter = filter,
                                 .mag_filter = filter,
                                 .mip_filter = ss::MipFilter::Nearest,
                                 .wrap = {wrap, wrap, wrap},
                                 .unnormalized_coordinates = (sampler & bits::kNormalized) == 0});
  return descriptor;
}

cl_sampler api::CreateSampler(cl_context handle, cl_bool normalized, cl_addressing_mode addressing,
                              cl_filter_mode filter, cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  return create<Sampler>(context, bits_of(normalized, addressing, filter),
                         std::vector<cl_sampler_properties>());
}

cl_sampler api::CreateSamplerWithProperties(cl_context handle, const cl_sampler_properties* list,
                                            cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  cl_ulong normalized = CL_TRUE;
  cl_ulong addressing = CL_ADDRESS_CLAMP;
  cl_ulong filter = CL_FILTER_NEAREST;
  const auto properties = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    switch (name) {
      case CL_SAMPLER_NORMALIZED_COORDS: normalized = value; break;
      case CL_SAMPLER_ADDRESSING_MODE: addressing = value; break;
      case CL_SAMPLER_FILTER_MODE: filter = value; break;
      default: throw Error{CL_INVALID_VALUE};
    }
  });
  return create<Sampler>(context, bits_of(normalized, addressing, filter), properties);
}

cl_int api::RetainSampler(cl_sampler sampler) { return retain<Sampler>(sampler); }

cl_int api::ReleaseSampler(cl_sampler sampler) { return release<Sampler>(sampler); }

cl_int api::GetSamplerInfo(cl_sampler handle, cl_sampler_info name, size_t capacity, void* value,
                           size_t* size) {
  const auto sampler = from_handle<Sampler>(handle);
  const uint32_t state = sampler->bits();
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT: return reply.as<cl_uint>(sampler->references());
    case CL_SAMPLER_CONTEXT: return reply.as<cl_context>(sampler->context().get());
    case CL_SAMPLER_NORMALIZED_COORDS: return reply.as<cl_bool>(state & bits::kNormalized);
    case CL_SAMPLER_ADDRESSING_MODE:
      return reply.as<cl_addressing_mode>(CL_ADDRESS_NONE + (state & bits::kAddressMask) / 2);
    case CL_SAMPLER_FILTER_MODE:
      return reply.as<cl_filter_mode>((state & bits::kLinear) != 0 ? CL_FILTER_LINEAR
                                                                   : CL_FILTER_NEAREST);
    case CL_SAMPLER_PROPERTIES: return reply.list(sampler->properties());
    default: return CL_INVALID_VALUE;
  }
}

}  // namespace genvk::opencl
