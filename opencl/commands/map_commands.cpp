// Mapping. A mapping is the object's own memory, and its commands do no work, unless the host
// cannot use that memory: it is tiled, or write-combined and to be read, or the application has
// asked for a pointer into its own memory, which could not be imported. The mapping is then a copy.
#include <cstdlib>

#include "device/base/align.h"
#include "opencl/commands/copies.h"
#include "opencl/queue/command.h"

namespace genvk::opencl {
namespace {

constexpr cl_map_flags kWrites = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;

void check_map_flags(const Memory& memory, cl_map_flags flags) {
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION ||
              (flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}) == 0,
          CL_INVALID_VALUE);
  if ((flags & CL_MAP_READ) != 0) memory.check_host_reads();
  if ((flags & kWrites) != 0) memory.check_host_writes();
}

/// `in_host_pointer` is the box's place in the application's memory, if the object has any.
Memory::Mapping choose_mapping(const MemoryBox& box, const BoxPlace& in_host_pointer, BoxSize size,
                               cl_map_flags flags) {
  const Memory& memory = *box.memory;
  // With no flags, the application may do anything.
  Memory::Mapping mapping{.is_written = flags != CL_MAP_READ, .in_memory = box.place, .size = size};
  if (memory.host_pointer() != nullptr) {
    mapping.pointer = memory.host_pointer() + in_host_pointer.offset;
    mapping.on_host = in_host_pointer;
    mapping.is_copy = memory.data() != memory.host_pointer();
  } else if (box.place.is_tiled() || (memory.is_write_combined() && (flags & CL_MAP_READ) != 0)) {
    mapping.allocation = {
        std::aligned_alloc(kBufferAlignment, device::align_up(size.bytes(), kBufferAlignment)),
        std::free};
    require(mapping.allocation != nullptr, CL_MAP_FAILURE);
    mapping.pointer = static_cast<std::byte*>(mapping.allocation.get());
    mapping.on_host = packed(size);
    mapping.is_copy = true;
  } else {
    mapping.pointer = memory.data() + box.place.offset;
    mapping.on_host = box.place;
  }
  mapping.on_host.offset = 0;
  return mapping;
}

Memory::Mapping map(Command& command, const MemoryBox& box, const BoxPlace& in_host_pointer,
                    BoxSize size, cl_map_flags flags, cl_bool blocking) {
  check_map_flags(*box.memory, flags);
  const Memory::Mapping mapping = choose_mapping(box, in_host_pointer, size, flags);
  Work work;
  if (mapping.is_copy && flags != CL_MAP_WRITE_INVALIDATE_REGION)
    work = read_work(box, {mapping.pointer, mapping.on_host}, size);
  work.held.push_back(mapping.allocation);
  command.enqueue(std::move(work), blocking);
  box.memory->add_mapping(mapping);
  return mapping;
}

}  // namespace

void* api::EnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                            cl_map_flags flags, size_t offset, size_t bytes, cl_uint count,
                            const cl_event* waits, cl_event* event, cl_int* /*error*/) {
  Command command(queue, CL_COMMAND_MAP_BUFFER, count, waits, event);
  const MemoryBox box = packed_box(command.buffer(buffer), offset, row_of(bytes));
  require(bytes != 0, CL_INVALID_VALUE);
  return map(command, box, box.place, row_of(bytes), flags, blocking).pointer;
}

void* api::EnqueueMapImage(cl_command_queue queue, cl_mem handle, cl_bool blocking,
                           cl_map_flags flags, const size_t* origin, const size_t* extent,
                           size_t* row_pitch, size_t* slice_pitch, cl_uint count,
                           const cl_event* waits, cl_event* event, cl_int* /*error*/) {
  Command command(queue, CL_COMMAND_MAP_IMAGE, count, waits, event);
  const auto image = command.image(handle);
  const ImageDescription& description = image->description();
  const Image::Region region = image->region_of(origin, extent);
  require(row_pitch != nullptr && (slice_pitch != nullptr || !description.has_slices()),
          CL_INVALID_VALUE);
  const Memory::Mapping mapping =
      map(command, {image, image->place_of(region.origin)}, image->host_place_of(region.origin),
          description.size_of(region.extent), flags, blocking);
  // Programs step through the layers of a 1D array by either pitch.
  const bool has_layers_for_rows =
      image->type() == CL_MEM_OBJECT_IMAGE1D_ARRAY && image->host_pointer() == nullptr;
  *row_pitch = has_layers_for_rows ? mapping.on_host.slice_pitch : mapping.on_host.row_pitch;
  if (slice_pitch != nullptr)
    *slice_pitch = description.has_slices() ? mapping.on_host.slice_pitch : 0;
  return mapping.pointer;
}

cl_int api::EnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void* pointer,
                                  cl_uint count, const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, waits, event);
  const auto memory = command.memory(handle);
  const Memory::Mapping mapping = memory->take_mapping(pointer);
  try {
    Work work;
    if (mapping.is_copy && mapping.is_written)
      work =
          write_work({mapping.pointer, mapping.on_host}, {memory, mapping.in_memory}, mapping.size);
    // The application may use a copy until the command runs.
    work.held.push_back(mapping.allocation);
    return command.enqueue(std::move(work));
  } catch (...) {
    // The region is still mapped, so the call can be repeated.
    memory->add_mapping(mapping);
    throw;
  }
}

}  // namespace genvk::opencl
