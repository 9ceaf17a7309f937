// How a pipeline calls an OpenCL kernel. A kernel has arguments where a shader has bindings, and
// its caller chooses the size of a work-group.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace genvk::amber {

/// What a BIND or a SET gives one argument.
struct ArgumentValue {
  /// A buffer or an image, by its index in Script::buffers. An argument that is passed by value
  /// gets the buffer's bytes.
  struct Buffer {
    size_t index = 0;
  };
  struct Sampler {
    size_t index = 0;
  };
  struct LocalMemory {
    size_t bytes = 0;
  };
  using Bytes = std::vector<uint8_t>;

  int line = 0;
  /// The argument's name, or its number from 0 in decimal. No name begins with a digit.
  std::string argument;
  std::variant<Buffer, Sampler, LocalMemory, Bytes> value;

  bool is_for(const std::string& name, size_t number) const {
    return argument == name || argument == std::to_string(number);
  }
};

struct KernelCall {
  /// The words of the build options.
  std::vector<std::string> options;
  /// A later value replaces an earlier one for the same argument.
  std::vector<ArgumentValue> arguments;
  /// Each of these three has up to three numbers. The longest gives the number of dimensions.
  std::vector<uint32_t> local_size;
  std::vector<uint32_t> global_offset;
  /// If this is not empty, it counts the work-items, and a RUN's counts of work-groups are ignored.
  std::vector<uint32_t> global_size;

  /// Returns the value for an argument, or null.
  const ArgumentValue* find(const std::string& name, size_t number) const {
    for (size_t i = arguments.size(); i-- > 0;) {
      if (arguments[i].is_for(name, number)) return &arguments[i];
    }
    return nullptr;
  }
};

}  // namespace genvk::amber
