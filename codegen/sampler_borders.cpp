#include "codegen/sampler_borders.h"

#include <algorithm>
#include <vector>

#include "codegen/border_weights.h"
#include "codegen/image_word.h"
#include "gen_ir/bindless.h"
#include "gen_ir/builder.h"
#include "gen_ir/image.h"

namespace genvk::codegen {

namespace {

using ir::Op;
using ir::Value;

/// By BorderLayout.
constexpr hw::Format kLayoutFormats[] = {hw::Format::R32G32B32A32Uint, hw::Format::B4G4R4A4Unorm,
                                         hw::Format::R8G8B8A8Uint, hw::Format::R16G16B16A16Uint,
                                         hw::Format::R32G32Uint};

bool uses_sampler(const ir::Instruction& instruction) {
  return instruction.op == Op::Sample &&
         ir::SampleMode::from(instruction.immediate).kind >= ir::SampleKind::Level;
}

bool is_combined(const ir::Function& function, Value sample) {
  const Value image = function.operand(sample, 0);
  const Value sampler = function.operand(sample, 1);
  return function[image].immediate == function[sampler].immediate &&
         function.operand(image, 0) == function.operand(sampler, 0);
}

/// The entries that lower_resources will look for, with each array that has a run-time index whole
/// and in order. Empty if there are too many, which that pass reports.
std::vector<ir::Surface> sampler_table_of(const ir::Shader& shader,
                                          std::span<const Value> samples) {
  const ir::Function& function = shader.function;
  std::vector<ir::Surface> table;
  for (const bool takes_constants : {false, true}) {
    for (const Value sample : samples) {
      const Value sampler = function.operand(sample, 1);
      const Value element = function.operand(sampler, 0);
      if (function.is_constant(element) != takes_constants) continue;
      const ir::Resource& resource = ir::resource_of(shader, sampler);
      const uint32_t first =
          takes_constants ? std::min<uint32_t>(function[element].immediate, resource.count - 1) : 0;
      for (uint32_t i = 0; i < (takes_constants ? 1 : resource.count); ++i) {
        const ir::Surface entry{ir::ResourceKind::Sampler, resource.set, resource.binding,
                                first + i};
        if (std::ranges::find(table, entry) == table.end()) table.push_back(entry);
        if (table.size() > ir::kMaxSamplers) return {};
      }
    }
  }
  return table;
}

void choose_copy(ir::Builder& b, Value sample, uint32_t samplers) {
  ir::Function& function = b.function();
  b.stand_in_for(sample);
  const Value word = b.emit(Op::BufferSize, ir::Type::B32, {function.operand(sample, 0)});
  const Value layout =
      b(Op::UBitExtract, word, b.u32(image_word::kLayoutShift), b.u32(image_word::kLayoutBits));
  const Value copy = b(Op::IMul, layout, b.u32(samplers));
  function.set_operand(sample, 1, b(Op::IAdd, function.operand(sample, 1), copy));
}

}  // namespace

BorderLayout border_layout_of(const hw::FormatInfo& format, const hw::Traits& traits) {
  if (format.format == hw::Format::B4G4R4A4Unorm) return BorderLayout::AlphaAsBlue;
  if (!traits.packed_integer_border || !format.is_integer()) return BorderLayout::Plain;
  switch (hw::packed_border_of(format).channel_bytes) {
    case 1: return BorderLayout::Bytes;
    case 2: return BorderLayout::Words;
    default: return format.bytes == 8 ? BorderLayout::TwoDwords : BorderLayout::Plain;
  }
}

hw::Format format_with(BorderLayout layout) { return kLayoutFormats[static_cast<size_t>(layout)]; }

void lower_sampler_borders(ir::Shader& shader, const hw::Traits& traits) {
  // Later GPUs have one layout for integers, and a 4-bit format with its alpha in the right place.
  if (hw::info(hw::Format::A4B4G4R4Unorm).can_sample(traits.gen)) return;
  ir::Function& function = shader.function;
  std::vector<Value> samples;
  for (const Value value : function) {
    if (uses_sampler(function[value])) samples.push_back(value);
  }
  if (std::ranges::all_of(samples, [&](Value each) { return is_combined(function, each); })) return;

  std::vector<ir::Surface>& table = shader.interface.sampler_table;
  table = sampler_table_of(shader, samples);
  const uint32_t samplers = table.size();
  if (samplers == 0) return;
  const uint32_t layouts = traits.packed_integer_border ? std::size(kLayoutFormats) : 2;
  for (uint32_t i = samplers; i < layouts * samplers; ++i) {
    table.push_back(table[i % samplers]);
    table.back().as_raw_bits = true;
  }
  // Haswell, which packs integers, also takes the table's address from a message's header.
  const bool reaches_all = traits.packed_integer_border || table.size() <= ir::kMaxSamplers;
  ir::Builder builder(function);
  for (const Value sample : samples) {
    // A comparison reads only red, of a float, and that is the same in every layout.
    if (ir::SampleMode::from(function[sample].immediate).compares) continue;
    reaches_all ? choose_copy(builder, sample, samplers) : move_border_alpha(shader, sample);
  }
}

}  // namespace genvk::codegen
