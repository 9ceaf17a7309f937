#include "icd/gpu/resources.h"

#include <algorithm>

#include "gen_ir/lowering/driver_buffers.h"
#include "hardware/commands/memory_setup.h"
#include "hardware/commands/state.h"

namespace genvk::icd {
namespace {

/// A chunk is the instruction heap of its kernels, and changing heaps drains the GPU.
constexpr uint64_t kKernelChunkBytes = 4 << 20;
constexpr uint64_t kStatusChunkBytes = 64 << 10;

}  // namespace

GpuResources::GpuResources(const drm::Node& node)
    : gpu_(node.gpu),
      mocs_(hw::cmd::cached_mocs(gpu_.traits)),
      null_descriptor_(make_null_descriptor(gen())),
      connection_(node),
      descriptor_heap_(gpu_.traits.bindless_surfaces ? std::make_unique<DescriptorHeap>(*this)
                                                     : nullptr),
      kernel_heap_(connection_, kKernelChunkBytes, /*cpu_cached=*/false),
      status_heap_(connection_, kStatusChunkBytes, /*cpu_cached=*/true),
      sync_word_(status_heap_, sizeof(uint64_t)) {}

const drm::Bo& GpuResources::find_or_allocate(std::weak_ptr<const drm::Bo>& shared, uint64_t size,
                                              const drm::BoOptions& options, SharedBuffers& held) {
  std::shared_ptr<const drm::Bo> bo = shared.lock();
  if (!bo) shared = bo = std::make_shared<drm::Bo>(connection_, size, options);
  return *held.emplace_back(std::move(bo));
}

ScratchSpace GpuResources::scratch_space(uint32_t bytes_per_thread, SharedBuffers& held) {
  if (bytes_per_thread == 0) return {};
  // A kernel that needs more than the largest space finds further ones after those of all threads.
  const hw::Traits& traits = gpu_.traits;
  const uint32_t code =
      hw::cmd::encode_scratch_size(traits, std::min(bytes_per_thread, traits.max_scratch_bytes));
  const uint64_t size =
      gpu_.scratch_slots * align_up(bytes_per_thread, hw::cmd::decode_scratch_size(traits, code));
  const drm::BoOptions options{.resident = true, .low_address = true};
  const std::scoped_lock lock(scratch_mutex_);
  return {&find_or_allocate(scratch_by_size_[size], size, options, held), code};
}

Descriptor GpuResources::driver_buffer(const ir::Surface& surface, SharedBuffers& held) {
  const auto buffer = static_cast<ir::DriverBuffer>(surface.binding);
  if (buffer == ir::DriverBuffer::PrivateMemory) return private_memory(surface.element, held);
  if (buffer == ir::DriverBuffer::AllocationTable) {
    const drm::Bo* table = connection_.allocation_table();
    return buffer_descriptor(*this, drm::Address{table}, table->size());
  }
  // The size of a raw surface has 31 bits, as Gen7's addresses do. The manuals promise only 30, but
  // Beignet binds buffers of up to 2 GiB there.
  const hw::cmd::BufferSurface all{.elements = uint64_t{1} << gpu_.traits.address_bits,
                                   .mocs = mocs_};
  return {.surface = to_surface_state(hw::cmd::pack_buffer_surface(gen(), all))};
}

/// Dispatches overlap, so only those that divide a buffer alike can share it.
Descriptor GpuResources::private_memory(uint32_t bytes_per_thread, SharedBuffers& held) {
  const uint64_t size = uint64_t{gpu_.scratch_slots} * bytes_per_thread;
  const drm::BoOptions options{.resident = true};
  const std::scoped_lock lock(scratch_mutex_);
  const drm::Bo& bo =
      find_or_allocate(private_memory_by_size_[bytes_per_thread], size, options, held);
  return buffer_descriptor(*this, drm::Address{&bo}, size);
}

}  // namespace genvk::icd
