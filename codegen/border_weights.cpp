#include "codegen/border_weights.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "codegen/image_gradients.h"
#include "codegen/image_word.h"
#include "codegen/sampler_borders.h"
#include "gen_ir/image.h"
#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::codegen {

namespace {

using ir::Op;
using ir::SampleKind;
using ir::Type;
using ir::Value;
using Texel = std::array<Value, 4>;

constexpr uint32_t kBlue = 2;
constexpr uint32_t kAlpha = 3;
/// The sampler's weights have eight bits.
constexpr double kWeightSteps = 256;

class BorderCorrection {
 public:
  BorderCorrection(ir::Shader& shader, Value sample)
      : shader_(shader),
        function_(shader.function),
        b_(function_),
        sample_(sample),
        mode_(ir::SampleMode::from(function_[sample].immediate)),
        axes_(std::min<uint32_t>(mode_.coordinates, is_gather() ? 2 : 3)) {}

  void run() {
    if (is_gather() && mode_.gather_component < kBlue) return;
    std::vector<Value> extracts;
    for (const ir::Use use : function_.uses(sample_)) extracts.push_back(use.user);
    b_.stand_in_for(sample_);
    b_.set_position(function_.next(sample_));
    Texel plain;
    for (uint32_t i = 0; i < plain.size(); ++i) {
      plain[i] = b_.emit(Op::Extract, Type::B32, {sample_}, i);
    }
    b_.emit(Op::If, Type::Void, {is_needed()});
    sizes_ = query_size(b_, sample_);
    Texel texel = is_gather() ? correct_corners(plain) : correct_color(plain);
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
  bool is_gather() const { return mode_.kind >= SampleKind::Gather; }
  Value operand(uint32_t index) const { return function_.operand(sample_, 2 + index); }
  Value real(double number) { return b_.real(Type::B32, number); }
  Value choose(Value condition, Value x, Value y) { return b_(Op::Select, condition, x, y); }
  Value has(Value word, uint32_t bits) {
    return b_(Op::INe, b_(Op::And, word, b_.u32(bits)), b_.u32(0));
  }
  Value clamp(Value x, Value low, Value high) { return b_(Op::FMin, b_(Op::FMax, x, low), high); }
  Value in_steps(Value x) {
    const Value steps = b_(Op::FRoundEven, b_(Op::FMul, x, real(kWeightSteps)));
    return b_(Op::FMul, steps, real(1 / kWeightSteps));
  }
  Value filter_field(size_t offset) {
    const Value entry = b_(Op::IMul, function_.operand(sample_, 1), b_.u32(sizeof(SamplerFilter)));
    return ir::read_driver_buffer(shader_, b_, ir::DriverBuffer::TexelPlacements,
                                  b_(Op::IAdd, entry, b_.u32(offset)));
  }

  Value is_needed() {
    const Value word = b_.emit(Op::BufferSize, Type::B32, {function_.operand(sample_, 0)});
    flags_ = filter_field(offsetof(SamplerFilter, flags));
    black_axes_ = b_(Op::And, flags_, b_(Op::UShr, word, b_.u32(image_word::kAxesShift)));
    const Value is_swapped =
        has(word, static_cast<uint32_t>(BorderLayout::AlphaAsBlue) << image_word::kLayoutShift);
    return b_(Op::And, is_swapped, has(black_axes_, SamplerFilter::kBlackAxes));
  }

  Value size_at(uint32_t axis, Value level) {
    return b_.emit(Op::UToF, Type::B32,
                   {b_(Op::UMax, b_(Op::UShr, sizes_[axis], level), b_.u32(1))});
  }

  /// The coordinate in texels, with its offset.
  Value position(uint32_t axis, Value size) {
    const Value scale = choose(has(flags_, SamplerFilter::kUnnormalized), real(1), size);
    const Value offset = mode_.kind == SampleKind::GatherOffset
                             ? b_.emit(Op::SToF, Type::B32, {operand(mode_.coordinates + axis)})
                             : real(mode_.offsets[axis]);
    return b_(Op::FFma, operand(axis), scale, offset);
  }

  /// 1 if the texel at `x` is in the image, and otherwise 0.
  Value nearest_share(Value x, Value size) {
    return choose(b_(Op::And, b_(Op::FGe, x, real(0)), b_(Op::FLt, x, size)), real(1), real(0));
  }

  /// The product of `share_along(axis, position, size)` over the axes that have a black border.
  template <typename Share>
  Value share_of_image(Value level, Share share_along) {
    Value product = real(1);
    for (uint32_t axis = 0; axis < axes_; ++axis) {
      const Value size = size_at(axis, level);
      const Value share = share_along(axis, position(axis, size), size);
      product = b_(Op::FMul, product, choose(has(black_axes_, 1U << axis), share, real(1)));
    }
    return product;
  }

  Value share_of_level(Value level, Value is_linear) {
    return share_of_image(level, [&](uint32_t /*axis*/, Value x, Value size) {
      const Value to_edge = in_steps(b_(Op::FMin, x, b_(Op::FSub, size, x)));
      const Value linear = b_(Op::FSaturate, b_(Op::FAdd, to_edge, real(0.5)));
      return choose(is_linear, linear, nearest_share(x, size));
    });
  }

  Texel correct_color(Texel texel) {
    const Value given = mode_.kind == SampleKind::Gradients ? level_of_gradients(b_, sample_)
                                                            : operand(mode_.coordinates);
    const Value biased = b_(Op::FAdd, given, filter_field(offsetof(SamplerFilter, lod_bias)));
    const Value lowest = filter_field(offsetof(SamplerFilter, min_lod));
    const Value lod =
        in_steps(clamp(biased, lowest, filter_field(offsetof(SamplerFilter, max_lod))));
    const Value filter = choose(b_(Op::FLt, real(0), lod), b_.u32(SamplerFilter::kLinearMin),
                                b_.u32(SamplerFilter::kLinearMag));
    const Value is_linear = b_(Op::INe, b_(Op::And, flags_, filter), b_.u32(0));

    const Value last = b_.emit(Op::UToF, Type::B32, {b_(Op::ISub, sizes_[3], b_.u32(1))});
    const Value exact = b_(Op::FMin, lod, last);
    const Value nearest = b_(Op::FCeil, b_(Op::FSub, exact, real(0.5)));
    const Value depth = choose(has(flags_, SamplerFilter::kLinearMip), exact, nearest);
    const Value level = b_.emit(Op::FToS, Type::B32, {depth});
    const Value first = share_of_level(level, is_linear);
    const Value second = share_of_level(b_(Op::IAdd, level, b_.u32(1)), is_linear);
    const Value inside = b_(Op::FFma, b_(Op::FFract, depth), b_(Op::FSub, second, first), first);

    const Value moved = b_(Op::FMin, b_(Op::FSub, real(1), inside), texel[kAlpha]);
    texel[kBlue] = b_(Op::FAdd, texel[kBlue], moved);
    texel[kAlpha] = b_(Op::FSub, texel[kAlpha], moved);
    return texel;
  }

  Texel correct_corners(Texel corners) {
    // From the point to the texels of a gather, in their order.
    constexpr double kSteps[4][2] = {{-0.5, 0.5}, {0.5, 0.5}, {0.5, -0.5}, {-0.5, -0.5}};
    const Value border = real(mode_.gather_component == kBlue ? 1 : 0);
    for (uint32_t i = 0; i < corners.size(); ++i) {
      const Value inside = share_of_image(b_.u32(0), [&](uint32_t axis, Value x, Value size) {
        return nearest_share(b_(Op::FAdd, in_steps(x), real(kSteps[i][axis])), size);
      });
      corners[i] = choose(b_(Op::FEq, inside, real(0)), border, corners[i]);
    }
    return corners;
  }

  ir::Shader& shader_;
  ir::Function& function_;
  ir::Builder b_;
  Value sample_;
  ir::SampleMode mode_;
  uint32_t axes_;
  Value flags_;
  Value black_axes_;
  Texel sizes_;
};

}  // namespace

void move_border_alpha(ir::Shader& shader, Value sample) { BorderCorrection(shader, sample).run(); }

}  // namespace genvk::codegen
