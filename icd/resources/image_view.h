// VkImageView and VkBufferView. A view packs its descriptors once, when it is created.
#pragma once

#include "device/state/descriptor.h"
#include "icd/api/object.h"

namespace genvk::icd {

class ImageView : public Object {
 public:
  ImageView(const device::Context& context, const VkImageViewCreateInfo& info);

  const device::Descriptor& sampled() const { return sampled_; }
  const device::Descriptor& storage() const { return storage_; }

 private:
  device::Descriptor sampled_;
  device::Descriptor storage_;
};

class BufferView : public Object {
 public:
  explicit BufferView(const device::Descriptor& descriptor) : descriptor_(descriptor) {}
  const device::Descriptor& descriptor() const { return descriptor_; }

 private:
  device::Descriptor descriptor_;
};

}  // namespace genvk::icd
