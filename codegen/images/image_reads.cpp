// Makes every storage format readable. Typed writes convert to any format, but typed reads lack
// many, such as all normalized ones. So the driver binds each storage image a second time, as a raw
// view (abi/storage_images.h), and a read goes one of these ways:
//
// - If typed reads have the format, the raw view has that format too, and nothing is converted.
// - Otherwise the raw view is an integer format of the same size, and Decoder converts its bits. An
//   RGBA8 UNORM texel read as the dword 0xff000080 becomes (128/255, 0, 0, 1).
// - If no integer format is wide enough, the read goes through the sampler. If the image may change
//   during the dispatch, it is read dword by dword through a window instead (texel_window.h).
// - If the shader declares no format, the driver passes the layout at run time. The same Decoder
//   then selects among all the conversions, and a branch chooses between raw view and window.

#include "codegen/images/image_reads.h"

#include <algorithm>
#include <vector>

#include "abi/storage_images.h"
#include "abi/texel_layout.h"
#include "codegen/images/texel_window.h"
#include "gen_ir/core/edits.h"

namespace genvk::codegen {

namespace {

using abi::Numeric;
using abi::RawView;
using abi::TexelLayout;
using ir::Op;
using ir::Type;
using ir::Value;

/// Converts raw texels as a layout word (abi::TexelLayout) says. It builds every conversion and
/// selects among them. If the word is a constant, all but the right one fold away.
class Decoder {
 public:
  Decoder(ir::Builder& builder, Value layout) : b_(builder), layout_(layout) {}

  /// `raw` is what the raw view gave: one integer or, if `may_be_wide`, possibly four of 16 bits. A
  /// layout word of 0 means that `raw` is converted already.
  Texel decode(const Texel& raw, bool may_be_wide) {
    const Value low = may_be_wide ? join(raw[0], raw[1]) : raw[0];
    Texel texel = decode(low, may_be_wide ? join(raw[2], raw[3]) : low);
    for (uint32_t i = 0; i < texel.size(); ++i) {
      texel[i] = choose(equals(layout_, 0), raw[i], texel[i]);
    }
    return texel;
  }

  /// Decodes a texel of up to 64 bits, given as two dwords. Missing channels are 0, or 1 for alpha.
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
  /// A bit field of the layout word.
  Value field(uint32_t first, uint32_t bits) {
    return b_(Op::UBitExtract, layout_, b_.u32(first), b_.u32(bits));
  }
  Value is(Numeric numeric) {
    return equals(field(TexelLayout::kNumericShift, 3), static_cast<uint32_t>(numeric));
  }

  /// Converts the channel of `width` bits at bit `shift` of `dword`.
  Value convert(Value dword, Value shift, Value width) {
    const Value is_signed = b_(Op::Or, is(Numeric::Snorm), is(Numeric::Sint));
    const Value unsigned_bits = b_(Op::UBitExtract, dword, shift, width);
    const Value bits = choose(is_signed, b_(Op::SBitExtract, dword, shift, width), unsigned_bits);
    const Value is_normalized = b_(Op::Or, is(Numeric::Unorm), is(Numeric::Snorm));
    const Value unless_float = choose(is_normalized, normalized(bits, width), bits);
    const Value narrow = choose(is(Numeric::Float), small_float(bits, width), unless_float);
    return choose(equals(width, 32), dword, narrow);
  }

  /// Divides a UNORM or SNORM integer by its largest value. The most negative SNORM is -1 too.
  Value normalized(Value bits, Value width) {
    const Value digits = b_(Op::ISub, width, choose(is(Numeric::Snorm), b_.u32(1), b_.u32(0)));
    const Value largest = b_(Op::ISub, b_(Op::Shl, b_.u32(1), digits), b_.u32(1));
    const Value step = b_(Op::FRcp, b_.emit(Op::SToF, Type::B32, {largest}));
    const Value clamped =
        choose(is(Numeric::Snorm), b_(Op::SMax, bits, b_(Op::INeg, largest)), bits);
    const Value number = b_.emit(Op::SToF, Type::B32, {clamped});
    const Value scaled = b_(Op::FMul, number, step);
    if (b_.function().is_constant(layout_)) return scaled;
    // A reciprocal from the math unit may be slightly off, but -1 and 1 must be exact.
    const Value is_end = b_(Op::IEq, b_(Op::IAbs, clamped), largest);
    return choose(is_end, b_(Op::FRoundEven, scaled), scaled);
  }

  /// Converts a float of 16, 11 or 10 bits. The last two are halves without the sign and without
  /// the lowest bits of the fraction.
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
  /// The set and binding of the image that an instruction accesses, as one number.
  uint64_t binding_of(Value access) const {
    return function_[function_.operand(access, 0)].immediate;
  }

  void lower(Value read) {
    b_.stand_in_for(read);
    const auto word = static_cast<uint32_t>(function_[read].immediate);
    if (word == 0) return read_any_format(read);
    const auto formats = hw::all_formats();
    const auto format = std::ranges::find(formats, word, abi::layout_word_of);
    const std::optional<RawView> view =
        format != formats.end() ? abi::raw_view_of(format->format, traits_) : std::nullopt;
    if (!view) throw ir::CompileError("an image's format is not supported");
    if (view->is_window()) {
      const bool may_change = (function_[read].flags & ir::kVolatile) != 0 ||
                              !shader_.has_distinct_bindings ||
                              std::ranges::binary_search(written_, binding_of(read));
      return may_change ? read_dwords(read, word, format->bytes) : read_through_sampler(read);
    }
    // The raw view is used even if typed reads have the declared format, because the bound view may
    // have another. The result is then undefined, but the surface must still be a readable one.
    use_raw_descriptor(read);
    if (!abi::is_read_directly(*format, traits_))
      return decode(read, b_.u32(word), format->bytes > 4);
    if (view->layout_word == 0) return;
    const Value flags = surface_word(b_, read);
    rewrite_channels(b_, read, [&](const Texel& texel) { return with_alpha(texel, flags); });
  }

  /// Supplies the alpha of 1 for a format without alpha, on GPUs that give 0 for a read outside the
  /// image. The word of a null descriptor has neither flag, so its alpha stays 0.
  Texel with_alpha(Texel texel, Value word) {
    if (!traits_.workarounds.typed_reads_outside_lose_alpha) return texel;
    texel[3] = b_(Op::Select, has_bits(b_, word, RawView::kIntegerOneBit), b_.u32(1), texel[3]);
    texel[3] =
        b_(Op::Select, has_bits(b_, word, RawView::kFloatOneBit), b_.real(Type::B32, 1), texel[3]);
    return texel;
  }

  /// Makes the read use the image's raw view, and returns that descriptor.
  Value use_raw_descriptor(Value read) {
    const Value element = function_.operand(function_.operand(read, 0), 0);
    const Value raw = b_.emit(Op::RawDescriptor, Type::B32, {element}, binding_of(read));
    function_.set_operand(read, 0, raw);
    return raw;
  }

  void decode(Value read, Value layout, bool may_be_wide) {
    rewrite_channels(
        b_, read, [&](const Texel& raw) { return Decoder(b_, layout).decode(raw, may_be_wide); });
  }

  /// Reads through the window. A 16-byte texel is four 32-bit channels, which need no conversion.
  void read_dwords(Value read, uint32_t layout_word, uint32_t texel_bytes) {
    use_raw_descriptor(read);
    Texel texel = read_through_window(shader_, b_, read, b_.u32(texel_bytes));
    if (texel_bytes < sizeof(hw::Texel)) {
      texel = Decoder(b_, b_.u32(layout_word)).decode(texel[0], texel[1]);
    }
    ir::replace_components(function_, read, texel);
  }

  /// Lowers a read for which the shader declares no format.
  void read_any_format(Value read) {
    const Value word = b_.emit(Op::BufferSize, Type::B32, {use_raw_descriptor(read)});
    // If typed reads have the widest format, no image needs a window.
    if (hw::info(hw::Format::R32G32B32A32Uint).can_typed_read(traits_.gen)) {
      return decode(read, word, true);
    }
    const Value layout = b_(Op::And, word, b_.u32(~RawView::kFlagBits));
    const Texel raw = choose_texel(
        b_, has_bits(b_, word, RawView::kWindowBit), [&] { return read_any_window(read, layout); },
        [&] { return channels_of(b_, b_.emit(function_[read], copy_operands(function_, read))); });
    ir::replace_components(function_, read,
                           with_alpha(Decoder(b_, layout).decode(raw, true), word));
  }

  /// Reads through a window whose format is known only at run time. A 16-byte texel, whose layout
  /// word is 0, gives its four dwords. An 8-byte texel gives four 16-bit words, for Decoder.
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

  /// Turns the read into a fetch from level 0. The sampler reads every format, but its cache does
  /// not see what the dispatch writes.
  void read_through_sampler(Value read) {
    std::vector<Value> operands = copy_operands(function_, read);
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
  /// The bindings that the shader stores to, sorted.
  std::vector<uint64_t> written_;
};

}  // namespace

void lower_image_reads(ir::Shader& shader, const hw::Traits& traits) {
  const auto is_storage_image = [](const ir::Resource& resource) {
    return resource.kind == abi::ResourceKind::StorageImage;
  };
  if (std::ranges::any_of(shader.resources, is_storage_image)) {
    ReadLowering(shader, traits).run();
  }
}

}  // namespace genvk::codegen
