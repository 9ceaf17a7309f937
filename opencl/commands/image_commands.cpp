// Reads, writes, copies and fills of images.
#include "device/transfer/transfer.h"
#include "opencl/commands/copies.h"
#include "opencl/queue/command.h"

namespace genvk::opencl {
namespace {

/// A checked region of an image.
struct ImageBox {
  ImageBox(std::shared_ptr<Image> given, const size_t* origin, const size_t* extent)
      : image(std::move(given)),
        region(image->region_of(origin, extent)),
        box{image, image->place_of(region.origin)},
        size(image->description().size_of(region.extent)) {}

  HostBox on_host(const void* pointer, size_t row_pitch, size_t slice_pitch) const {
    return host_box(
        pointer, image->description().host_place(size, row_pitch, slice_pitch, CL_INVALID_VALUE));
  }

  std::shared_ptr<Image> image;
  Image::Region region;
  MemoryBox box;
  BoxSize size;
};

bool overlap(const Image::Region& a, const Image::Region& b) {
  for (size_t axis = 0; axis < a.origin.size(); ++axis) {
    const auto [low, high] = std::minmax(a.origin[axis], b.origin[axis]);
    if (high - low >= a.extent[axis]) return false;
  }
  return true;
}

/// The layers of a 1D array are the rows of the other image, so a copy treats them as rows too.
void turn_layers_into_rows(ImageBox& side) {
  if (side.image->type() != CL_MEM_OBJECT_IMAGE1D_ARRAY) return;
  side.box.place.row_pitch = side.box.place.slice_pitch;
  std::swap(side.size.rows, side.size.slices);
}

}  // namespace

cl_int api::EnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                             const size_t* origin, const size_t* region, size_t row_pitch,
                             size_t slice_pitch, void* pointer, cl_uint count,
                             const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_READ_IMAGE, count, waits, event);
  const ImageBox from(command.image(image), origin, region);
  from.image->check_host_reads();
  return command.enqueue(
      read_work(from.box, from.on_host(pointer, row_pitch, slice_pitch), from.size), blocking);
}

cl_int api::EnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                              const size_t* origin, const size_t* region, size_t row_pitch,
                              size_t slice_pitch, const void* pointer, cl_uint count,
                              const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_WRITE_IMAGE, count, waits, event);
  const ImageBox to(command.image(image), origin, region);
  to.image->check_host_writes();
  return command.enqueue(write_work(to.on_host(pointer, row_pitch, slice_pitch), to.box, to.size),
                         blocking);
}

cl_int api::EnqueueCopyImage(cl_command_queue queue, cl_mem source, cl_mem destination,
                             const size_t* from_origin, const size_t* to_origin,
                             const size_t* region, cl_uint count, const cl_event* waits,
                             cl_event* event) {
  Command command(queue, CL_COMMAND_COPY_IMAGE, count, waits, event);
  const auto from_image = command.image(source);
  const auto to_image = command.image(destination);
  require(&from_image->description().hardware == &to_image->description().hardware,
          CL_IMAGE_FORMAT_MISMATCH);
  ImageBox from(from_image, from_origin, region);
  ImageBox to(to_image, to_origin, region);
  require(source != destination || !overlap(from.region, to.region), CL_MEM_COPY_OVERLAP);
  turn_layers_into_rows(from);
  turn_layers_into_rows(to);
  return command.enqueue(copy_work(from.box, to.box, from.size));
}

cl_int api::EnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                     const size_t* origin, const size_t* region, size_t offset,
                                     cl_uint count, const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, waits, event);
  const auto to = command.buffer(buffer);
  const ImageBox from(command.image(image), origin, region);
  require(from.image->parent() != to.get(), CL_INVALID_MEM_OBJECT);
  return command.enqueue(copy_work(from.box, packed_box(to, offset, from.size), from.size));
}

cl_int api::EnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                     size_t offset, const size_t* origin, const size_t* region,
                                     cl_uint count, const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, waits, event);
  const auto from = command.buffer(buffer);
  const ImageBox to(command.image(image), origin, region);
  require(to.image->parent() != from.get(), CL_INVALID_MEM_OBJECT);
  return command.enqueue(copy_work(packed_box(from, offset, to.size), to.box, to.size));
}

cl_int api::EnqueueFillImage(cl_command_queue queue, cl_mem image, const void* color,
                             const size_t* origin, const size_t* region, cl_uint count,
                             const cl_event* waits, cl_event* event) {
  Command command(queue, CL_COMMAND_FILL_IMAGE, count, waits, event);
  const ImageBox to(command.image(image), origin, region);
  require(color != nullptr, CL_INVALID_VALUE);
  hw::Texel texel;
  std::memcpy(texel.data(), color, sizeof texel);
  return command.enqueue({.record = [=](const device::TransferEncoder& out, device::LaunchState&) {
    for (uint32_t slice = 0; slice < to.size.slices; ++slice) {
      device::fill_rectangle(out, to.box.place.plane(to.image->address(), slice), to.size.slice(),
                             to.image->description().hardware, texel);
    }
  }});
}

}  // namespace genvk::opencl
