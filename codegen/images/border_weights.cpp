// Corrects samples that touch the opaque black border of a B4G4R4A4 image on Ivy Bridge.
//
// A border colour in the plain layout is right for every format there but B4G4R4A4, whose alpha is
// the hardware's blue. Opaque black, (0, 0, 0, 1), then comes out with its 1 in the wrong channel.
// Normally a second copy of the sampler has the other layout (sampler_borders.h). If the sampler
// table has no room for that, the kernel corrects the result instead.
//
// It repeats the sampler's choice of levels and filter by Vulkan's rules, from the state in
// abi::SamplerFilter, to find the weight w that border texels had in the result. It then moves w
// from the hardware's alpha to its blue. For example, a linear sample exactly on one edge of the
// image has w = 0.5. In a gather, each texel that lies outside the image is simply replaced.
//
// This runs before the view's swizzle is applied. Any other pair of image and sampler costs only
// the branch around the correction.

#include "codegen/images/border_weights.h"

#include <algorithm>
#include <cstddef>

#include "abi/driver_buffers.h"
#include "abi/sampled_images.h"
#include "codegen/images/image_gradients.h"
#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::codegen {

namespace {

using abi::SamplerFilter;
using ir::Op;
using ir::SampleKind;
using ir::Type;
using ir::Value;

/// Channels as the hardware numbers them.
constexpr uint32_t kBlue = 2;
constexpr uint32_t kAlpha = 3;
/// The sampler's filter weights have eight fractional bits.
constexpr double kWeightSteps = 256;

class BorderCorrection {
 public:
  BorderCorrection(ir::Shader& shader, Value sample)
      : shader_(shader),
        function_(shader.function),
        b_(function_),
        sample_(sample),
        mode_(sample_mode(function_, sample)),
        axes_(std::min<uint32_t>(mode_.coordinates, gathers(mode_) ? 2 : 3)) {}

  void run() {
    // Red and green are 0 in either layout.
    if (gathers(mode_) && mode_.gather_component < kBlue) return;
    rewrite_channels(b_, sample_, [&](const Texel& plain) {
      const auto corrected = [&] {
        sizes_ = query_size(b_, sample_);
        return gathers(mode_) ? correct_gather(plain) : correct_color(plain);
      };
      return choose_texel(b_, is_needed(), corrected, [&] { return plain; });
    });
  }

 private:
  /// The Sample's operands after its two descriptors.
  Value operand(uint32_t index) const { return function_.operand(sample_, 2 + index); }
  Value real(double number) { return b_.real(Type::B32, number); }
  Value choose(Value condition, Value x, Value y) { return b_(Op::Select, condition, x, y); }
  Value clamp(Value x, Value low, Value high) { return b_(Op::FMin, b_(Op::FMax, x, low), high); }
  /// Rounds to the sampler's precision.
  Value quantize(Value x) {
    const Value steps = b_(Op::FRoundEven, b_(Op::FMul, x, real(kWeightSteps)));
    return b_(Op::FMul, steps, real(1 / kWeightSteps));
  }
  /// Loads the field at a byte offset in the sampler's SamplerFilter.
  Value filter_field(size_t offset) {
    const Value entry = b_(Op::IMul, function_.operand(sample_, 1), b_.u32(sizeof(SamplerFilter)));
    return ir::read_driver_buffer(shader_, b_, abi::DriverBuffer::TexelPlacements,
                                  b_(Op::IAdd, entry, b_.u32(offset)));
  }

  /// Whether the image is B4G4R4A4 and has an opaque black border along some axis. It also sets
  /// `flags_` and `black_axes_`.
  Value is_needed() {
    const Value word = surface_word(b_, sample_);
    flags_ = filter_field(offsetof(SamplerFilter, flags));
    black_axes_ = b_(Op::And, flags_, b_(Op::UShr, word, b_.u32(abi::image_word::kAxesShift)));
    const Value is_swapped = has_bits(b_, word,
                                      static_cast<uint32_t>(abi::BorderLayout::AlphaAsBlue)
                                          << abi::image_word::kLayoutShift);
    return b_(Op::And, is_swapped, has_bits(b_, black_axes_, SamplerFilter::kBlackAxes));
  }

  /// The size of a level along an axis, in texels, as a float.
  Value size_at(uint32_t axis, Value level) {
    return b_.emit(Op::UToF, Type::B32,
                   {b_(Op::UMax, b_(Op::UShr, sizes_[axis], level), b_.u32(1))});
  }

  /// The coordinate along an axis in texels, including the Sample's offset.
  Value position(uint32_t axis, Value size) {
    const Value scale = choose(has_bits(b_, flags_, SamplerFilter::kUnnormalized), real(1), size);
    const Value offset = mode_.kind == SampleKind::GatherOffset
                             ? b_.emit(Op::SToF, Type::B32, {operand(mode_.coordinates + axis)})
                             : real(mode_.offsets[axis]);
    return b_(Op::FFma, operand(axis), scale, offset);
  }

  /// 1 if the texel at position `x` is inside the image, and otherwise 0.
  Value nearest_weight(Value x, Value size) {
    return choose(b_(Op::And, b_(Op::FGe, x, real(0)), b_(Op::FLt, x, size)), real(1), real(0));
  }

  /// The weight of the texels inside the image at one level: the product of `weight_along(axis,
  /// position, size)` over the axes that have a black border.
  template <typename Weight>
  Value image_weight(Value level, Weight weight_along) {
    Value product = real(1);
    for (uint32_t axis = 0; axis < axes_; ++axis) {
      const Value size = size_at(axis, level);
      const Value weight = weight_along(axis, position(axis, size), size);
      product =
          b_(Op::FMul, product, choose(has_bits(b_, black_axes_, 1U << axis), weight, real(1)));
    }
    return product;
  }

  /// image_weight() under either filter. A linear one falls from 1 to 0 between half a texel inside
  /// the edge and half a texel outside.
  Value level_weight(Value level, Value is_linear) {
    return image_weight(level, [&](uint32_t /*axis*/, Value x, Value size) {
      const Value to_edge = quantize(b_(Op::FMin, x, b_(Op::FSub, size, x)));
      const Value linear = b_(Op::FSaturate, b_(Op::FAdd, to_edge, real(0.5)));
      return choose(is_linear, linear, nearest_weight(x, size));
    });
  }

  Texel correct_color(Texel texel) {
    // The level of detail, after the sampler's bias and clamp, chooses the filter.
    const Value given = mode_.kind == SampleKind::Gradients ? level_of_gradients(b_, sample_)
                                                            : operand(mode_.coordinates);
    const Value biased = b_(Op::FAdd, given, filter_field(offsetof(SamplerFilter, lod_bias)));
    const Value lowest = filter_field(offsetof(SamplerFilter, min_lod));
    const Value lod =
        quantize(clamp(biased, lowest, filter_field(offsetof(SamplerFilter, max_lod))));
    const Value filter = choose(b_(Op::FLt, real(0), lod), b_.u32(SamplerFilter::kLinearMin),
                                b_.u32(SamplerFilter::kLinearMag));
    const Value is_linear = b_(Op::INe, b_(Op::And, flags_, filter), b_.u32(0));

    // Blend the weights of two levels. With nearest mipmapping, `mip` has no fraction.
    const Value last = b_.emit(Op::UToF, Type::B32, {b_(Op::ISub, sizes_[3], b_.u32(1))});
    const Value exact = b_(Op::FMin, lod, last);
    const Value nearest = b_(Op::FCeil, b_(Op::FSub, exact, real(0.5)));
    const Value mip = choose(has_bits(b_, flags_, SamplerFilter::kLinearMip), exact, nearest);
    const Value level = b_.emit(Op::FToS, Type::B32, {mip});
    const Value first = level_weight(level, is_linear);
    const Value second = level_weight(b_(Op::IAdd, level, b_.u32(1)), is_linear);
    const Value inside = b_(Op::FFma, b_(Op::FFract, mip), b_(Op::FSub, second, first), first);

    const Value border_weight = b_(Op::FMin, b_(Op::FSub, real(1), inside), texel[kAlpha]);
    texel[kBlue] = b_(Op::FAdd, texel[kBlue], border_weight);
    texel[kAlpha] = b_(Op::FSub, texel[kAlpha], border_weight);
    return texel;
  }

  Texel correct_gather(Texel texels) {
    // The offsets from the sample point to the four texels of a gather, in the order of its result.
    constexpr double kOffsets[4][2] = {{-0.5, 0.5}, {0.5, 0.5}, {0.5, -0.5}, {-0.5, -0.5}};
    const Value border = real(mode_.gather_component == kBlue ? 1 : 0);
    for (uint32_t i = 0; i < texels.size(); ++i) {
      const Value inside = image_weight(b_.u32(0), [&](uint32_t axis, Value x, Value size) {
        return nearest_weight(b_(Op::FAdd, quantize(x), real(kOffsets[i][axis])), size);
      });
      texels[i] = choose(b_(Op::FEq, inside, real(0)), border, texels[i]);
    }
    return texels;
  }

  ir::Shader& shader_;
  ir::Function& function_;
  ir::Builder b_;
  Value sample_;
  ir::SampleMode mode_;
  /// The number of coordinates that may have a border. The image word masks out a layer.
  uint32_t axes_;
  /// SamplerFilter::flags.
  Value flags_;
  /// A bit for each axis along which the image has a border and the sampler makes it opaque black.
  Value black_axes_;
  /// The sizes of level 0, and the number of levels.
  Texel sizes_;
};

}  // namespace

void move_border_alpha(ir::Shader& shader, Value sample) { BorderCorrection(shader, sample).run(); }

}  // namespace genvk::codegen
