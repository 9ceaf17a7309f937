#include "codegen/image_reads.h"

#include <algorithm>
#include <vector>

#include "codegen/texel_window.h"
#include "gen_ir/builder.h"
#include "gen_ir/image.h"
#include "gen_ir/optimize/edits.h"

namespace genvk::codegen {

namespace {

using ir::Numeric;
using ir::Op;
using ir::TexelLayout;
using ir::Type;
using ir::Value;
using Texel = std::array<Value, 4>;

Numeric numeric_of(hw::Numeric numeric) {
  switch (numeric) {
    case hw::Numeric::Unorm: return Numeric::Unorm;
    case hw::Numeric::Snorm: return Numeric::Snorm;
    case hw::Numeric::Uint: return Numeric::Uint;
    case hw::Numeric::Sint: return Numeric::Sint;
    case hw::Numeric::Float: return Numeric::Float;
    default: return Numeric::Unknown;
  }
}

/// 0 for a format that no TexelLayout describes.
uint32_t layout_word_of(const hw::FormatInfo& format) {
  TexelLayout layout{.numeric = numeric_of(format.numeric),
                     .is_blue_first = format.channels[0].shift != 0};
  auto channels = format.channels;
  if (layout.is_blue_first) std::swap(channels[0], channels[2]);
  uint32_t shift = 0;
  for (size_t i = 0; i < channels.size(); ++i) {
    if (channels[i].bits != 0 && channels[i].shift != shift) return 0;
    layout.widths[i] = channels[i].bits;
    shift += channels[i].bits;
  }
  return layout.numeric != Numeric::Unknown && shift == 8U * format.bytes ? layout.word() : 0;
}

bool is_read_directly(const hw::FormatInfo& format, const hw::Traits& traits) {
  return format.can_typed_read(traits.gen) &&
         (format.bytes >= 4 || !traits.typed_reads_whole_dwords);
}

/// The flag of RawView for a format that is read directly, if it needs one.
uint32_t missing_alpha_of(const hw::FormatInfo& format, const hw::Traits& traits) {
  if (!traits.typed_reads_outside_lose_alpha || format.channels[3].bits != 0) return 0;
  return format.is_integer() ? RawView::kIntegerOneBit : RawView::kFloatOneBit;
}

std::optional<hw::Format> integers_of_size(uint32_t bytes) {
  switch (bytes) {
    case 1: return hw::Format::R8Uint;
    case 2: return hw::Format::R16Uint;
    case 4: return hw::Format::R32Uint;
    case 8: return hw::Format::R16G16B16A16Uint;
    default: return std::nullopt;
  }
}

/// Converts raw texels by a layout word. When that is a constant, all but its own case folds away.
class Decoder {
 public:
  Decoder(ir::Builder& builder, Value layout) : b_(builder), layout_(layout) {}

  /// `raw` is one integer, or four of 16 bits.
  Texel decode(const Texel& raw, bool may_be_wide) {
    const Value low = may_be_wide ? join(raw[0], raw[1]) : raw[0];
    Texel texel = decode(low, may_be_wide ? join(raw[2], raw[3]) : low);
    for (uint32_t i = 0; i < texel.size(); ++i) {
      texel[i] = choose(equals(layout_, 0), raw[i], texel[i]);
    }
    return texel;
  }

  /// Takes the texel's first two dwords.
  Texel decode(Value low, Value high) {
    const Value is_integer = b_(Op::Or, is(Numeric::Uint), is(Numeric::Sint));
    const Value one = choose(is_integer, b_.u32(1), b_.real(Type::B32, 1));
    Texel texel;
    Value shift = b_.u32(0);
    for (uint32_t i = 0; i < texel.size(); ++i) {
      const Value width = field(i * TexelLayout::kWidthBits, TexelLayout::kWidthBits);
      const Value dword = choose(b_(Op::ULt, shift, b_.u32(32)), low, high);
      const Value channel = convert(dword, b_(Op::And, shift, b_.u32(31)), width);
      texel[i] = choose(equals(width, 0), i == 3 ? one : b_.u32(0), channel);
      shift = b_(Op::IAdd, shift, width);
    }
    const Value swaps = b_(Op::UGe, layout_, b_.u32(TexelLayout::kBlueFirstBit));
    return {choose(swaps, texel[2], texel[0]), texel[1], choose(swaps, texel[0], texel[2]),
            texel[3]};
  }

 private:
  Value choose(Value condition, Value x, Value y) { return b_(Op::Select, condition, x, y); }
  Value equals(Value x, uint32_t number) { return b_(Op::IEq, x, b_.u32(number)); }
  Value join(Value low, Value high) { return b_(Op::Or, low, b_(Op::Shl, high, b_.u32(16))); }
  Value field(uint32_t first, uint32_t bits) {
    return b_(Op::UBitExtract, layout_, b_.u32(first), b_.u32(bits));
  }
  Value is(Numeric numeric) {
    return equals(field(TexelLayout::kNumericShift, 3), static_cast<uint32_t>(numeric));
  }

  Value convert(Value dword, Value shift, Value width) {
    const Value is_signed = b_(Op::Or, is(Numeric::Snorm), is(Numeric::Sint));
    const Value unsigned_bits = b_(Op::UBitExtract, dword, shift, width);
    const Value bits = choose(is_signed, b_(Op::SBitExtract, dword, shift, width), unsigned_bits);
    const Value is_normalized = b_(Op::Or, is(Numeric::Unorm), is(Numeric::Snorm));
    const Value unless_float = choose(is_normalized, normalized(bits, width), bits);
    const Value narrow = choose(is(Numeric::Float), small_float(bits, width), unless_float);
    return choose(equals(width, 32), dword, narrow);
  }

  Value normalized(Value bits, Value width) {
    const Value digits = b_(Op::ISub, width, choose(is(Numeric::Snorm), b_.u32(1), b_.u32(0)));
    const Value largest = b_(Op::ISub, b_(Op::Shl, b_.u32(1), digits), b_.u32(1));
    const Value step = b_(Op::FRcp, b_.emit(Op::SToF, Type::B32, {largest}));
    const Value clamped =
        choose(is(Numeric::Snorm), b_(Op::SMax, bits, b_(Op::INeg, largest)), bits);
    const Value number = b_.emit(Op::SToF, Type::B32, {clamped});
    const Value scaled = b_(Op::FMul, number, step);
    if (b_.function().is_constant(layout_)) return scaled;
    // A reciprocal from the math unit may be a bit off, but the ends of the range must be exact.
    const Value is_end = b_(Op::IEq, b_(Op::IAbs, clamped), largest);
    return choose(is_end, b_(Op::FRoundEven, scaled), scaled);
  }

  /// Floats of 10 and 11 bits are halves without a sign and with fewer low bits.
  Value small_float(Value bits, Value width) {
    const Value missing = b_(Op::SMax, b_(Op::ISub, b_.u32(15), width), b_.u32(0));
    return b_.emit(Op::FToF, Type::B32, {b_.resize(Type::B16, b_(Op::Shl, bits, missing))});
  }

  ir::Builder& b_;
  Value layout_;
};

class ReadLowering {
 public:
  ReadLowering(ir::Shader& shader, const hw::Traits& traits)
      : shader_(shader), function_(shader.function), b_(function_), traits_(traits) {}

  void run() {
    std::vector<Value> reads;
    for (const Value value : function_) {
      const Op op = function_.op(value);
      if (op == Op::LoadImage) reads.push_back(value);
      if (op == Op::StoreImage) written_.push_back(binding_of(value));
    }
    std::ranges::sort(written_);
    for (const Value read : reads) lower(read);
  }

 private:
  uint64_t binding_of(Value access) const {
    return function_[function_.operand(access, 0)].immediate;
  }

  void lower(Value read) {
    b_.stand_in_for(read);
    const auto word = static_cast<uint32_t>(function_[read].immediate);
    if (word == 0) return read_any_format(read);
    const auto formats = hw::all_formats();
    const auto format = std::ranges::find(formats, word, layout_word_of);
    const std::optional<RawView> view =
        format != formats.end() ? raw_view_of(format->format, traits_) : std::nullopt;
    if (!view) throw ir::CompileError("an image's format is not supported");
    if (view->is_window()) {
      const bool may_change = (function_[read].flags & ir::kVolatile) != 0 ||
                              std::ranges::binary_search(written_, binding_of(read));
      return may_change ? read_dwords(read, word, format->bytes) : read_through_sampler(read);
    }
    // A view may have another format than the shader declares. What is read is then undefined, but
    // the surface must still be one that typed reads have.
    use_raw_descriptor(read);
    if (!is_read_directly(*format, traits_)) return decode(read, b_.u32(word), format->bytes > 4);
    if (view->layout_word == 0) return;
    const Value flags = b_.emit(Op::BufferSize, Type::B32, {function_.operand(read, 0)});
    rewrite_channels(read, [&](const Texel& texel) { return with_alpha(texel, flags); });
  }

  /// Outside the image the read gives an alpha of 0. A null descriptor has no flag, and keeps that.
  Texel with_alpha(Texel texel, Value word) {
    if (!traits_.typed_reads_outside_lose_alpha) return texel;
    texel[3] = b_(Op::Select, has(word, RawView::kIntegerOneBit), b_.u32(1), texel[3]);
    texel[3] = b_(Op::Select, has(word, RawView::kFloatOneBit), b_.real(Type::B32, 1), texel[3]);
    return texel;
  }

  Value has(Value word, uint32_t bit) {
    return b_(Op::INe, b_(Op::And, word, b_.u32(bit)), b_.u32(0));
  }

  Value use_raw_descriptor(Value read) {
    const Value element = function_.operand(function_.operand(read, 0), 0);
    const Value raw = b_.emit(Op::RawDescriptor, Type::B32, {element}, binding_of(read));
    function_.set_operand(read, 0, raw);
    return raw;
  }

  void decode(Value read, Value layout, bool may_be_wide) {
    rewrite_channels(
        read, [&](const Texel& raw) { return Decoder(b_, layout).decode(raw, may_be_wide); });
  }

  template <typename Rewrite>
  void rewrite_channels(Value read, Rewrite rewrite) {
    std::vector<Value> extracts;
    for (const ir::Use use : function_.uses(read)) extracts.push_back(use.user);
    b_.set_position(function_.next(read));
    Texel raw;
    for (uint32_t i = 0; i < raw.size(); ++i) raw[i] = b_.emit(Op::Extract, Type::B32, {read}, i);
    const Texel texel = rewrite(raw);
    for (const Value extract : extracts) {
      function_.replace(extract, texel[function_[extract].immediate]);
    }
  }

  void read_dwords(Value read, uint32_t layout_word, uint32_t texel_bytes) {
    use_raw_descriptor(read);
    Texel texel = read_through_window(shader_, b_, read, b_.u32(texel_bytes));
    if (texel_bytes < sizeof(hw::Texel)) {
      texel = Decoder(b_, b_.u32(layout_word)).decode(texel[0], texel[1]);
    }
    ir::replace_components(function_, read, texel);
  }

  void read_any_format(Value read) {
    const Value word = b_.emit(Op::BufferSize, Type::B32, {use_raw_descriptor(read)});
    if (hw::info(hw::Format::R32G32B32A32Uint).can_typed_read(traits_.gen)) {
      return decode(read, word, true);
    }
    const Value layout = b_(Op::And, word, b_.u32(~RawView::kFlagBits));
    b_.emit(Op::If, Type::Void, {has(word, RawView::kWindowBit)});
    const Texel wide = read_any_window(read, layout);
    b_.emit(Op::Else, Type::Void);
    const std::span<const Value> given = function_.operands(read);
    const std::vector<Value> operands(given.begin(), given.end());
    const Value narrow = b_.emit(function_[read], operands);
    Texel raw;
    for (uint32_t i = 0; i < raw.size(); ++i) raw[i] = b_.emit(Op::Extract, Type::B32, {narrow}, i);
    b_.emit(Op::EndIf, Type::Void);
    for (uint32_t i = 0; i < raw.size(); ++i)
      raw[i] = b_.emit(Op::Phi, Type::B32, {wide[i], raw[i]});
    ir::replace_components(function_, read,
                           with_alpha(Decoder(b_, layout).decode(raw, true), word));
  }

  /// Four dwords, which need no converting, or else the four words of an 8-byte texel.
  Texel read_any_window(Value read, Value layout) {
    const Value is_dwords = b_(Op::IEq, layout, b_.u32(0));
    const Texel dwords =
        read_through_window(shader_, b_, read, b_(Op::Select, is_dwords, b_.u32(16), b_.u32(8)));
    Texel raw;
    for (uint32_t i = 0; i < raw.size(); ++i) {
      const Value word = b_(Op::UBitExtract, dwords[i / 2], b_.u32(i % 2 * 16), b_.u32(16));
      raw[i] = b_(Op::Select, is_dwords, dwords[i], word);
    }
    return raw;
  }

  /// The sampler reads every format, but its cache does not see what the dispatch writes.
  void read_through_sampler(Value read) {
    const std::span<const Value> given = function_.operands(read);
    std::vector<Value> operands(given.begin(), given.end());
    const ir::SampleMode mode{.coordinates = static_cast<uint8_t>(operands.size() - 1)};
    operands.insert(operands.begin() + 1, b_.u32(0));
    operands.push_back(b_.u32(0));
    function_[read].op = Op::Sample;
    function_[read].immediate = mode.immediate();
    function_.set_operands(read, operands);
  }

  ir::Shader& shader_;
  ir::Function& function_;
  ir::Builder b_;
  const hw::Traits& traits_;
  std::vector<uint64_t> written_;
};

}  // namespace

std::optional<RawView> raw_view_of(hw::Format format, const hw::Traits& traits) {
  const hw::FormatInfo& info = hw::info(format);
  if (is_read_directly(info, traits)) return RawView{format, missing_alpha_of(info, traits)};
  const std::optional<hw::Format> integers = integers_of_size(info.bytes);
  const uint32_t word = layout_word_of(info);
  if (info.bytes == sizeof(hw::Texel)) return RawView{hw::Format::R32Uint, RawView::kWindowBit};
  if (!integers || word == 0) return std::nullopt;
  if (hw::info(*integers).can_typed_read(traits.gen)) return RawView{*integers, word};
  return RawView{hw::Format::R32Uint, word | RawView::kWindowBit};
}

void lower_image_reads(ir::Shader& shader, const hw::Traits& traits) {
  const auto is_storage_image = [](const ir::Resource& resource) {
    return resource.kind == ir::ResourceKind::StorageImage;
  };
  if (std::ranges::any_of(shader.resources, is_storage_image)) {
    ReadLowering(shader, traits).run();
  }
}

}  // namespace genvk::codegen
