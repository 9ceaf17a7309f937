// Builds a pipeline's OpenCL C or Kernel module through the driver, and asks about its kernel.
#pragma once

#include <array>
#include <map>

#include "amber/model/script.h"
#include "tools/opencl/device.h"

namespace genvk::tools::opencl {

struct Parameter {
  /// A driver need not describe the arguments of a module. They are then Unknown.
  enum class Kind { Unknown, Value, Buffer, LocalMemory, Image, Sampler };

  Kind kind = Kind::Unknown;
  /// Its name, or else its number.
  std::string name;
  /// As the source spells it, without the asterisk of a pointer. It may be empty.
  std::string type_name;
  bool is_read_only = false;
};

struct Kernel {
  Owned<cl_kernel> handle;
  std::string name;
  std::vector<Parameter> parameters;
  /// From reqd_work_group_size, or all 0.
  std::array<size_t, 3> required_local_size{};

  /// Returns the number of the parameter with that name or number. Throws an InputError.
  size_t find(const std::string& name_or_number, const Location& where) const;
};

/// The programs of one script. Pipelines that agree in shader, options and specialization share
/// one.
class Programs {
 public:
  Programs(const Device& device, const amber::Script& script) : device_(device), script_(script) {}

  /// Throws an InputError with the build log if the program is at fault, and Unsupported if the
  /// driver cannot build a program of that kind.
  Kernel kernel_of(const amber::Pipeline& pipeline);

 private:
  Owned<cl_program> build(const amber::Pipeline& pipeline, const std::string& options) const;

  const Device& device_;
  const amber::Script& script_;
  std::map<std::string, Owned<cl_program>> built_;
};

}  // namespace genvk::tools::opencl
