// The steps of a kernel's translation, in order: parse the module, choose the kernel, find what it
// uses, translate the declarations, read its signature, find the copies that it can do without,
// define its arguments, and inline its function. describe_module() stops after the signature.

#include "spirv_frontend/kernels.h"

#include <algorithm>

#include "spirv_frontend/inliner.h"
#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/memory/written_pointers.h"

namespace genvk::spirv {
namespace {

/// Describing a module takes a pass over it for each kernel, so the product has a limit.
constexpr uint32_t kMaxKernelsTimesInstructions = 1 << 27;
/// Shader's mask of all three sizes of float.
constexpr uint8_t kAllFloats = 2 | 4 | 8;

/// Checks what holds for the whole module, and returns the type of its pointers.
ir::Type check_module(const Module& module) {
  require(module.is_kernel_module(),
          "the module is not OpenCL's: it does not have the OpenCL memory model");
  check_capabilities(module);
  for (const EntryPoint& entry : module.entry_points()) {
    if (entry.model != spv::ExecutionModel::Kernel) fail("\"{}\" is not a kernel", entry.name);
  }
  require_within(module.entry_points().size(), limit::kKernels, "kernels");
  if (module.addressing_model() == spv::AddressingModel::Physical32) return ir::Type::B32;
  require(module.addressing_model() == spv::AddressingModel::Physical64,
          "the addressing model must be Physical32 or Physical64");
  return ir::Type::B64;
}

const EntryPoint& find_kernel(const Module& module, std::string_view name) {
  const std::span<const EntryPoint> kernels = module.entry_points();
  require(!kernels.empty(), "the module has no kernel");
  if (name.empty() && kernels.size() == 1) return kernels[0];
  const auto found = std::ranges::find(kernels, name, &EntryPoint::name);
  if (found != kernels.end()) return *found;

  std::string names;
  for (const EntryPoint& kernel : kernels) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", kernel.name);
  }
  if (name.empty()) fail("the module has several kernels; choose one of {}", names);
  fail("the module has no kernel \"{}\", only {}", name, names);
}

class KernelTranslation {
 public:
  KernelTranslation(const Module& module, const EntryPoint& entry, ir::Type pointer_type,
                    const KernelOptions& options)
      : entry_(entry),
        uses_(module, entry),
        options_{.specializations = options.specializations},
        state_{options, pointer_type},
        context_(module, uses_, options_, shader_, nullptr) {
    context_.kernel = &state_;
  }

  abi::KernelSignature describe() {
    return naming_instruction([&] {
      translate_kernel_declarations(context_);
      return signature_of(context_, entry_);
    });
  }

  TranslatedKernel translate() {
    const KernelOptions& options = state_.options;
    const abi::KernelSignature signature = describe();
    shader_.name = signature.name;
    shader_.has_distinct_bindings = options.has_distinct_buffers;
    shader_.subgroup_size_may_vary = true;
    shader_.preserve_signed_zero_inf_nan = options.relaxed_math ? 0 : kAllFloats;
    settle_local_size(signature);
    naming_instruction([&] {
      find_written_pointers(context_);
      const std::vector<Id> arguments = define_arguments(context_, entry_, signature);
      context_.instruction = &context_.module.definition(entry_.function);
      inline_function(context_, entry_.function, arguments);
      context_.finish();
    });
    std::vector<uint8_t> strings;
    if (state_.calls_printf) strings = shader_.interface.constant_data;
    return {std::move(shader_), std::move(strings)};
  }

 private:
  /// Runs `step`, and puts the current instruction in front of its error message.
  template <typename Step>
  std::invoke_result_t<Step> naming_instruction(const Step& step) {
    try {
      return step();
    } catch (const ir::CompileError& error) {
      if (context_.instruction == nullptr) throw;
      fail("{}: {}", context_.instruction->describe(), error.what());
    }
  }

  void settle_local_size(const abi::KernelSignature& signature) {
    constexpr std::array<uint32_t, 3> kNone{};
    const std::array<uint32_t, 3>& given = state_.options.local_size;
    const std::array<uint32_t, 3>& required = signature.required_local_size;
    require(given == kNone || required == kNone || given == required,
            "the work-group size differs from the kernel's reqd_work_group_size");
    shader_.interface.local_size = given == kNone ? required : given;
    uint64_t items = 1;
    for (const uint32_t size : shader_.interface.local_size) {
      require(size != 0, "the work-group size is missing or 0");
      require_within(items *= size, limit::kInvocations, "work-items in a work-group");
    }
  }

  const EntryPoint& entry_;
  StaticUses uses_;
  Options options_;
  KernelState state_;
  ir::Shader shader_;
  Context context_;
};

std::vector<SpecializationInfo> specializations_of(const Module& module) {
  std::vector<SpecializationInfo> found;
  for (const Instruction& constant : module.declarations()) {
    const Decorations& decorations = module.decorations(constant.result);
    if (!decorations.has(spv::Decoration::SpecId)) continue;
    const bool is_number = constant.op == spv::Op::OpSpecConstant;
    found.push_back({decorations.spec_id, is_number ? module.definition(constant.type)[0] / 8 : 1});
  }
  return found;
}

}  // namespace

bool is_kernel_module(std::span<const uint32_t> words) {
  try {
    return Module(words).is_kernel_module();
  } catch (const ir::CompileError&) {
    return false;
  }
}

ModuleInfo describe_module(std::span<const uint32_t> words,
                           std::span<const Specialization> specializations) {
  const Module module(words);
  const ir::Type pointer_type = check_module(module);
  const uint64_t items =
      module.instructions().size() + module.names().size() + module.execution_modes().size();
  require_within(items * module.entry_points().size(), kMaxKernelsTimesInstructions,
                 "kernels times instructions");
  const KernelOptions options{.specializations = specializations};
  ModuleInfo info{ir::size_in_bytes(pointer_type), {}, specializations_of(module)};
  for (const EntryPoint& entry : module.entry_points()) {
    info.kernels.push_back(KernelTranslation(module, entry, pointer_type, options).describe());
  }
  return info;
}

TranslatedKernel translate_kernel(std::span<const uint32_t> words, const KernelOptions& options) {
  const Module module(words);
  const ir::Type pointer_type = check_module(module);
  return KernelTranslation(module, find_kernel(module, options.name), pointer_type, options)
      .translate();
}

}  // namespace genvk::spirv
