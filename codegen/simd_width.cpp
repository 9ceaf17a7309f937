#include "codegen/simd_width.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "gen_ir/analysis/register_demand.h"
#include "hardware/gpu.h"

namespace genvk::codegen {

bool subgroup_size_follows_width(const ir::Shader& shader, const Options& options) {
  return options.required_subgroup_size != 0 || options.allow_varying_subgroup_size ||
         shader.subgroup_size_may_vary;
}

WidthChoice choose_simd_width(const ir::Shader& shader, const hw::Gpu& gpu,
                              const Options& options) {
  const auto [x, y, z] = shader.interface.local_size;
  const uint64_t invocations = uint64_t{x} * y * z;
  const uint32_t threads = gpu.max_workgroup_threads();
  const uint64_t narrowest =
      std::max<uint64_t>(8, std::bit_ceil((invocations + threads - 1) / threads));
  const uint32_t required = options.required_subgroup_size;
  if (narrowest > (required != 0 ? required : 32)) {
    throw ir::CompileError(fmt::format(
        "a workgroup of {} invocations needs more than the {} threads that this GPU gives one",
        invocations, threads));
  }

  if (required != 0) return {required, "the pipeline requires this subgroup size"};
  if (options.require_full_subgroups && !subgroup_size_follows_width(shader, options)) {
    return {kReportedSubgroupSize, "the pipeline requires full subgroups of the default size"};
  }
  const auto at_least = static_cast<uint32_t>(narrowest);
  // Half of the largest scratch space. Where there is less, private memory lies in a buffer.
  constexpr uint64_t kMostPrivateBytes = 1 << 20;
  uint32_t at_most = 32;
  while (at_most > at_least && uint64_t{shader.scratch_bytes} * at_most > kMostPrivateBytes)
    at_most /= 2;
  if (options.debug.simd_width != 0)
    return {std::clamp(options.debug.simd_width, at_least, at_most), "forced"};
  if (at_most == 8) return {8, "private memory would fill the scratch space at a greater width"};
  if (at_least > 8) return {at_least, "the workgroup needs too many threads at any narrower width"};
  if (invocations <= 8) return {8, "the workgroup fills no more lanes"};

  // SIMD16 fills the ALUs. SIMD32 would only halve the registers that each lane has.
  const uint32_t registers = ir::RegisterDemand(shader.function, 16).peak_registers();
  if (registers > ir::RegisterDemand::kUsableRegisters)
    return {8, fmt::format("SIMD16 would need about {} registers", registers)};
  return {16, fmt::format("about {} registers are enough", registers)};
}

}  // namespace genvk::codegen
