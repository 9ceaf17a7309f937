// Reads, writes, copies and fills of buffers.
#include <bit>

#include "device/transfer/transfer.h"
#include "opencl/commands/copies.h"
#include "opencl/queue/command.h"

namespace genvk::opencl {
namespace {

constexpr size_t kMaxPatternBytes = 128;

/// Returns a * b + c, and throws if that overflows.
uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
          CL_INVALID_VALUE);
  return result;
}

BoxSize size_of(const size_t* region) {
  require(region != nullptr, CL_INVALID_VALUE);
  const auto side = [&](size_t axis) {
    require(region[axis] != 0, CL_INVALID_VALUE);
    return row_of(region[axis]).width_bytes;
  };
  return {side(0), side(1), side(2)};
}

BoxPlace place_of(const size_t* origin, size_t row_pitch, size_t slice_pitch, BoxSize size) {
  if (row_pitch == 0) row_pitch = size.width_bytes;
  const uint64_t slice_bytes = multiply_add(row_pitch, size.rows, 0);
  if (slice_pitch == 0) slice_pitch = slice_bytes;
  require(origin != nullptr && row_pitch >= size.width_bytes && slice_pitch >= slice_bytes &&
              slice_pitch % row_pitch == 0,
          CL_INVALID_VALUE);
  return {multiply_add(origin[2], slice_pitch, multiply_add(origin[1], row_pitch, origin[0])),
          row_pitch, slice_pitch};
}

/// The bytes from the first of a box to just past its last.
uint64_t span_of(const BoxPlace& place, BoxSize size) {
  return multiply_add(size.slices - 1, place.slice_pitch,
                      multiply_add(size.rows - 1, place.row_pitch, size.width_bytes));
}

MemoryBox box_in(std::shared_ptr<Memory> buffer, const BoxPlace& place, BoxSize size) {
  require(multiply_add(1, place.offset, span_of(place, size)) <= buffer->size(), CL_INVALID_VALUE);
  return {std::move(buffer), place};
}

/// The rows of a box have rising addresses, so this walks both lists of rows as a merge does.
bool overlap(const MemoryBox& a, const MemoryBox& b, BoxSize size) {
  const auto start = [&](const MemoryBox& box, uint64_t row) {
    return box.memory->kernel_address() + box.place.offset +
           row / size.rows * box.place.slice_pitch + row % size.rows * box.place.row_pitch;
  };
  if (start(a, 0) + span_of(a.place, size) <= start(b, 0) ||
      start(b, 0) + span_of(b.place, size) <= start(a, 0)) {
    return false;
  }
  const uint64_t rows = uint64_t{size.rows} * size.slices;
  for (uint64_t i = 0, j = 0; i < rows && j < rows;) {
    const auto [low, high] = std::minmax({start(a, i), start(b, j)});
    if (high - low < size.width_bytes) return true;
    ++(start(a, i) == low ? i : j);
  }
  return false;
}

cl_int copy(Command& command, const MemoryBox& from, const MemoryBox& to, BoxSize size) {
  require(!overlap(from, to, size), CL_MEM_COPY_OVERLAP);
  return command.enqueue(copy_work(from, to, size));
}

}  // namespace

cl_int api::EnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              size_t offset, size_t bytes, void* pointer, cl_uint count,
                              const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_READ_BUFFER, count, waits, event);
  const BoxSize size = row_of(bytes);
  const MemoryBox from = packed_box(command.buffer(buffer), offset, size);
  from.memory->check_host_reads();
  return command.enqueue(read_work(from, host_box(pointer, packed(size)), size), blocking);
}

cl_int api::EnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               size_t offset, size_t bytes, const void* pointer, cl_uint count,
                               const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_WRITE_BUFFER, count, waits, event);
  const BoxSize size = row_of(bytes);
  const MemoryBox to = packed_box(command.buffer(buffer), offset, size);
  to.memory->check_host_writes();
  return command.enqueue(write_work(host_box(pointer, packed(size)), to, size), blocking);
}

cl_int api::EnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem destination,
                              size_t source_offset, size_t destination_offset, size_t bytes,
                              cl_uint count, const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_COPY_BUFFER, count, waits, event);
  const auto from = command.buffer(source);
  const auto to = command.buffer(destination);
  const BoxSize size = row_of(bytes);
  return copy(command, packed_box(from, source_offset, size),
              packed_box(to, destination_offset, size), size);
}

cl_int api::EnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                              size_t pattern_bytes, size_t offset, size_t bytes, cl_uint count,
                              const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_FILL_BUFFER, count, waits, event);
  const auto to = packed_box(command.buffer(buffer), offset, row_of(bytes)).memory;
  require(pattern != nullptr && std::has_single_bit(pattern_bytes) &&
              pattern_bytes <= kMaxPatternBytes && (offset | bytes) % pattern_bytes == 0,
          CL_INVALID_VALUE);
  const auto* first = static_cast<const std::byte*>(pattern);
  const std::vector<std::byte> copy(first, first + pattern_bytes);
  return command.enqueue({.record = [=](const device::TransferEncoder& out, device::LaunchState&) {
    device::fill_buffer(out, to->address() + offset, bytes, copy);
  }});
}

cl_int api::EnqueueReadBufferRect(cl_command_queue queue, cl_mem handle, cl_bool blocking,
                                  const size_t* origin, const size_t* host_origin,
                                  const size_t* region, size_t row_pitch, size_t slice_pitch,
                                  size_t host_row_pitch, size_t host_slice_pitch, void* pointer,
                                  cl_uint count, const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_READ_BUFFER_RECT, count, waits, event);
  const auto buffer = command.buffer(handle);
  buffer->check_host_reads();
  const BoxSize size = size_of(region);
  const MemoryBox from = box_in(buffer, place_of(origin, row_pitch, slice_pitch, size), size);
  const HostBox to =
      host_box(pointer, place_of(host_origin, host_row_pitch, host_slice_pitch, size));
  return command.enqueue(read_work(from, to, size), blocking);
}

cl_int api::EnqueueWriteBufferRect(cl_command_queue queue, cl_mem handle, cl_bool blocking,
                                   const size_t* origin, const size_t* host_origin,
                                   const size_t* region, size_t row_pitch, size_t slice_pitch,
                                   size_t host_row_pitch, size_t host_slice_pitch,
                                   const void* pointer, cl_uint count, const cl_event* waits,
                                   cl_event* event) {
  Command command(queue, CL_COMMAND_WRITE_BUFFER_RECT, count, waits, event);
  const auto buffer = command.buffer(handle);
  buffer->check_host_writes();
  const BoxSize size = size_of(region);
  const MemoryBox to = box_in(buffer, place_of(origin, row_pitch, slice_pitch, size), size);
  const HostBox from =
      host_box(pointer, place_of(host_origin, host_row_pitch, host_slice_pitch, size));
  return command.enqueue(write_work(from, to, size), blocking);
}

cl_int api::EnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem destination,
                                  const size_t* from_origin, const size_t* to_origin,
                                  const size_t* region, size_t from_row_pitch,
                                  size_t from_slice_pitch, size_t to_row_pitch,
                                  size_t to_slice_pitch, cl_uint count, const cl_event* waits,
                                  cl_event* event) {
  Command command(queue, CL_COMMAND_COPY_BUFFER_RECT, count, waits, event);
  const auto from_buffer = command.buffer(source);
  const auto to_buffer = command.buffer(destination);
  const BoxSize size = size_of(region);
  const BoxPlace from = place_of(from_origin, from_row_pitch, from_slice_pitch, size);
  const BoxPlace to = place_of(to_origin, to_row_pitch, to_slice_pitch, size);
  require(source != destination ||
              (from.row_pitch == to.row_pitch && from.slice_pitch == to.slice_pitch),
          CL_INVALID_VALUE);
  return copy(command, box_in(from_buffer, from, size), box_in(to_buffer, to, size), size);
}

}  // namespace genvk::opencl
