// cl_program: its input, and the result of its latest build.
#pragma once

#include <atomic>

#include "opencl/platform/context.h"
#include "opencl/program/binary.h"
#include "opencl/program/specialize.h"

namespace genvk::opencl {

class Executable;

class Program : public ContextObject, public _cl_program {
 public:
  static constexpr cl_int kInvalid = CL_INVALID_PROGRAM;

  enum class Origin : uint8_t { Source, Il, Binary, Linker };

  /// The result of clBuildProgram, clCompileProgram or clLinkProgram. It never changes.
  struct Build {
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    Code code;
    /// Null unless kernels can be created.
    std::shared_ptr<Executable> executable;
  };

  /// `input` is the module or the binary that the program is made from, if any.
  Program(std::shared_ptr<Context> context, Origin origin, std::string source, Code input = {});

  Origin origin() const { return origin_; }
  const std::string& source() const { return source_; }
  const Code& input() const { return input_; }
  /// The input, with the values of the specialization constants that have been set.
  Code specialized_input() const;
  void specialize(uint32_t id, uint64_t bits);

  std::shared_ptr<const Build> build() const;
  /// Throws CL_INVALID_OPERATION if the program has kernels, or another build is running.
  void begin_build();
  void end_build(std::shared_ptr<const Build> result);

  /// Returns the executable, and forbids new builds until `detach_kernel`. Throws
  /// CL_INVALID_PROGRAM_EXECUTABLE.
  std::shared_ptr<Executable> attach_kernel();
  void detach_kernel() { --kernels_; }
  /// Throws CL_INVALID_PROGRAM_EXECUTABLE.
  std::shared_ptr<Executable> executable() const;

 private:
  Origin origin_;
  std::string source_;
  Code input_;
  mutable std::mutex mutex_;
  SpecializationValues specializations_;
  std::shared_ptr<const Build> build_;
  std::atomic<size_t> kernels_ = 0;
};

/// Checks the devices that a call names. An empty list stands for all.
void check_devices(cl_uint count, const cl_device_id* devices);

}  // namespace genvk::opencl
