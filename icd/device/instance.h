// VkInstance, which finds and owns the physical devices.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "icd/api/object.h"
#include "icd/api/tables.h"

namespace genvk::icd {

class Instance : public Object {
 public:
  Instance(const VkInstanceCreateInfo& info, const HostAllocator& allocator);
  ~Instance();

  const HostAllocator& allocator() const { return allocator_; }
  const ExtensionSet& extensions() const { return extensions_; }
  /// The first call searches for GPUs.
  std::span<const VkPhysicalDevice> physical_devices();

 private:
  void destroy_physical_devices();

  HostAllocator allocator_;
  ExtensionSet extensions_;
  std::mutex mutex_;
  bool searched_ = false;
  std::vector<VkPhysicalDevice> physical_devices_;
};

}  // namespace genvk::icd
