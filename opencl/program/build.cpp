// Compiles and links programs. A build is a compilation and then a link of that one object. All of
// it runs on the caller's thread, so a callback is called before its entry point returns.
#include <fmt/format.h>

#include "opencl/program/executable.h"
#include "opencl/program/program.h"
#include "support/errors.h"
#include "toolchain/toolchain.h"

namespace genvk::opencl {
namespace {

using Notify = void(CL_CALLBACK*)(cl_program, void*);
using Build = Program::Build;
using toolchain::BuildOptions;

constexpr std::string_view kRelaxedMath = "-cl-fast-relaxed-math";

/// What differs between the three entry points.
struct Step {
  BuildOptions (*parse)(std::span<const std::string>);
  cl_int bad_options;
  cl_int failure;
};
constexpr Step kBuild{toolchain::parse_compile_options, CL_INVALID_BUILD_OPTIONS,
                      CL_BUILD_PROGRAM_FAILURE};
constexpr Step kCompile{toolchain::parse_compile_options, CL_INVALID_COMPILER_OPTIONS,
                        CL_COMPILE_PROGRAM_FAILURE};
constexpr Step kLink{toolchain::parse_link_options, CL_INVALID_LINKER_OPTIONS,
                     CL_LINK_PROGRAM_FAILURE};

/// Thrown once the log says what is wrong.
struct Failed {};

Code compile(const Program& program, const BuildOptions& options,
             std::span<const toolchain::SourceFile> headers, std::string& log) {
  Code code = program.specialized_input();
  if (program.origin() != Program::Origin::Binary) code.relaxed_math = options.has(kRelaxedMath);
  if (program.origin() != Program::Origin::Source) return code;
  toolchain::Result result = toolchain::compile({"program.cl", program.source()}, options,
                                                program.context()->device().target, headers);
  log = std::move(result.log);
  if (!result) throw Failed();
  code.type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
  code.spirv = std::move(result.spirv);
  return code;
}

Code link(std::span<const Code> inputs, bool as_library) {
  Code linked{.relaxed_math = std::ranges::all_of(inputs, &Code::relaxed_math)};
  std::vector<std::span<const uint32_t>> modules;
  for (const Code& input : inputs) modules.emplace_back(input.spirv);
  linked.type = as_library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  linked.spirv = spirv::link_modules(
      modules, as_library ? spirv::LinkResult::Library : spirv::LinkResult::Executable);
  return linked;
}

/// Makes the result of `make(options, log)` the program's build, and returns the error code.
template <typename Make>
cl_int run(Program& program, const Step& step, const char* options, Make make) {
  const auto build =
      std::make_shared<Build>(Build{CL_BUILD_ERROR, options != nullptr ? options : ""});
  program.begin_build();
  cl_int error = step.failure;
  try {
    Code code = make(step.parse(toolchain::split_options(build->options)), build->log);
    if (code.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
      build->executable = std::make_shared<Executable>(program.context(), code);
    build->code = std::move(code);
    build->status = CL_BUILD_SUCCESS;
    error = CL_SUCCESS;
  } catch (const std::bad_alloc&) {
    error = CL_OUT_OF_HOST_MEMORY;
  } catch (const std::exception& fault) {
    // The toolchain keeps its own InputErrors, so one that arrives here is about an option.
    if (dynamic_cast<const InputError*>(&fault) != nullptr) error = step.bad_options;
    build->log += fmt::format("error: {}\n", fault.what());
  } catch (const Failed&) {
    error = step.failure;
  }
  program.end_build(build);
  return error;
}

void check_request(cl_uint count, const cl_device_id* devices, Notify notify, const void* data) {
  check_devices(count, devices);
  require(notify != nullptr || data == nullptr, CL_INVALID_VALUE);
}

}  // namespace

cl_int api::BuildProgram(cl_program handle, cl_uint count, const cl_device_id* devices,
                         const char* text, Notify notify, void* data) {
  const auto program = from_handle<Program>(handle);
  check_request(count, devices, notify, data);
  require(program->origin() != Program::Origin::Linker, CL_INVALID_OPERATION);
  const cl_int error =
      run(*program, kBuild, text, [&](const BuildOptions& options, std::string& log) {
        Code code = compile(*program, options, {}, log);
        return code.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE ? code : link({&code, 1}, false);
      });
  if (notify != nullptr) notify(handle, data);
  return error;
}

cl_int api::CompileProgram(cl_program handle, cl_uint count, const cl_device_id* devices,
                           const char* text, cl_uint header_count,
                           const cl_program* header_programs, const char** header_names,
                           Notify notify, void* data) {
  const auto program = from_handle<Program>(handle);
  check_request(count, devices, notify, data);
  require((header_count == 0) == (header_programs == nullptr) &&
              (header_count == 0) == (header_names == nullptr),
          CL_INVALID_VALUE);
  require(program->origin() == Program::Origin::Source || program->origin() == Program::Origin::Il,
          CL_INVALID_OPERATION);
  std::vector<toolchain::SourceFile> headers;
  for (cl_uint i = 0; i < header_count; ++i) {
    require(header_names[i] != nullptr, CL_INVALID_VALUE);
    headers.push_back({header_names[i], from_handle<Program>(header_programs[i])->source()});
  }
  const cl_int error =
      run(*program, kCompile, text, [&](const BuildOptions& options, std::string& log) {
        return compile(*program, options, headers, log);
      });
  if (notify != nullptr) notify(handle, data);
  return error;
}

/// A link that fails still returns its program, which holds the log.
cl_program api::LinkProgram(cl_context handle, cl_uint count, const cl_device_id* devices,
                            const char* text, cl_uint input_count, const cl_program* input_programs,
                            Notify notify, void* data, cl_int* error) {
  const auto context = from_handle<Context>(handle);
  check_request(count, devices, notify, data);
  require(input_count != 0 && input_programs != nullptr, CL_INVALID_VALUE);
  const auto program = std::make_shared<Program>(context, Program::Origin::Linker, "");
  std::vector<Code> inputs;
  for (cl_program input : std::span(input_programs, input_count)) {
    const Code& code = inputs.emplace_back(program->sibling<Program>(input)->build()->code);
    require(code.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                code.type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_INVALID_OPERATION);
  }
  const cl_int result = run(*program, kLink, text, [&](const BuildOptions& options, std::string&) {
    return link(inputs, options.has("-create-library"));
  });
  require(result == CL_SUCCESS || result == kLink.failure, result);
  if (error != nullptr) *error = result;
  publish(program);
  if (notify != nullptr) notify(program.get(), data);
  return program.get();
}

}  // namespace genvk::opencl
