#include "codegen/compile.h"

#include <fmt/format.h>

#include <span>
#include <stdexcept>

#include "codegen/far_branches.h"
#include "codegen/image_gradients.h"
#include "codegen/image_reads.h"
#include "codegen/image_swizzles.h"
#include "codegen/listing.h"
#include "codegen/machine/text.h"
#include "codegen/passes.h"
#include "codegen/sampler_borders.h"
#include "codegen/select/select.h"
#include "codegen/simd_width.h"
#include "gen_ir/analysis/work.h"
#include "gen_ir/lowering/barriers.h"
#include "gen_ir/lowering/driver_buffers.h"
#include "gen_ir/lowering/float_atomics.h"
#include "gen_ir/passes.h"
#include "hardware/commands/memory_setup.h"
#include "hardware/isa/disassemble.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/rules.h"

namespace genvk::codegen {

namespace {

constexpr uint64_t kMostScratchBytes = 2 * kMostPrivateBytes;

/// All that one compilation works on.
struct Compilation {
  ir::Shader shader;
  const hw::Gpu& gpu;
  const Options& options;
  ir::Target target;
  /// Empty until selection.
  Program program;
  Kernel kernel;
  /// Whether some branch has been found to be out of reach.
  bool has_far_branches = false;
};

void lower_images(Compilation& c) {
  lower_shadow_gradients(c.shader, c.gpu.traits);
  lower_image_swizzles(c.shader, c.gpu.traits);
  lower_sampler_borders(c.shader, c.gpu.traits);
  lower_image_reads(c.shader, c.gpu.traits);
}

void lower_addresses(Compilation& c) {
  if (!c.gpu.traits.softpin) ir::lower_indexed_addresses(c.shader, !c.gpu.traits.a64_messages);
}

/// Spills can go on past the largest scratch space, but private memory is indexed at run time and
/// cannot. So it stays there only if it leaves half to them, and a small space is theirs alone.
void lower_private_memory(Compilation& c) {
  const uint64_t bytes = uint64_t{c.shader.scratch_bytes} * c.target.simd_width;
  if (bytes > kMostPrivateBytes || c.gpu.traits.max_scratch_bytes < kMostScratchBytes) {
    ir::lower_private_memory(c.shader, c.target.simd_width);
  }
}

void balance_barriers(Compilation& c) {
  ir::balance_barriers(c.shader, c.target.simd_width, hw::cmd::kMaxSharedBytes);
}

/// Without cross-thread constants, the CURBE holds a copy of the pushed words for each thread,
/// beside its local indices.
void limit_pushed_words(Compilation& c) {
  if (c.gpu.traits.cross_thread_constants) return;
  const uint32_t width = c.target.simd_width;
  const uint32_t threads = (c.shader.interface.invocations() + width - 1) / width;
  const uint32_t registers =
      c.gpu.curbe_registers / threads - registers_for(width * sizeof(uint16_t));
  c.target.max_pushed_words = std::min(c.target.max_pushed_words, registers * kRegisterBytes / 4);
}

/// Binds a shader that can observe its subgroups to the size that it was promised.
void settle_subgroup_size(Compilation& c) {
  if (!find_subgroup_use(c.shader).is_observable) return;
  // Specialization often leaves the subgroup operations of a shader dead.
  ir::remove_dead_code(c.shader, c.target);
  const SubgroupUse use = find_subgroup_use(c.shader);
  c.target.subgroup_size = promised_subgroup_size(c.shader, use, c.options);
  // The size is a constant from here on, which may give a loop its count.
  if (c.target.subgroup_size != 0 && use.reads_size) ir::simplify(c.shader, c.target);
}

void choose_width(Compilation& c) {
  WidthChoice choice = choose_simd_width(c.shader, c.gpu, c.options, c.target.subgroup_size);
  c.kernel.simd_width = c.target.simd_width = choice.lanes;
  c.kernel.simd_width_reason = std::move(choice.reason);
  if (c.target.subgroup_size == 0) c.target.subgroup_size = choice.lanes;
  limit_pushed_words(c);
}

void estimate_work(Compilation& c) { c.kernel.work = ir::estimate_work(c.shader); }

void select(Compilation& c) {
  if (c.options.debug.check) ir::verify_lowered(c.shader);
  if (c.options.keep_text) c.kernel.ir_text = ir::to_text(c.shader);
  c.program = select_instructions(c.shader, c.gpu.traits, c.target.simd_width);
  if (c.has_far_branches) reserve_lane_states(c.program);
}

void allocate(Compilation& c) {
  c.program.scratch_page_stride = c.gpu.scratch_slots * c.gpu.traits.max_scratch_bytes;
  c.kernel.statistics.registers =
      allocate_registers(c.program, c.gpu.traits, c.options.debug.force_spills);
  if (c.options.debug.check) check_allocation(c.program);
}

template <void (*pass)(ir::Shader&, const ir::Target&)>
void on_ir(Compilation& c) {
  pass(c.shader, c.target);
}

template <auto pass>
void on_program(Compilation& c) {
  if constexpr (std::is_invocable_v<decltype(pass), Program&>) {
    pass(c.program);
  } else {
    pass(c.program, c.gpu.traits);
  }
}

struct Pass {
  std::string_view name;
  void (*run)(Compilation&);
  /// It only improves the code, so it can be skipped.
  bool optional = false;
};

// clang-format off
constexpr auto kPasses = std::to_array<Pass>({
    {"lower_image_reads",         lower_images},
    {"promote_variables",         on_ir<ir::promote_variables>},
    {"find_unwritten_buffers",    on_ir<ir::find_unwritten_buffers>, true},
    {"simplify",                  on_ir<ir::simplify>},
    {"simplify_control_flow",     on_ir<ir::simplify_control_flow>, true},
    {"settle_subgroup_size",      settle_subgroup_size},
    {"unroll_loops",              on_ir<ir::unroll_loops>, true},
    {"merge_branches",            on_ir<ir::merge_branches>, true},
    {"lower_variables",           on_ir<ir::lower_variables>},
    {"lower_indexed_addresses",   lower_addresses},
    {"lower_resources",           on_ir<ir::lower_resources>},
    {"lower_operations",          on_ir<ir::lower_operations>},
    {"rotate_loops",              on_ir<ir::rotate_loops>, true},
    {"remove_dead_code",          on_ir<ir::remove_dead_code>},
    {"estimate_work",             estimate_work},
    {"choose_width",              choose_width},
    {"lower_float_atomics",       on_ir<ir::lower_float_atomics>},
    {"lower_built_ins",           on_ir<ir::lower_built_ins>},
    {"lower_arguments",           on_ir<ir::lower_arguments>},
    {"simplify",                  on_ir<ir::simplify>},
    {"simplify_control_flow",     on_ir<ir::simplify_control_flow>, true},
    {"unroll_loops",              on_ir<ir::unroll_loops>, true},
    {"remove_barriers",           on_ir<ir::remove_barriers>, true},
    {"combine_accesses",          on_ir<ir::combine_accesses>, true},
    {"share_addresses",           on_ir<ir::share_addresses>, true},
    {"remove_dead_code",          on_ir<ir::remove_dead_code>},
    {"reassociate",               on_ir<ir::reassociate>, true},
    {"hoist_invariants",          on_ir<ir::hoist_invariants>, true},
    {"reduce_strength",           on_ir<ir::reduce_strength>, true},
    {"fuse_operations",           on_ir<ir::fuse_operations>, true},
    {"remove_dead_code",          on_ir<ir::remove_dead_code>},
    {"balance_barriers",          balance_barriers},
    {"lower_private_memory",      lower_private_memory},
    {"lower_varying_descriptors", on_ir<ir::lower_varying_descriptors>},
    {"close_loops",               on_ir<ir::close_loops>},
    {"select",                    select},
    {"optimize_selection",        on_program<optimize_selection>, true},
    {"legalize",                  on_program<legalize>},
    {"coalesce_phis",             on_program<coalesce_phis>, true},
    {"align_half_vectors",        on_program<align_half_vectors>},
    {"predicate_branches",        on_program<predicate_branches>, true},
    {"sink_to_readers",           on_program<sink_to_readers>, true},
    {"assign_flags",              on_program<assign_flags>},
    {"schedule",                  on_program<schedule>, true},
    {"coalesce_payloads",         on_program<coalesce_payloads>, true},
    {"allocate_registers",        allocate},
});
// clang-format on

void run_pass(const Pass& pass, Compilation& c) {
  const DebugOptions& debug = c.options.debug;
  if (pass.optional && std::ranges::count(debug.skipped_passes, pass.name) != 0) return;
  pass.run(c);
  const bool selected = !c.program.instructions.empty();
  if (c.options.dump)
    c.options.dump(pass.name, selected ? to_text(c.program) : ir::to_text(c.shader));
  if (debug.check && !selected) ir::verify(c.shader);
}

void check_rules(const MachineCode& code, const hw::Traits& traits) {
  for (hw::Instruction inst : code.instructions) {
    inst.jip = inst.uip = 0;  // Compaction has yet to shorten them.
    if (const auto violation = hw::check(inst, traits)) {
      throw std::logic_error(fmt::format("`{}` breaks the rule {}: {}",
                                         hw::disassemble(inst, traits), violation->rule,
                                         violation->explanation));
    }
  }
}

/// Emits the program and encodes it into the kernel. Only then are its distances known, so if a
/// branch is out of reach, the passes from selection on run again and leave room to mend that.
MachineCode emit_and_assemble(Compilation& c) {
  const hw::Traits& traits = c.gpu.traits;
  MachineCode code = emit(c.program, traits);
  try {
    c.kernel.code = hw::assemble(code.instructions, traits);
  } catch (const std::length_error&) {
    c.has_far_branches = true;
    const auto selection = std::ranges::find(kPasses, "select", &Pass::name);
    for (const Pass& pass : std::span(selection, kPasses.end())) run_pass(pass, c);
    code = split_far_constructs(emit(c.program, traits), c.program, hw::branch_reach(traits));
    c.kernel.code = hw::assemble(code.instructions, traits);
  }
  return code;
}

/// Describes the finished code to the driver.
void summarize(const MachineCode& code, Compilation& c) {
  Statistics& statistics = c.kernel.statistics;
  statistics.instructions = code.instructions.size();
  statistics.spills = c.program.spills;
  statistics.fills = c.program.fills;
  for (const hw::Instruction& inst : code.instructions) {
    statistics.sends += inst.has(hw::kSend);
    statistics.loops += inst.opcode == Opcode::While;
    c.kernel.uses_barrier |= inst.opcode == Opcode::Wait;
  }
  c.kernel.constants = c.program.constants;
  const uint64_t scratch =
      c.program.spill_bytes + uint64_t{c.shader.scratch_bytes} * c.target.simd_width;
  if (scratch > kMostScratchBytes) {
    throw ir::CompileError(
        fmt::format("the shader needs {} bytes of scratch space a thread, past the limit of {}",
                    scratch, kMostScratchBytes));
  }
  c.kernel.scratch_bytes = scratch;
  c.kernel.interface = std::move(c.shader.interface);
}

}  // namespace

Kernel compile(ir::Shader shader, const hw::Gpu& gpu, const Options& options) {
  const ir::Target target{.dispatch_base = options.dispatch_base,
                          .robust_access = options.robust_access,
                          .unaligned_loads = true,
                          .native_int64 = gpu.traits.native_int64,
                          .native_half = gpu.traits.half_floats};
  Compilation c{std::move(shader), gpu, options, target};
  for (const Pass& pass : kPasses) run_pass(pass, c);

  const MachineCode code = emit_and_assemble(c);
  if (options.debug.check) check_rules(code, gpu.traits);
  summarize(code, c);
  if (options.keep_text)
    c.kernel.assembly = annotated_listing(c.kernel.code, code, c.program, gpu.traits);
  return std::move(c.kernel);
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) {
    if (std::ranges::count(names, pass.name) == 0) names.push_back(pass.name);
  }
  return names;
}

}  // namespace genvk::codegen
