// What all clEnqueue* calls have in common: a queue, a wait list and an optional event.
#pragma once

#include "opencl/memory/image.h"
#include "opencl/queue/queue.h"

namespace genvk::opencl {

class Command {
 public:
  Command(cl_command_queue queue, cl_command_type type, cl_uint wait_count,
          const cl_event* wait_list, cl_event* event);

  Queue& queue() const { return *queue_; }
  /// These throw unless the handle is of that kind, and of the queue's context. The object then
  /// lives until the command has ended.
  std::shared_ptr<Memory> memory(cl_mem handle);
  std::shared_ptr<Memory> buffer(cl_mem handle);
  std::shared_ptr<Image> image(cl_mem handle) { return as_image(memory(handle)); }

  /// Enqueues the command, and returns CL_SUCCESS. If a blocking command fails, this throws its
  /// error.
  cl_int enqueue(Work work, cl_bool is_blocking = CL_FALSE);

 private:
  std::shared_ptr<Queue> queue_;
  cl_command_type type_;
  std::vector<std::shared_ptr<Task>> prerequisites_;
  std::vector<std::shared_ptr<void>> held_;
  cl_event* event_;
};

}  // namespace genvk::opencl
