#include "spirv_frontend/translate.h"

#include <algorithm>

#include "spirv_frontend/aggregates.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t kVaryingSubgroupSizeVersion = 0x00010600;

void refuse_opencl_kernels(const Module& module) {
  for (const EntryPoint& entry : module.entry_points()) {
    if (entry.model != spv::ExecutionModel::Kernel) continue;
    fail(
        "entry point \"{}\" has the Kernel execution model, which Vulkan does not take; "
        "compile OpenCL C with clspv instead",
        entry.name);
  }
}

std::vector<EntryPoint> compute_entry_points(const Module& module) {
  refuse_opencl_kernels(module);
  std::vector<EntryPoint> entries;
  for (const EntryPoint& entry : module.entry_points()) {
    if (entry.model == spv::ExecutionModel::GLCompute) entries.push_back(entry);
  }
  return entries;
}

EntryPoint find_entry_point(const Module& module, std::string_view name) {
  const std::vector<EntryPoint> entries = compute_entry_points(module);
  require(!entries.empty(), "the module has no compute entry point");
  if (name.empty() && entries.size() == 1) return entries[0];
  const auto found = std::ranges::find(entries, name, &EntryPoint::name);
  if (found != entries.end()) return *found;

  std::string names;
  for (const EntryPoint& entry : entries) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", entry.name);
  }
  if (name.empty()) fail("the module has several compute entry points; choose one of {}", names);
  fail("the module has no compute entry point \"{}\", only {}", name, names);
}

/// A module's only entry point answers for all its declarations, used or not.
bool belongs_to_entry_point(const Context& context, const Instruction& declaration) {
  const bool is_forward = declaration.op == OpTypeForwardPointer;
  return context.module.entry_points().size() == 1 ||
         context.reach.contains(is_forward ? context.module.definition(declaration[0])
                                           : declaration);
}

void translate_declaration(Context& context, const Instruction& instruction) {
  context.instruction = &instruction;
  if (!belongs_to_entry_point(context, instruction)) return;
  if (instruction.op == OpVariable || instruction.op == OpExtInstImport) return;
  require(translate_type(context, instruction) || translate_constant(context, instruction),
          "it is not supported outside a function");
}

void apply_execution_mode(Context& context, const Instruction& instruction) {
  using enum spv::ExecutionMode;
  ir::Shader& shader = context.shader;
  const auto float_size = [&] { return static_cast<uint8_t>(instruction[2] / 8); };
  switch (const auto mode = static_cast<spv::ExecutionMode>(instruction[1])) {
    case LocalSize:
    case LocalSizeId:
      for (uint32_t axis = 0; axis < 3; ++axis) {
        const uint32_t word = instruction[2 + axis];
        shader.interface.local_size[axis] = mode == LocalSize ? word : context.constant(word);
      }
      return;
    case DenormPreserve: shader.preserve_denormals |= float_size(); return;
    case DenormFlushToZero: shader.flush_denormals |= float_size(); return;
    case SignedZeroInfNanPreserve: shader.preserve_signed_zero_inf_nan |= float_size(); return;
    case RoundingModeRTZ: shader.round_toward_zero |= float_size(); return;
    // These ask for what we always do.
    case RoundingModeRTE:
    case SubgroupUniformControlFlowKHR: return;
    default: fail("execution mode {} is not supported", name_of(mode));
  }
}

/// A constant decorated as WorkgroupSize overrides the execution modes.
void apply_workgroup_size_constant(Context& context) {
  const Id constant = context.reach.workgroup_size();
  if (constant == 0) return;
  context.instruction = &context.module.definition(constant);
  const Object size = context.numbers(constant, Kind::Int, 3);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    context.shader.interface.local_size[axis] = context.as_constant(size[axis]).value_or(0);
  }
}

/// Modes that name constants must wait for them. The others rule how constants are evaluated.
void apply_execution_modes(Context& context, Id function, bool naming_constants) {
  for (const Instruction& instruction : context.module.execution_modes()) {
    context.instruction = &instruction;
    if (instruction[0] == function && (instruction.op == OpExecutionModeId) == naming_constants)
      apply_execution_mode(context, instruction);
  }
}

void settle_workgroup_size(Context& context) {
  apply_workgroup_size_constant(context);

  context.instruction = nullptr;
  uint64_t invocations = 1;
  for (const uint32_t size : context.shader.interface.local_size) {
    require(size != 0, "the workgroup size is missing or 0");
    invocations *= size;
    require_within(invocations, limit::kInvocations, "invocations in a workgroup");
  }
}

void translate_call(Context& context, const Instruction& instruction) {
  const Object result = inline_function(context, instruction[0], instruction.from(1));
  require(result.type->matches(context.type(instruction.type)), "its result has the wrong type");
  context.define(instruction.result, result);
}

/// Barriers, atomics and image writes, after which shared memory and buffers may have changed.
bool translate_ordered(Context& context, const Instruction& instruction) {
  const bool is_ordered = instruction.op == OpImageWrite
                              ? translate_image(context, instruction)
                              : translate_atomic_or_barrier(context, instruction);
  if (is_ordered) context.writes.note_synchronization();
  return is_ordered;
}

}  // namespace

void translate_instruction(Context& context, const Instruction& instruction) {
  const bool is_exact =
      context.module.decorations(instruction.result).has(spv::Decoration::NoContraction);
  context.instruction = &instruction;
  context.spend(instruction.size() + 1);
  context.builder.set_line(instruction.line);
  context.builder.set_flags(is_exact ? ir::kExact : 0);
  switch (instruction.op) {
    case OpFunctionCall: return translate_call(context, instruction);
    case OpVariable: return translate_local_variable(context, instruction);
    case OpExtInst: return translate_extended(context, instruction);
    case OpAssumeTrueKHR: context.scalar(instruction[0], Kind::Bool); return;
    case OpPhi: fail("it must be at the start of its block");
    default:
      require(translate_memory_access(context, instruction) ||
                  translate_pointer(context, instruction) ||
                  translate_arithmetic(context, instruction) ||
                  translate_aggregate(context, instruction) ||
                  translate_composite(context, instruction) ||
                  translate_conversion(context, instruction) ||
                  translate_matrix(context, instruction) ||
                  translate_ordered(context, instruction) ||
                  translate_subgroup(context, instruction) || translate_image(context, instruction),
              "it is not supported in a compute shader");
  }
}

ir::Shader translate(std::span<const uint32_t> words, const Options& options) {
  const Module module(words);
  const EntryPoint entry = find_entry_point(module, options.entry_point);
  check_capabilities(module);
  const Reach reach(module, entry);

  ir::Shader shader;
  shader.name = entry.name;
  shader.has_distinct_bindings = !reach.uses(spv::Decoration::Aliased);
  shader.subgroup_size_may_vary = module.version() >= kVaryingSubgroupSizeVersion;
  Context context(module, reach, options, shader);
  shader.interface.local_size = {};
  try {
    apply_execution_modes(context, entry.function, false);
    for (const Instruction& instruction : module.declarations()) {
      translate_declaration(context, instruction);
    }
    apply_execution_modes(context, entry.function, true);
    settle_workgroup_size(context);
    survey_variables(context);
    context.instruction = &module.definition(entry.function);
    // Global variables are set up at the very start, at their first use. This placeholder keeps
    // what is inserted later at the start of the body behind them.
    context.add_placeholder();
    inline_function(context, entry.function, {});
    context.finish();
    if (context.zeroes_shared_memory && shader.interface.shared_bytes != 0) {
      zero_shared_memory(context);
    }
  } catch (const ir::CompileError& error) {
    if (context.instruction == nullptr) throw;
    fail("{}: {}", context.instruction->describe(), error.what());
  }
  return shader;
}

std::vector<std::string> list_entry_points(std::span<const uint32_t> words) {
  std::vector<std::string> names;
  for (const EntryPoint& entry : compute_entry_points(Module(words))) {
    names.emplace_back(entry.name);
  }
  return names;
}

}  // namespace genvk::spirv
