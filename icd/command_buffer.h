#pragma once

#include "icd/bindings.h"
#include "icd/gpu/encoder.h"
#include "icd/object.h"

namespace genvk::icd {

class CommandBuffer : public Object {
 public:
  CommandBuffer(Device& device, BoCache& cache, VkCommandBufferLevel level);

  Device& device() const { return device_; }
  Bindings& bindings() { return bindings_; }
  Encoder& encoder() { return encoder_; }

  /// Runs a kernel of the driver's own. What the application has bound stays bound.
  void dispatch_internal(const Launch& launch, const GroupCounts& counts) {
    encoder_.dispatch(launch, counts);
    bindings_.mark_all_new();
  }

  /// Keeps a command's failure for vkEndCommandBuffer to return.
  void fail(VkResult result) { result_ = result; }
  bool has_failed() const { return result_ != VK_SUCCESS; }
  VkResult end();
  void reset();

 private:
  Device& device_;
  bool is_primary_;
  VkResult result_ = VK_SUCCESS;
  Bindings bindings_;
  Encoder encoder_;
};

}  // namespace genvk::icd
