// The work of every read, write and copy, of buffers and of images alike. The CPU copies to and
// from the application's memory, and the GPU copies between memory objects.
#pragma once

#include "opencl/memory/memory.h"

namespace genvk::opencl {

struct MemoryBox {
  std::shared_ptr<Memory> memory;
  BoxPlace place;
};

struct HostBox {
  std::byte* pointer;
  BoxPlace place;
};

/// Throws CL_INVALID_VALUE for a null pointer.
HostBox host_box(const void* pointer, const BoxPlace& place);
/// A box without padding at `offset` of a buffer. Throws CL_INVALID_VALUE if it does not fit.
MemoryBox packed_box(std::shared_ptr<Memory> buffer, size_t offset, BoxSize size);
/// The size of a range of a buffer. Throws CL_INVALID_VALUE if no buffer is that large.
BoxSize row_of(size_t bytes);

Work read_work(const MemoryBox& from, const HostBox& to, BoxSize size);
Work write_work(const HostBox& from, const MemoryBox& to, BoxSize size);
Work copy_work(const MemoryBox& from, const MemoryBox& to, BoxSize size);

}  // namespace genvk::opencl
