// What all the command buffers of one device share.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "gen_ir/shader.h"
#include "icd/drm/connection.h"
#include "icd/gpu/descriptor.h"
#include "icd/gpu/descriptor_heap.h"
#include "icd/gpu/heap.h"

namespace genvk::icd {

/// Scratch memory for every thread that the GPU can run.
struct ScratchSpace {
  const drm::Bo* bo = nullptr;
  /// As MEDIA_VFE_STATE writes the size of one thread's part. It grows with the size.
  uint32_t size_code = 0;
};

/// Buffers that pipelines share. Each is freed with the last pipeline that holds it.
using SharedBuffers = std::vector<std::shared_ptr<const drm::Bo>>;

class GpuResources {
 public:
  explicit GpuResources(const drm::Node& node);

  const hw::Gpu& gpu() const { return gpu_; }
  hw::Gen gen() const { return gpu_.traits.gen; }
  uint32_t mocs() const { return mocs_; }
  const Descriptor& null_descriptor() const { return null_descriptor_; }
  drm::Connection& connection() { return connection_; }
  Heap& kernel_heap() { return kernel_heap_; }
  /// For what the GPU writes and the CPU reads.
  Heap& status_heap() { return status_heap_; }
  bool has_descriptor_heap() const { return descriptor_heap_ != nullptr; }
  DescriptorHeap& descriptor_heap() const { return *descriptor_heap_; }
  /// A qword for writes that matter only for their timing.
  drm::Address sync_address() const { return sync_word_.address(); }

  /// Pipelines that need the same size share it, since a thread's part depends on its slot alone.
  /// It lasts as long as `held` does.
  ScratchSpace scratch_space(uint32_t bytes_per_thread, SharedBuffers& held);
  /// A buffer of ir::kDriverSet that is the same for every dispatch. It lasts as long as `held`.
  Descriptor driver_buffer(const ir::Surface& surface, SharedBuffers& held);

 private:
  Descriptor private_memory(uint32_t bytes_per_thread, SharedBuffers& held);
  const drm::Bo& find_or_allocate(std::weak_ptr<const drm::Bo>& shared, uint64_t size,
                                  const drm::BoOptions& options, SharedBuffers& held);

  hw::Gpu gpu_;
  uint32_t mocs_;
  Descriptor null_descriptor_;
  drm::Connection connection_;
  std::unique_ptr<DescriptorHeap> descriptor_heap_;
  Heap kernel_heap_;
  Heap status_heap_;
  Heap::Block sync_word_;
  std::mutex scratch_mutex_;
  std::map<uint64_t, std::weak_ptr<const drm::Bo>> scratch_by_size_;
  std::map<uint32_t, std::weak_ptr<const drm::Bo>> private_memory_by_size_;
};

}  // namespace genvk::icd
