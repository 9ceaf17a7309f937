#include "opencl/schedule/task.h"

#include <utility>

namespace genvk::opencl {

void Stream::cancel(cl_int error) noexcept {
  for (const std::shared_ptr<Task>& task : waiting) task->cancellation = error;
  for (auto& entry : errors) entry.second = error;
  unheard_error = error;
}

cl_int Stream::take_error() {
  cl_int& error = errors.try_emplace(std::this_thread::get_id(), unheard_error).first->second;
  unheard_error = CL_SUCCESS;
  return std::exchange(error, CL_SUCCESS);
}

}  // namespace genvk::opencl
