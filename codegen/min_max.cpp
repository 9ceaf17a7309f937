// FMin and FMax are a `sel` with a condition. While denormals are kept, that has two errata:
//
//  - On Gen8 it gives a NaN if either source is a signalling NaN, where the other source is due. So
//    each source first takes its minimum with a quiet NaN, which changes only a signalling one.
//  - On Ivy Bridge it may flush a denormal double. A comparison and a plain select do not.
#include "codegen/min_max.h"

#include <cstdint>
#include <limits>
#include <vector>

#include "gen_ir/core/builder.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/core/op_info.h"
#include "gen_ir/lowering/expand/subgroups.h"

namespace genvk::codegen {

using ir::Op;
using ir::Value;

namespace {

bool is_min_or_max(Op op) { return op == Op::FMin || op == Op::FMax; }

bool reduces_by_min_or_max(const ir::Instruction& inst) {
  return (inst.op == Op::Reduce || inst.op == Op::InclusiveScan || inst.op == Op::ExclusiveScan) &&
         is_min_or_max(ir::reduction_op(inst.immediate));
}

/// The minima, maxima and such reductions of certain types. `sizes` is the bitwise or of those
/// types' sizes in bytes, such as 4 | 8.
std::vector<Value> find_min_max(const ir::Function& function, unsigned sizes) {
  return ir::find_all(function, [&](Value value) {
    const ir::Instruction& inst = function[value];
    return (is_min_or_max(inst.op) || reduces_by_min_or_max(inst)) &&
           (ir::size_in_bytes(inst.type) & sizes) != 0;
  });
}

void quiet_sources(ir::Function& function, unsigned sizes) {
  ir::Builder b(function);
  for (const Value value : find_min_max(function, sizes)) {
    b.stand_in_for(value);
    const Value quiet_nan = b.real(function.type(value), std::numeric_limits<double>::quiet_NaN());
    for (uint32_t i = 0; i < function.operands(value).size(); ++i) {
      // The result of another minimum or maximum is quiet already.
      const Value source = function.operand(value, i);
      if (!is_min_or_max(function.op(source)))
        function.set_operand(value, i, b(Op::FMin, source, quiet_nan));
    }
  }
}

void compare_and_select(ir::Function& function, unsigned sizes) {
  ir::Builder b(function);
  // Selection would build a reduction from `sel`, so it becomes a loop of single operations first.
  for (const Value value : find_min_max(function, sizes)) {
    const ir::Instruction inst = function[value];
    if (!reduces_by_min_or_max(inst)) continue;
    b.stand_in_for(value);
    function.replace(value, ir::expand_reduction_to_loop(b, inst, function.operand(value, 0)));
  }
  for (const Value value : find_min_max(function, sizes)) {
    b.stand_in_for(value);
    const Value x = function.operand(value, 0);
    const Value y = function.operand(value, 1);
    const Value x_wins = b(function.op(value) == Op::FMin ? Op::FLt : Op::FGe, x, y);
    const Value y_is_nan = b(Op::FNe, y, y);
    function.replace(value, b(Op::Select, b(Op::Or, x_wins, y_is_nan), x, y));
  }
}

}  // namespace

void lower_min_max(ir::Shader& shader, const hw::Traits& traits) {
  // Doubles keep their denormals unless the shader says otherwise, and floats only if it asks
  // (float_mode in select/selector.cpp). No GPU with either erratum keeps those of halves.
  const unsigned doubles = sizeof(double) & ~unsigned{shader.flush_denormals};
  const unsigned floats = sizeof(float) & shader.preserve_denormals;
  const hw::Workarounds& errata = traits.workarounds;
  if (errata.min_max_passes_signalling_nan) quiet_sources(shader.function, doubles | floats);
  if (errata.min_max_flushes_double_denormals) compare_and_select(shader.function, doubles);
}

}  // namespace genvk::codegen
