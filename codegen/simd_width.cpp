#include "codegen/simd_width.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "gen_ir/analysis/uniformity.h"
#include "hardware/gpu.h"
#include "hardware/isa/instruction.h"

namespace genvk::codegen {

namespace {

using ir::Op;

/// What is left for values beside the thread's payload, message payloads and gaps.
constexpr uint32_t kUsableRegisters = 116;

/// By value: where it is last needed, counting instructions from 1.
std::vector<uint32_t> find_last_uses(const ir::Function& function) {
  struct Loop {
    uint32_t begin;
    std::vector<ir::Value> carried;  // Values that are needed until it ends.
  };
  std::vector<Loop> loops;
  std::vector<uint32_t> defined_at(function.value_bound());
  std::vector<uint32_t> last_use(function.value_bound());
  uint32_t position = 0;
  uint32_t join = 0;
  bool in_loop_header = false;
  for (const ir::Value value : function) {
    const Op op = function[value].op;
    defined_at[value.index] = ++position;
    const auto operands = function.operands(value);
    if (op == Op::Phi && in_loop_header) loops.back().carried.push_back(operands[1]);
    for (const ir::Value operand : operands) {
      // A phi's operand hands its register over at the join, or on entering the loop.
      last_use[operand.index] = op == Op::Phi ? join : position;
      const auto loop =
          std::ranges::upper_bound(loops, defined_at[operand.index], {}, &Loop::begin);
      if (op != Op::Phi && loop != loops.end()) loop->carried.push_back(operand);
    }
    if (op == Op::Phi) continue;
    join = position;
    in_loop_header = op == Op::Loop;
    if (op == Op::Loop) loops.push_back({position});
    if (op == Op::EndLoop) {
      for (const ir::Value carried : loops.back().carried) last_use[carried.index] = position;
      loops.pop_back();
    }
  }
  return last_use;
}

/// The registers that the live values would take at their peak, in the order of the source.
uint32_t estimate_registers(const ir::Function& function, uint32_t lanes) {
  const ir::Uniformity uniformity(function);
  const std::vector<uint32_t> last_use = find_last_uses(function);
  std::vector<uint32_t> dying(function.value_bound() + 1);
  uint32_t position = 0;
  uint32_t live = 0;
  uint32_t peak = 0;
  for (const ir::Value value : function) {
    live -= dying[++position];
    // The parts of a vector are counted where they are extracted.
    if (last_use[value.index] <= position || function[value].components > 1) continue;
    const uint32_t bytes = std::max(4U, ir::size_in_bytes(function[value].type)) *
                           (uniformity.is_uniform(value) ? 1 : lanes);
    live += bytes;
    dying[last_use[value.index]] += bytes;
    peak = std::max(peak, live);
  }
  return (peak + hw::kRegisterBytes - 1) / hw::kRegisterBytes;
}

}  // namespace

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
  // Half of a thread's scratch space is left for spills.
  uint32_t at_most = 32;
  while (at_most > at_least &&
         uint64_t{shader.scratch_bytes} * at_most > gpu.traits.max_scratch_bytes / 2)
    at_most /= 2;
  if (options.debug.simd_width != 0)
    return {std::clamp(options.debug.simd_width, at_least, at_most), "forced"};
  if (at_most == 8) return {8, "private memory would fill the scratch space at a greater width"};
  if (at_least > 8) return {at_least, "the workgroup needs too many threads at any narrower width"};
  if (invocations <= 8) return {8, "the workgroup fills no more lanes"};

  // SIMD16 fills the ALUs. SIMD32 would only halve the registers that each lane has.
  const uint32_t registers = estimate_registers(shader.function, 16);
  if (registers > kUsableRegisters)
    return {8, fmt::format("SIMD16 would need about {} registers", registers)};
  return {16, fmt::format("about {} registers are enough", registers)};
}

}  // namespace genvk::codegen
