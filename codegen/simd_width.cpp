#include "codegen/simd_width.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/op_info.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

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
  if (min_width > 8)
    return {min_width, "the workgroup needs too many threads at any narrower width"};
  if (invocations <= 8) return {8, "the workgroup fills no more lanes"};

  // SIMD16 fills the ALUs. SIMD32 would only halve the registers that each lane has.
  const uint32_t registers = ir::RegisterDemand(shader.function, 16).peak_registers();
  if (registers > ir::RegisterDemand::kUsableRegisters)
    return {8, fmt::format("SIMD16 would need about {} registers", registers)};
  return {16, fmt::format("about {} registers are enough", registers)};
}

}  // namespace genvk::codegen
