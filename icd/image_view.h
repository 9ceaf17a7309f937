// Views of images and of buffers: descriptors, packed once.
#pragma once

#include "icd/gpu/descriptor.h"
#include "icd/object.h"

namespace genvk::icd {

class ImageView : public Object {
 public:
  ImageView(const GpuResources& resources, const VkImageViewCreateInfo& info);

  const Descriptor& sampled() const { return sampled_; }
  const Descriptor& storage() const { return storage_; }

 private:
  Descriptor sampled_;
  Descriptor storage_;
};

class BufferView : public Object {
 public:
  BufferView(const GpuResources& resources, const VkBufferViewCreateInfo& info);
  const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
};

}  // namespace genvk::icd
