// The buffers live on the host. Each RUN copies those that it uses to the device, waits for the
// kernel, and copies them back, so COPY and EXPECT need no device.
#include "tools/opencl/runner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

#include "support/text.h"
#include "tools/client/interpreter.h"
#include "tools/opencl/resource.h"

namespace genvk::tools::opencl {
namespace {

using amber::ArgumentValue;
using amber::Pipeline;
using Kind = Parameter::Kind;

struct Range {
  cl_uint dimensions = 1;
  std::array<size_t, 3> offset{};
  std::array<size_t, 3> global{1, 1, 1};
  /// All 0 leaves the choice to the driver.
  std::array<size_t, 3> local{};
};

Range range_of(const amber::KernelCall& call, const Kernel& kernel, const amber::Run& run) {
  Range range{.local = kernel.required_local_size};
  if (!call.local_size.empty() || (range.local[0] == 0 && call.global_size.empty())) {
    range.local = {1, 1, 1};
    std::ranges::copy(call.local_size, range.local.begin());
  }
  std::ranges::copy(call.global_offset, range.offset.begin());
  std::ranges::copy(call.global_size, range.global.begin());
  range.dimensions = std::max(
      {size_t{1}, call.local_size.size(), call.global_offset.size(), call.global_size.size()});
  for (cl_uint axis = 0; axis < 3; ++axis) {
    if (call.global_size.empty()) range.global[axis] = range.local[axis] * run.groups[axis];
    if (range.global[axis] != 1) range.dimensions = std::max(range.dimensions, axis + 1);
  }
  return range;
}

/// OpenCL has one error code for all of these.
std::string why_refused(const Range& range, const Kernel& kernel) {
  const auto text = [](const std::array<size_t, 3>& size) {
    return fmt::format("{}", fmt::join(size, ","));
  };
  if (kernel.required_local_size[0] != 0 && range.local != kernel.required_local_size) {
    return "the kernel requires work-groups of " + text(kernel.required_local_size);
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    if (range.local[axis] == 0 || range.global[axis] % range.local[axis] == 0) continue;
    return fmt::format("work-groups of {} do not divide {} work-items", text(range.local),
                       text(range.global));
  }
  return {};
}

/// The kind of parameter that a value is for. A buffer may be for three kinds.
Kind kind_taking(const ArgumentValue& given, const Parameter& parameter,
                 const amber::Script& script) {
  if (std::holds_alternative<ArgumentValue::Sampler>(given.value)) return Kind::Sampler;
  if (std::holds_alternative<ArgumentValue::LocalMemory>(given.value)) return Kind::LocalMemory;
  const auto* buffer = std::get_if<ArgumentValue::Buffer>(&given.value);
  if (!buffer || parameter.kind == Kind::Value) return Kind::Value;
  const bool has_shape = script.buffers[buffer->index].extent.width != 0;
  return has_shape && parameter.kind != Kind::Buffer ? Kind::Image : Kind::Buffer;
}

/// A driver may crash on a number where it expects a handle, so the kinds are checked first.
void check_arguments(const amber::Script& script, const Pipeline& pipeline, const Kernel& kernel) {
  constexpr const char* kNeeds[] = {"a BIND or a SET", "a value",  "a buffer",
                                    "LOCAL_BYTES",     "an image", "a sampler"};
  for (const ArgumentValue& given : pipeline.call.arguments) {
    kernel.find(given.argument, {script.path, given.line});
  }
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const ArgumentValue* given = pipeline.call.find(parameter.name, i);
    const bool is_known = parameter.kind != Kind::Unknown;
    if (given && (!is_known || kind_taking(*given, parameter, script) == parameter.kind)) continue;
    throw InputError({script.path, given ? given->line : pipeline.line},
                     fmt::format("argument '{}' needs {}", printable(parameter.name),
                                 kNeeds[static_cast<size_t>(parameter.kind)]));
  }
}

class Runner : public Interpreter {
 public:
  Runner(const Device& device, Programs& programs, const amber::Script& script,
         const RunOptions& options)
      : Interpreter(script, options), device_(device), programs_(programs) {}

 private:
  /// By the buffer's index, and by whether it is used as an image.
  using Resources = std::map<std::pair<size_t, bool>, Resource>;

  void create_objects() override {
    for (const amber::Buffer& buffer : script_.buffers) {
      if (buffer.address_of) throw Unsupported("an OpenCL buffer has no address on the host");
      contents_.push_back(buffer.bytes);
    }
    for (const amber::Sampler& sampler : script_.samplers) {
      samplers_.push_back(create_sampler(device_, sampler));
    }
    for (const Pipeline& pipeline : script_.pipelines) {
      line_ = pipeline.line;
      check_arguments(script_, pipeline, kernels_.emplace_back(programs_.kernel_of(pipeline)));
    }
  }

  void dispatch(const amber::Run& run) override {
    const Pipeline& pipeline = script_.pipelines[run.pipeline];
    const Kernel& kernel = kernels_[run.pipeline];
    const Range range = range_of(pipeline.call, kernel, run);
    if (const std::string problem = why_refused(range, kernel); !problem.empty()) {
      throw InputError({script_.path, line_}, problem);
    }
    if (std::ranges::count(range.global, 0) != 0) return;
    Resources resources;
    for (cl_uint i = 0; i < kernel.parameters.size(); ++i) {
      set_argument(kernel, i, *pipeline.call.find(kernel.parameters[i].name, i), resources);
    }
    const Owned<cl_event> event = enqueue(kernel, range);
    device_.wait_for(event.get(), std::max(options_.timeout,
                                           std::chrono::milliseconds(script_.fence_timeout_ms)));
    for (const auto& [key, resource] : resources) resource.read_back(device_);
    const auto time = [&](cl_profiling_info point) {
      return query<cl_ulong>(GENVK_CL(clGetEventProfilingInfo), event.get(), point);
    };
    if (!run.is_timed) return;
    note_time(run, static_cast<double>(time(CL_PROFILING_COMMAND_END) -
                                       time(CL_PROFILING_COMMAND_START)));
  }

  void dispatch_unordered(const amber::Repeat& /*repeat*/) override {
    throw InputError({script_.path, line_}, "UNORDERED is for Vulkan's shaders");
  }

  std::span<uint8_t> contents(size_t buffer) override { return contents_[buffer]; }

  Owned<cl_event> enqueue(const Kernel& kernel, const Range& range) const {
    // What the kernel prints must follow what this program has printed.
    std::fflush(stdout);
    cl_event event = nullptr;
    const cl_int code = GENVK_CL(clEnqueueNDRangeKernel)(
        device_.queue(), kernel.handle.get(), range.dimensions, range.offset.data(),
        range.global.data(), range.local[0] != 0 ? range.local.data() : nullptr, 0, nullptr,
        &event);
    if (code == CL_INVALID_WORK_GROUP_SIZE || code == CL_INVALID_WORK_ITEM_SIZE) {
      const auto limit = query<size_t>(GENVK_CL(clGetKernelWorkGroupInfo), kernel.handle.get(),
                                       device_.info().handle, CL_KERNEL_WORK_GROUP_SIZE);
      throw Unsupported(fmt::format("the device lacks work-groups of {}; its limit is {} items",
                                    fmt::join(range.local, ","), limit));
    }
    check(code, "clEnqueueNDRangeKernel");
    return {event, GENVK_CL(clReleaseEvent)};
  }

  void set_argument(const Kernel& kernel, cl_uint number, const ArgumentValue& given,
                    Resources& resources) {
    const Parameter& parameter = kernel.parameters[number];
    const auto set = [&](size_t size, const void* value) {
      const cl_int code = GENVK_CL(clSetKernelArg)(kernel.handle.get(), number, size, value);
      const std::string argument = fmt::format("argument '{}'", printable(parameter.name));
      if (code != CL_INVALID_ARG_SIZE) return check(code, "clSetKernelArg for " + argument);
      throw InputError({script_.path, given.line},
                       fmt::format("{} does not take {} bytes", argument, size));
    };
    if (const auto* bytes = std::get_if<ArgumentValue::Bytes>(&given.value)) {
      return set(bytes->size(), bytes->data());
    }
    if (const auto* local = std::get_if<ArgumentValue::LocalMemory>(&given.value)) {
      return set(local->bytes, nullptr);
    }
    if (const auto* sampler = std::get_if<ArgumentValue::Sampler>(&given.value)) {
      cl_sampler handle = samplers_[sampler->index].get();
      return set(sizeof(cl_sampler), &handle);
    }
    const size_t index = std::get<ArgumentValue::Buffer>(given.value).index;
    const Kind kind = kind_taking(given, parameter, script_);
    if (kind == Kind::Value) return set(contents_[index].size(), contents_[index].data());
    const bool is_image = kind == Kind::Image;
    const auto entry = resources.try_emplace({index, is_image}, device_, script_.buffers[index],
                                             contents(index), is_image, parameter.is_read_only);
    cl_mem handle = entry.first->second.handle();
    set(sizeof(cl_mem), &handle);
  }

  const Device& device_;
  Programs& programs_;
  std::vector<std::vector<uint8_t>> contents_;
  std::vector<Owned<cl_sampler>> samplers_;
  std::vector<Kernel> kernels_;
};

}  // namespace

RunResult run_script(const Device& device, Programs& programs, const amber::Script& script,
                     const RunOptions& options) {
  // A script for Google's Amber also lists what its kernels need of Vulkan, which is passed over.
  for (const auto* names : {&script.requirements, &options.requirements}) {
    for (const std::string& name : *names) {
      if (name.starts_with("cl_") && !device.info().has_extension(name)) {
        throw Unsupported("the device lacks " + printable(name));
      }
    }
  }
  return Runner(device, programs, script, options).run();
}

}  // namespace genvk::tools::opencl
