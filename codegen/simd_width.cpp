// Most widths are settled by a rule: the subgroup size, or the threads that a workgroup may have.
// Where several are allowed, the Gen IR's register pressure says which have a chance, and the
// estimate of cycles (schedule/estimate.h) decides among those. compile.cpp runs the attempts.
#include "codegen/simd_width.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "codegen/schedule/estimate.h"
#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/op_info.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

namespace {

/// The pressure of the Gen IR, in registers, up to which a width has a chance. It is above what
/// fits, since the back end lowers the pressure, and a few spills can cost less than half the
/// lanes.
constexpr uint32_t kMaxPressureAtSimd16 = ir::RegisterDemand::kUsableRegisters * 3 / 2;
constexpr uint32_t kMaxPressureAtSimd32 = ir::RegisterDemand::kUsableRegisters;
/// The predicted shares of the cycles below which another width is tried. The prediction for fewer
/// lanes is pessimistic, since it cannot see the values that become uniform.
constexpr float kWiderShare = 0.92F;
constexpr float kNarrowerShare = 1.2F;

/// SIMD16 fills the ALUs, so it comes first unless it would spill heavily.
WidthChoice choose_by_pressure(const ir::Shader& shader, uint32_t min_width, uint32_t max_width) {
  const uint32_t registers = ir::RegisterDemand(shader.function, 16).peak_registers();
  if (registers > kMaxPressureAtSimd16 && min_width == 8)
    return {8, fmt::format("SIMD16 would need about {} registers", registers)};
  return {16, fmt::format("it needs about {} registers, and no other width is faster", registers),
          min_width == 8,
          max_width == 32 && shader.interface.invocations() > 16 &&
              2 * registers <= kMaxPressureAtSimd32};
}

float cycles_at(uint32_t lanes, const Program& program, const ir::Shader& shader,
                const hw::Gpu& gpu) {
  return estimate_dispatch(
      estimate_thread(program, lanes),
      {static_cast<uint32_t>(shader.interface.invocations()), shader.interface.shared_bytes}, gpu);
}

}  // namespace

SubgroupUse find_subgroup_use(const ir::Shader& shader) {
  using ir::Op;
  SubgroupUse use{.is_observable = shader.has_subgroup_scope};
  for (const ir::Value value : shader.function) {
    const Op op = shader.function.op(value);
    use.is_observable |= op == Op::SubgroupId || op == Op::LaneId || op == Op::SubgroupSize ||
                         op == Op::NumSubgroups ||
                         (ir::has(op, ir::kConvergent) && op != Op::ControlBarrier);
    use.reads_size |= op == Op::SubgroupSize;
  }
  return use;
}

uint32_t promised_subgroup_size(const ir::Shader& shader, SubgroupUse use, const Options& options) {
  if (!use.is_observable) return 0;
  if (options.required_subgroup_size != 0) return options.required_subgroup_size;
  if (options.allow_varying_subgroup_size || options.debug.simd_width != 0) return 0;
  // SPIR-V 1.6 lets the size vary too. But a shader that never reads SubgroupSize may have been
  // specialized for the reported size, and only that size is sure to make subgroups full.
  const bool adapts =
      shader.subgroup_size_may_vary && use.reads_size && !options.require_full_subgroups;
  return adapts ? 0 : abi::kReportedSubgroupSize;
}

WidthChoice choose_simd_width(const ir::Shader& shader, const hw::Gpu& gpu, const Options& options,
                              uint32_t subgroup_size) {
  const auto [x, y, z] = shader.interface.local_size;
  const uint64_t invocations = uint64_t{x} * y * z;
  const uint32_t threads = gpu.max_workgroup_threads();
  const uint64_t narrowest =
      std::max<uint64_t>(8, std::bit_ceil((invocations + threads - 1) / threads));
  if (narrowest > (subgroup_size != 0 ? subgroup_size : 32)) {
    throw ir::CompileError(fmt::format(
        "a workgroup of {} invocations needs more than the {} threads that this GPU gives one",
        invocations, threads));
  }

  if (subgroup_size != 0) {
    if (options.required_subgroup_size != 0)
      return {subgroup_size, "the pipeline requires this subgroup size"};
    if (invocations > subgroup_size / 2)
      return {subgroup_size, "the shader can observe the default subgroup size"};
    // A narrower thread holds the whole workgroup, and the other lanes would never be active.
    return {std::max<uint32_t>(8, std::bit_ceil(invocations)), "the workgroup is one subgroup"};
  }
  const auto min_width = static_cast<uint32_t>(narrowest);
  uint32_t max_width = 32;
  while (max_width > min_width &&
         uint64_t{shader.scratch_bytes} * max_width > kMaxThreadPrivateBytes)
    max_width /= 2;
  if (options.debug.simd_width != 0)
    return {std::clamp(options.debug.simd_width, min_width, max_width), "forced"};
  if (max_width == 8) return {8, "private memory would fill the scratch space at a greater width"};
  if (min_width == max_width)
    return {min_width, "the workgroup needs too many threads at any narrower width"};
  if (invocations <= 8) return {8, "the workgroup fills no more lanes"};
  return choose_by_pressure(shader, min_width, max_width);
}

float estimate_cycles(const Program& program, const ir::Shader& shader, const hw::Gpu& gpu) {
  return cycles_at(program.simd_width, program, shader, gpu);
}

/// The estimate takes the addresses of neighbouring lanes to be neighbours. Often they are equal,
/// and then more lanes cost the data port nothing. So fewer lanes must win by a margin.
float winning_share(uint32_t lanes, uint32_t first_lanes) { return lanes < first_lanes ? 0.9F : 1; }

bool is_worth_trying(uint32_t lanes, const Program& program, const ir::Shader& shader,
                     const hw::Gpu& gpu) {
  return cycles_at(lanes, program, shader, gpu) <
         (lanes > program.simd_width ? kWiderShare : kNarrowerShare) *
             estimate_cycles(program, shader, gpu);
}

}  // namespace genvk::codegen
