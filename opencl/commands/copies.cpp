#include "opencl/commands/copies.h"

#include "device/transfer/transfer.h"

namespace genvk::opencl {
namespace {

/// Up to this size, reading write-combined memory takes less time than a batch does.
constexpr uint64_t kMaxUncachedReadBytes = 4096;

bool is_packed(const BoxPlace& place, BoxSize size) {
  return !place.is_tiled() && (size.rows == 1 || place.row_pitch == size.width_bytes) &&
         (size.slices == 1 || place.slice_pitch == packed(size).slice_pitch);
}

void record_copy(const device::TransferEncoder& out, device::Address source, const BoxPlace& from,
                 device::Address destination, const BoxPlace& to, BoxSize size) {
  if (is_packed(from, size) && is_packed(to, size))
    return device::copy_buffer(out, source + from.offset, destination + to.offset, size.bytes());
  for (uint32_t slice = 0; slice < size.slices; ++slice)
    device::copy_rectangle(out, from.plane(source, slice), to.plane(destination, slice),
                           size.slice());
}

void copy_to_host(const MemoryBox& from, const HostBox& to, BoxSize size) {
  copy_box(from.memory->data(), from.place, to.pointer, to.place, size);
}

/// Leaves `staging` empty if there is no memory for it.
void try_to_stage(std::optional<device::Bo>& staging, device::Connection& connection,
                  uint64_t bytes) {
  try {
    staging.emplace(connection, bytes, device::BoOptions{.cpu_cached = true, .resident = true});
    staging->map();
  } catch (const device::Error&) {
    staging.reset();
  }
}

/// The GPU copies the box to cached memory, where the CPU can read it at full speed. If there is no
/// such memory to be had, the CPU reads the box itself.
Work staged_read_work(const MemoryBox& from, const HostBox& to, BoxSize size) {
  struct Staging {
    MemoryBox source;
    std::optional<device::Bo> bo;
  };
  // The memory is taken only when the command starts, so waiting reads take none.
  const auto staging = std::make_shared<Staging>(from);
  const auto record = [=](const device::TransferEncoder& out, device::LaunchState&) {
    auto& [source, bo] = *staging;
    try_to_stage(bo, out.kernels.context().connection(), size.bytes());
    if (bo) record_copy(out, source.memory->address(), source.place, {&*bo}, packed(size), size);
  };
  const auto run = [=] {
    if (!staging->bo) return copy_to_host(staging->source, to, size);
    copy_box(staging->bo->map(), packed(size), to.pointer, to.place, size);
  };
  return {.record = record, .run = run};
}

}  // namespace

HostBox host_box(const void* pointer, const BoxPlace& place) {
  require(pointer != nullptr, CL_INVALID_VALUE);
  return {static_cast<std::byte*>(const_cast<void*>(pointer)), place};
}

MemoryBox packed_box(std::shared_ptr<Memory> buffer, size_t offset, BoxSize size) {
  require(offset <= buffer->size() && size.bytes() <= buffer->size() - offset, CL_INVALID_VALUE);
  return {std::move(buffer), packed(size, offset)};
}

BoxSize row_of(size_t bytes) {
  require(bytes <= device::kMaxBufferRange, CL_INVALID_VALUE);
  return {static_cast<uint32_t>(bytes)};
}

Work read_work(const MemoryBox& from, const HostBox& to, BoxSize size) {
  // A larger read could need more memory for its staging than the device has left.
  const device::Heap& heap = from.memory->context()->device().heap;
  if (from.memory->is_write_combined() && size.bytes() > kMaxUncachedReadBytes &&
      heap.used_bytes() + size.bytes() <= heap.bytes() / 2) {
    return staged_read_work(from, to, size);
  }
  return {.run = [=] { copy_to_host(from, to, size); }};
}

Work write_work(const HostBox& from, const MemoryBox& to, BoxSize size) {
  return {.run = [=, data = to.memory->data()] {
    copy_box(from.pointer, from.place, data, to.place, size);
  }};
}

Work copy_work(const MemoryBox& from, const MemoryBox& to, BoxSize size) {
  return {.record = [=](const device::TransferEncoder& out, device::LaunchState&) {
    record_copy(out, from.memory->address(), from.place, to.memory->address(), to.place, size);
  }};
}

}  // namespace genvk::opencl
