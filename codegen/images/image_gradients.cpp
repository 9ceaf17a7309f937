// Computes a level of detail from gradients, by Vulkan's "Scale Factor Operation": log2 of the
// length, in texels, of the longer gradient. For example, in an image 256 texels wide, du/dx = 1/64
// is 4 texels, which gives level 2. Halving the logarithm of the squared length saves the square
// root.

#include "codegen/images/image_gradients.h"

#include <vector>

#include "hardware/isa/messages.h"

namespace genvk::codegen {

using ir::Op;
using ir::Type;
using ir::Value;

Texel query_size(ir::Builder& b, Value sample) {
  ir::Instruction query = b.function()[sample];
  query.immediate = ir::SampleMode{.kind = ir::SampleKind::Size}.immediate();
  return channels_of(b, b.emit(query, std::array{b.function().operand(sample, 0), b.u32(0)}));
}

Value level_of_gradients(ir::Builder& b, Value sample) {
  const ir::Function& function = b.function();
  const auto mode = sample_mode(function, sample);
  // The operands are two descriptors, the coordinates, both gradients, and any depth reference.
  const uint32_t first = 2 + mode.coordinates;
  const uint32_t axes = (function.operands(sample).size() - first - mode.compares) / 2;
  const Texel sizes = query_size(b, sample);
  const auto squared_length = [&](uint32_t gradient) {
    Value sum = b.real(Type::B32, 0);
    for (uint32_t axis = 0; axis < axes; ++axis) {
      const Value size = b.emit(Op::UToF, Type::B32, {sizes[axis]});
      const Value texels = b(Op::FMul, function.operand(sample, gradient + axis), size);
      sum = b(Op::FFma, texels, texels, sum);
    }
    return sum;
  };
  const Value by_x = squared_length(first);
  const Value longest = b(Op::FMax, by_x, squared_length(first + axes));
  return b(Op::FMul, b(Op::FLog2, longest), b.real(Type::B32, 0.5));
}

void lower_shadow_gradients(ir::Shader& shader, const hw::Traits& traits) {
  if (hw::is_supported(
          {.kind = hw::MessageKind::Sample, .sampler_op = hw::SamplerOp::SampleDerivativesCompare},
          traits)) {
    return;
  }
  ir::Function& function = shader.function;
  ir::Builder b(function);
  for (const Value sample : function) {
    if (function.op(sample) != Op::Sample) continue;
    auto mode = sample_mode(function, sample);
    if (mode.kind != ir::SampleKind::Gradients || !mode.compares) continue;
    b.stand_in_for(sample);
    const Value level = level_of_gradients(b, sample);
    const std::span<const Value> given = function.operands(sample);
    std::vector<Value> operands(given.begin(), given.begin() + 2 + mode.coordinates);
    operands.insert(operands.end(), {level, given.back()});
    mode.kind = ir::SampleKind::Level;
    function[sample].immediate = mode.immediate();
    function.set_operands(sample, operands);
  }
}

}  // namespace genvk::codegen
