#include "simulator/shared_functions/message/memory.h"

#include <algorithm>

#include "simulator/core/fault.h"
#include "simulator/core/stale_caches.h"

namespace genvk::sim::eu {

std::byte* Memory::look_up(uint64_t address, uint64_t bytes) {
  const Mapping object = space_.find(address);
  if (object.size == 0) fail("address {:#x} lies in no object of the submission", address);
  const uint64_t offset = address - object.address;
  if (bytes > object.size - offset) fail("{} bytes at {:#x} run past their object", bytes, address);
  if (record_ != nullptr) {
    record_->add(address, bytes);
    if (path_->caches != nullptr)
      return path_->caches->access(path_->cache, path_->use, object, offset, bytes);
  } else {
    recent_[oldest_++ % recent_.size()] = object;
  }
  return object.host + offset;
}

Buffer Memory::buffer(uint64_t address, uint64_t size) const {
  address &= kAddressMask;
  const Mapping object = space_.find(address);
  if (object.size == 0 || record_ != nullptr) return {address, size};
  const uint64_t offset = address - object.address;
  return {address, size, object.host + offset, std::min(size, object.size - offset)};
}

}  // namespace genvk::sim::eu
