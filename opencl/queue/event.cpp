// The entry points of events.
#include "opencl/api/reply.h"
#include "opencl/queue/queue.h"

namespace genvk::opencl {

cl_event api::CreateUserEvent(cl_context handle, cl_int* /*error*/) {
  const auto task = std::make_shared<Task>();
  task->status = CL_SUBMITTED;
  return create<Event>(from_handle<Context>(handle), nullptr, CL_COMMAND_USER, task);
}

cl_int api::SetUserEventStatus(cl_event handle, cl_int status) {
  const auto event = from_handle<Event>(handle);
  require(event->type() == CL_COMMAND_USER, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  const bool was_open = event->context()->scheduler().set_user_status(*event->task(), status);
  return was_open ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_int api::WaitForEvents(cl_uint count, const cl_event* handles) {
  require(count != 0 && handles != nullptr, CL_INVALID_VALUE);
  const auto first = from_handle<Event>(handles[0]);
  std::vector<std::shared_ptr<Task>> tasks;
  for (cl_event handle : std::span(handles, count))
    tasks.push_back(first->sibling<Event>(handle)->task());
  return first->context()->scheduler().wait(tasks) ? CL_SUCCESS
                                                   : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

cl_int api::GetEventInfo(cl_event handle, cl_event_info name, size_t capacity, void* value,
                         size_t* size) {
  const auto event = from_handle<Event>(handle);
  const Reply reply{capacity, value, size};
  switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return reply.as<cl_command_queue>(event->queue());
    case CL_EVENT_CONTEXT: return reply.as<cl_context>(event->context().get());
    case CL_EVENT_COMMAND_TYPE: return reply.as<cl_command_type>(event->type());
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      return reply.as<cl_int>(event->context()->scheduler().status_of(*event->task()));
    case CL_EVENT_REFERENCE_COUNT: return reply.as<cl_uint>(event->references());
    default: return CL_INVALID_VALUE;
  }
}

cl_int api::GetEventProfilingInfo(cl_event handle, cl_profiling_info name, size_t capacity,
                                  void* value, size_t* size) {
  const auto event = from_handle<Event>(handle);
  const Task& task = *event->task();
  require(name >= CL_PROFILING_COMMAND_QUEUED && name <= CL_PROFILING_COMMAND_COMPLETE,
          CL_INVALID_VALUE);
  require(task.is_profiled && event->context()->scheduler().status_of(task) == CL_COMPLETE,
          CL_PROFILING_INFO_NOT_AVAILABLE);
  // With no queues on the device, a command is complete when it ends.
  const size_t index = std::min<size_t>(name - CL_PROFILING_COMMAND_QUEUED, Task::kEnded);
  return Reply{capacity, value, size}.as<cl_ulong>(task.times[index]);
}

cl_int api::SetEventCallback(cl_event handle, cl_int status,
                             void(CL_CALLBACK* notify)(cl_event, cl_int, void*), void* data) {
  const auto event = from_handle<Event>(handle);
  require(notify != nullptr && status >= CL_COMPLETE && status <= CL_SUBMITTED, CL_INVALID_VALUE);
  event->context()->scheduler().add_callback(
      *event->task(), {status, [=](cl_int reached) { notify(event.get(), reached, data); }});
  return CL_SUCCESS;
}

cl_int api::RetainEvent(cl_event event) { return retain<Event>(event); }

cl_int api::ReleaseEvent(cl_event event) { return release<Event>(event); }

}  // namespace genvk::opencl
