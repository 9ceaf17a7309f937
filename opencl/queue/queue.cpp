#include "opencl/queue/queue.h"

#include "device/state/context.h"
#include "opencl/api/reply.h"

namespace genvk::opencl {
namespace {

constexpr cl_command_queue_properties kHostFlags =
    CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

}  // namespace

Queue::Queue(std::shared_ptr<Context> context, cl_command_queue_properties flags,
             std::vector<cl_queue_properties> properties)
    : ContextObject(std::move(context)), flags_(flags), properties_(std::move(properties)) {
  require((flags & ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE}) == 0,
          CL_INVALID_QUEUE_PROPERTIES);
}

const device::Bo& Queue::printf_buffer() {
  const std::scoped_lock lock(mutex_);
  if (!printf_buffer_) {
    printf_buffer_ =
        std::make_unique<device::Bo>(context()->gpu().connection(), kPrintfBufferBytes,
                                     device::BoOptions{.cpu_cached = true, .resident = true});
  }
  return *printf_buffer_;
}

cl_command_queue api::CreateCommandQueue(cl_context handle, cl_device_id device,
                                         cl_command_queue_properties flags, cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  device_of(device);
  require((flags & ~kHostFlags) == 0, CL_INVALID_VALUE);
  return create<Queue>(context, flags, std::vector<cl_queue_properties>());
}

cl_command_queue api::CreateCommandQueueWithProperties(cl_context handle, cl_device_id device,
                                                       const cl_queue_properties* list,
                                                       cl_int* /*error*/) {
  const auto context = from_handle<Context>(handle);
  device_of(device);
  cl_command_queue_properties flags = 0;
  bool has_size = false;
  const auto properties = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    require(name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_SIZE, CL_INVALID_VALUE);
    if (name == CL_QUEUE_PROPERTIES) flags = value;
    has_size |= name == CL_QUEUE_SIZE;
  });
  // A well-formed request for a queue on the device is unsupported, which has another error code.
  const bool is_valid =
      (flags & CL_QUEUE_ON_DEVICE) != 0
          ? (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0 &&
                (flags & ~(kHostFlags | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)) == 0
          : !has_size && (flags & ~kHostFlags) == 0;
  require(is_valid, CL_INVALID_VALUE);
  return create<Queue>(context, flags, properties);
}

cl_int api::RetainCommandQueue(cl_command_queue queue) { return retain<Queue>(queue); }

/// The Scheduler flushes by itself, and each task keeps its queue alive.
cl_int api::ReleaseCommandQueue(cl_command_queue queue) { return release<Queue>(queue); }

cl_int api::GetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name,
                                size_t capacity, void* value, size_t* size) {
  const auto queue = from_handle<Queue>(handle);
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_QUEUE_CONTEXT: return reply.as<cl_context>(queue->context().get());
    case CL_QUEUE_DEVICE: return reply.as<cl_device_id>(&queue->context()->device());
    case CL_QUEUE_REFERENCE_COUNT: return reply.as<cl_uint>(queue->references());
    case CL_QUEUE_PROPERTIES: return reply.as<cl_command_queue_properties>(queue->flags());
    case CL_QUEUE_PROPERTIES_ARRAY: return reply.list(queue->properties());
    case CL_QUEUE_DEVICE_DEFAULT: return reply.as<cl_command_queue>(nullptr);
    case CL_QUEUE_SIZE: return CL_INVALID_COMMAND_QUEUE;
    default: return CL_INVALID_VALUE;
  }
}

cl_int api::Flush(cl_command_queue queue) {
  from_handle<Queue>(queue)->context()->scheduler().flush();
  return CL_SUCCESS;
}

cl_int api::Finish(cl_command_queue handle) {
  const auto queue = from_handle<Queue>(handle);
  queue->context()->scheduler().finish(*queue->stream());
  return CL_SUCCESS;
}

}  // namespace genvk::opencl
