// cl_sampler, which is a few bits (abi::sampler_bits).
#pragma once

#include "device/state/descriptor.h"
#include "opencl/platform/context.h"

namespace genvk::opencl {

class Sampler : public ContextObject, public _cl_sampler {
 public:
  static constexpr cl_int kInvalid = CL_INVALID_SAMPLER;

  Sampler(std::shared_ptr<Context> context, uint32_t bits,
          std::vector<cl_sampler_properties> properties)
      : ContextObject(std::move(context)), bits_(bits), properties_(std::move(properties)) {}

  uint32_t bits() const { return bits_; }
  const std::vector<cl_sampler_properties>& properties() const { return properties_; }

 private:
  uint32_t bits_;
  std::vector<cl_sampler_properties> properties_;
};

device::Descriptor sampler_descriptor(const device::Context& gpu, uint32_t bits);

}  // namespace genvk::opencl
