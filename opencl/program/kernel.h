// cl_kernel: one kernel of an executable, and the values of its arguments. As the specification
// says, only one thread at a time may set them.
#pragma once

#include "opencl/memory/memory.h"
#include "opencl/program/executable.h"
#include "opencl/program/program.h"

namespace genvk::opencl {

class Kernel : public ContextObject, public _cl_kernel {
 public:
  static constexpr cl_int kInvalid = CL_INVALID_KERNEL;

  struct Arguments {
    /// The bytes from abi::argument::kKernelArguments on, as the kernel wants them.
    std::vector<std::byte> bytes;
    /// The next three have an entry for each argument.
    std::vector<bool> is_set;
    std::vector<uint32_t> local_bytes;
    /// A kernel does not keep its memory objects alive. A null pointer has no entry.
    std::vector<std::optional<std::weak_ptr<Memory>>> memories;
  };

  Kernel(std::shared_ptr<Program> program, size_t index);
  ~Kernel() override { program_->detach_kernel(); }

  const std::shared_ptr<Program>& program() const { return program_; }
  const std::shared_ptr<Executable>& executable() const { return executable_; }
  size_t index() const { return index_; }
  const abi::KernelSignature& signature() const { return executable_->kernels()[index_]; }
  /// The most work-items in a work-group.
  size_t max_group_size() const;

  const Arguments& arguments() const { return arguments_; }
  void set_argument(cl_uint index, size_t size, const void* value);
  void copy_arguments(const Kernel& other) { arguments_ = other.arguments_; }

 private:
  void write(const abi::KernelArgument& argument, const void* value, size_t size);
  void set_buffer(cl_uint index, cl_mem handle);
  void set_image(cl_uint index, cl_mem handle);

  std::shared_ptr<Program> program_;
  std::shared_ptr<Executable> executable_;
  size_t index_;
  Arguments arguments_;
};

}  // namespace genvk::opencl
