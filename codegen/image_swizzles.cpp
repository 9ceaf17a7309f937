#include "codegen/image_swizzles.h"

#include <algorithm>
#include <map>
#include <vector>

#include "codegen/image_word.h"
#include "gen_ir/bindless.h"
#include "gen_ir/builder.h"
#include "gen_ir/image.h"
#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::codegen {

namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Channel = hw::ImageSurface::Channel;
using Texel = std::array<Value, 4>;

using namespace image_word;

class SwizzleLowering {
 public:
  SwizzleLowering(ir::Function& function, bool has_selects)
      : function_(function), b_(function), has_selects_(has_selects) {}

  void lower(Value sample) {
    std::vector<Value> extracts;
    for (const ir::Use use : function_.uses(sample)) extracts.push_back(use.user);
    b_.stand_in_for(sample);
    b_.set_position(function_.next(sample));
    const Texel plain = channels_of(sample);
    word_ = b_.emit(Op::BufferSize, Type::B32, {function_.operand(sample, 0)});

    b_.emit(Op::If, Type::Void, {b_(Op::UGe, word_, b_.u32(kIsSwizzledBit))});
    const auto mode = ir::SampleMode::from(function_[sample].immediate);
    Texel texel;
    if (mode.kind >= ir::SampleKind::Gather) {
      texel = swizzle_gather(sample, plain);
    } else {
      for (uint32_t i = 0; i < texel.size(); ++i) texel[i] = choose(i, plain);
    }
    b_.emit(Op::Else, Type::Void);
    b_.emit(Op::EndIf, Type::Void);
    for (uint32_t i = 0; i < texel.size(); ++i) {
      texel[i] = b_.emit(Op::Phi, Type::B32, {texel[i], plain[i]});
    }
    for (const Value extract : extracts) {
      function_.replace(extract, texel[function_[extract].immediate]);
    }
  }

 private:
  Texel channels_of(Value sample) {
    Texel texel;
    for (uint32_t i = 0; i < texel.size(); ++i) {
      texel[i] = b_.emit(Op::Extract, Type::B32, {sample}, i);
    }
    return texel;
  }

  /// What the view gives for a channel, where the image has `texel`.
  Value choose(uint32_t channel, const Texel& texel) {
    const Value select =
        b_(Op::UBitExtract, word_, b_.u32(channel * kSelectBits), b_.u32(kSelectBits));
    const auto is = [&](Channel choice, uint32_t plus = 0) {
      return b_(Op::IEq, select, b_.u32(static_cast<uint32_t>(choice) + plus));
    };
    const Value is_integer = b_(Op::UGe, word_, b_.u32(kIsSwizzledBit | kIsIntegerBit));
    const Value one = b_(Op::Select, is_integer, b_.u32(1), b_.real(Type::B32, 1));
    Value result = b_(Op::Select, is(Channel::One), one, b_.u32(0));
    for (uint32_t i = 0; i < texel.size(); ++i) {
      result = b_(Op::Select, is(Channel::Red, i), texel[i], result);
    }
    return result;
  }

  /// A gather names its channel in the message, so the other three are gathered too.
  Texel swizzle_gather(Value gather, const Texel& plain) {
    ir::Instruction other = function_[gather];
    const std::span<const Value> given = function_.operands(gather);
    const std::vector<Value> operands(given.begin(), given.end());
    ir::SampleMode mode = ir::SampleMode::from(other.immediate);
    const uint32_t wanted = mode.gather_component;
    std::array<Texel, 4> by_channel;
    for (uint32_t channel = 0; channel < by_channel.size(); ++channel) {
      mode.gather_component = channel;
      other.immediate = mode.immediate();
      // With channel selects, only an R32G32 surface comes here, and it has red and blue alone.
      const bool is_unused = has_selects_ && channel % 2 != 0;
      by_channel[channel] =
          channel == wanted || is_unused ? plain : channels_of(b_.emit(other, operands));
    }
    const auto& [red, green, blue, alpha] = by_channel;
    const Value has_moved = b_(Op::INe, b_(Op::And, word_, b_.u32(kGreenAsBlueBit)), b_.u32(0));
    Texel corners;
    for (uint32_t i = 0; i < corners.size(); ++i) {
      const Value true_green = b_(Op::Select, has_moved, blue[i], green[i]);
      corners[i] = choose(wanted, {red[i], true_green, blue[i], alpha[i]});
    }
    return corners;
  }

  ir::Function& function_;
  ir::Builder b_;
  bool has_selects_;
  Value word_;
};

/// An upper bound on the binding table's entries, without any for gathers.
uint64_t most_table_entries(const ir::Shader& shader) {
  uint64_t entries = 1 + ir::kDriverBuffers;
  for (const ir::Resource& resource : shader.resources) {
    if (resource.kind != ir::ResourceKind::Sampler) entries += resource.count;
    if (resource.kind == ir::ResourceKind::StorageImage) entries += resource.count;
  }
  return entries;
}

/// An image that is also fetched or filtered keeps its ordinary surface for that, while the table
/// has room for both. Otherwise the surface for gathers serves all its reads.
void use_gather_surfaces(ir::Shader& shader, std::span<const Value> samples) {
  struct Reads {
    uint32_t elements = 0;
    bool gathers = false;
    bool keeps_ordinary = false;
  };
  ir::Function& function = shader.function;
  const auto kind_of = [&](Value sample) {
    return ir::SampleMode::from(function[sample].immediate).kind;
  };
  std::map<uint64_t, Reads> by_binding;
  for (const Value sample : samples) {
    const Value image = function.operand(sample, 0);
    Reads& reads = by_binding[function[image].immediate];
    if (kind_of(sample) >= ir::SampleKind::Gather) {
      reads.gathers = true;
      reads.elements = ir::resource_of(shader, image).count;
    } else if (kind_of(sample) != ir::SampleKind::Size) {
      reads.keeps_ordinary = true;
    }
  }
  uint64_t entries = most_table_entries(shader);
  for (auto& [binding, reads] : by_binding) {
    reads.keeps_ordinary &= entries + reads.elements <= ir::kMaxSurfaces;
    if (reads.keeps_ordinary) entries += reads.elements;
  }
  ir::Builder b(function);
  for (const Value sample : samples) {
    const Value image = function.operand(sample, 0);
    const uint64_t binding = function[image].immediate;
    const Reads& reads = by_binding[binding];
    if (!reads.gathers || (reads.keeps_ordinary && kind_of(sample) < ir::SampleKind::Gather))
      continue;
    b.stand_in_for(sample);
    function.set_operand(
        sample, 0, b.emit(Op::RawDescriptor, Type::B32, {function.operand(image, 0)}, binding));
  }
}

}  // namespace

void lower_image_swizzles(ir::Shader& shader, const hw::Traits& traits) {
  const bool has_selects = hw::cmd::surface_state::kRed.exists(traits.gen);
  if (has_selects && !traits.gather_misreads_rg32) return;
  ir::Function& function = shader.function;
  std::vector<Value> samples;
  for (const Value value : function) {
    if (function.op(value) == Op::Sample) samples.push_back(value);
  }
  if (traits.gather_misreads_rg32) use_gather_surfaces(shader, samples);
  SwizzleLowering lowering(function, has_selects);
  for (const Value sample : samples) {
    const auto mode = ir::SampleMode::from(function[sample].immediate);
    if (mode.kind == ir::SampleKind::Size || mode.compares) continue;
    if (!has_selects || function.op(function.operand(sample, 0)) == Op::RawDescriptor) {
      lowering.lower(sample);
    }
  }
}

}  // namespace genvk::codegen
