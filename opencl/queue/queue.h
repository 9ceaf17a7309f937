// cl_command_queue and cl_event: the handles of the Scheduler's streams and tasks.
#pragma once

#include "device/drm/bo.h"
#include "opencl/platform/context.h"

namespace genvk::opencl {

class Queue : public ContextObject, public _cl_command_queue {
 public:
  static constexpr cl_int kInvalid = CL_INVALID_COMMAND_QUEUE;

  Queue(std::shared_ptr<Context> context, cl_command_queue_properties flags,
        std::vector<cl_queue_properties> properties);

  cl_command_queue_properties flags() const { return flags_; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }
  const std::shared_ptr<Stream>& stream() const { return stream_; }
  /// One buffer serves all of the queue's kernels, since each is printed before the next starts.
  const device::Bo& printf_buffer();

 private:
  cl_command_queue_properties flags_;
  std::vector<cl_queue_properties> properties_;
  std::shared_ptr<Stream> stream_ = std::make_shared<Stream>();
  std::mutex mutex_;
  std::unique_ptr<device::Bo> printf_buffer_;
};

class Event : public ContextObject, public _cl_event {
 public:
  static constexpr cl_int kInvalid = CL_INVALID_EVENT;

  /// A user event has no queue.
  Event(std::shared_ptr<Context> context, std::shared_ptr<Queue> queue, cl_command_type type,
        std::shared_ptr<Task> task)
      : ContextObject(std::move(context)),
        queue_(std::move(queue)),
        type_(type),
        task_(std::move(task)) {}

  Queue* queue() const { return queue_.get(); }
  cl_command_type type() const { return type_; }
  const std::shared_ptr<Task>& task() const { return task_; }

 private:
  std::shared_ptr<Queue> queue_;
  cl_command_type type_;
  std::shared_ptr<Task> task_;
};

}  // namespace genvk::opencl
