// VkSampler: a sampler state, packed once.
#pragma once

#include "device/state/descriptor.h"
#include "icd/api/object.h"

namespace genvk::icd {

class Sampler : public Object {
 public:
  Sampler(const device::Context& context, const VkSamplerCreateInfo& info);
  const device::SamplerState& state() const { return state_; }

 private:
  device::SamplerState state_;
};

}  // namespace genvk::icd
