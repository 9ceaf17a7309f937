// OpenCL's images and samplers. Each is a handle (kernel.h), which may pass through calls and
// private memory. What is computed from a handle folds to a constant once the handle is known to be
// one.
//
// A read-only image is a sampled image, and any other is a storage image without a format. A 1D
// image is bound as a 2D image of one row, for the reason in ops/image_access.h. Queries read the
// image's argument, so they send no message.

#include <cstddef>

#include "abi/arguments.h"
#include "gen_ir/core/image.h"
#include "spirv_frontend/kernel/kernel.h"
#include "spirv_frontend/math/scalar_math.h"
#include "spirv_frontend/ops/image_access.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;
namespace bits = abi::sampler_bits;

Value element_of(ir::Builder& b, Value handle) { return b(Op::And, handle, b.u32(0xffff)); }

/// Reads a field of the argument that the handle stands for, as a dword.
Value read_field(Context& context, Value handle, uint32_t offset, ir::Type type) {
  ir::Builder& b = context.builder;
  const uint64_t first = abi::argument::kKernelArguments;
  const Value at = b(Op::IAdd, b(Op::UShr, handle, b.u32(16)), b.u32(offset));
  const uint64_t range = first << 32 | (context.kernel->arguments_end - first);
  return b.resize(ir::Type::B32, b.emit(Op::LoadArgument, type, {at}, range));
}

/// One instruction on the image or the sampled image that is its first operand.
class ImageInstruction {
 public:
  ImageInstruction(Context& context, const Instruction& in, Kind kind)
      : context_(context), b_(context.builder), in_(in), object_(context.object(in[0])) {
    if (object_.type->kind != kind) fail("%{} has the wrong type", in[0]);
    type_ = (kind == Kind::Image ? object_.type : object_.type->element)->image;
    axes_ = type_.dim == spv::Dim::Dim3D ? 3 : type_.dim == spv::Dim::Dim2D ? 2 : 1;
  }

  void read() { define_result(load(integer_coordinates())); }

  void write() {
    require(type_.is_storage, "its image is read-only");
    std::vector<Value> operands = integer_coordinates();
    const size_t coordinates = operands.size();
    operands.insert(operands.begin(), descriptor());
    const Object texel = context_.object(in_[2]);
    const bool is_float = texel.type->holds(Kind::Float);
    require(is_float || texel.type->holds(Kind::Int), "its texel is not made of numbers");
    for (uint32_t i = 0; i < 4; ++i) {
      operands.push_back(i < texel.size() ? resize(texel[i], ir::Type::B32, is_float) : b_.u32(0));
    }
    b_.emit({.op = Op::StoreImage, .immediate = coordinates}, operands);
    context_.writes.note_synchronization();
  }

  void sample() {
    require(!type_.is_storage && type_.dim != spv::Dim::Buffer, "its image cannot be sampled");
    const Value state = sampler_state();
    const bool has_integers = context_.object(in_[1]).type->holds(Kind::Int);
    if (has_integers && context_.as_constant(state) == (bits::kAddressNone | bits::kNearest) &&
        !type_.is_arrayed) {
      return read();
    }
    std::vector<Value> operands = coordinates(has_integers ? Kind::Int : Kind::Float);
    for (uint32_t i = 0; i < operands.size(); ++i) {
      const Real x(b_,
                   has_integers ? b_.emit(Op::SToF, ir::Type::B32, {operands[i]}) : operands[i]);
      operands[i] = i == axes_ ? x : has_integers ? x + 0.5 : snap(x, state);
    }
    if (type_.dim == spv::Dim::Dim1D)
      operands.insert(operands.begin() + 1, b_.real(ir::Type::B32, 0.5));
    const Value sampler =
        opencl_descriptor(context_, abi::opencl_set::kSamplers, element_of(b_, object_[1]));
    define_result(send(ir::SampleKind::Level, sampler, operands));
  }

  void query_size() {
    const ir::Type type = context_.type(in_.type, Kind::Int).scalar;
    context_.define(in_, context_.generate(axes_ + type_.is_arrayed, [&](uint32_t i) {
      if (i == 0) return b_.resize(type, read_field(context_, object_[0], 0, ir::Type::B32));
      const bool is_height = i == 1 && axes_ > 1;
      return b_.resize(type, field(is_height ? offsetof(abi::ImageArgument, height)
                                             : offsetof(abi::ImageArgument, depth)));
    }));
  }

  /// The queries that give one integer. No image has several levels or samples.
  void query() {
    const Value result = in_.op == OpImageQueryOrder
                             ? field(offsetof(abi::ImageArgument, channel_order), ir::Type::B8)
                         : in_.op == OpImageQueryFormat
                             ? field(offsetof(abi::ImageArgument, channel_type), ir::Type::B8)
                             : b_.u32(1);
    context_.define(in_, b_.resize(context_.type(in_.type, Kind::Int).scalar, result));
  }

  /// A block has a dword for each lane side by side, and a row for each component. Its x counts
  /// bytes, whatever the format. Texels outside the image read as the nearest inside it.
  void read_block() {
    const Block block = find_block(context_.type(in_.type, Kind::Int));
    const Value row_bytes =
        b_(Op::IMul, read_field(context_, object_[0], 0, ir::Type::B32), block.texel_bytes);
    const Value width = b_(Op::UShr, row_bytes, block.shift);
    const Value height = field(offsetof(abi::ImageArgument, height));
    const auto unit_at = [&](Value byte, uint32_t row) {
      const Value x = clamp_below(b_(Op::SShr, byte, block.shift), width);
      const Value texel = load({x, clamp_below(b_(Op::IAdd, block.y, b_.u32(row)), height)});
      return b_.emit(Op::Extract, ir::Type::B32, {texel}, 0);
    };
    const Value within_unit = b_(Op::Not, b_(Op::Shl, b_.u32(~0U), block.shift));
    const auto by_bytes = [&](uint32_t row) {
      return pack(b_,
                  context_.generate(
                      4,
                      [&](uint32_t i) {
                        const Value byte = b_(Op::IAdd, block.x, b_.u32(i));
                        const Value bit = b_(Op::Shl, b_(Op::And, byte, within_unit), b_.u32(3));
                        return b_.resize(ir::Type::B8, b_(Op::UShr, unit_at(byte, row), bit));
                      }),
                  ir::Type::B32);
    };
    const Value is_aligned = b_(Op::IEq, b_(Op::And, block.first_x, b_.u32(3)), b_.u32(0));
    b_.begin_if(b_(Op::And, is_aligned, b_(Op::IEq, block.shift, b_.u32(2))));
    const Scalars whole =
        context_.generate(block.rows, [&](uint32_t row) { return unit_at(block.x, row); });
    b_.emit(Op::Else, ir::Type::Void);
    const Scalars joined = context_.generate(block.rows, by_bytes);
    b_.emit(Op::EndIf, ir::Type::Void);
    context_.define_each(
        in_, [&](uint32_t i) { return b_.emit(Op::Phi, ir::Type::B32, {whole[i], joined[i]}); });
  }

  /// The block's x is a multiple of 4, so each dword is one, two or four whole texels of the view.
  void write_block() {
    require(type_.is_storage, "its image is read-only");
    const Object data = context_.numbers(in_[2], Kind::Int);
    const Block block = find_block(*data.type);
    const Value bits = b_(Op::Shl, b_.u32(8), block.shift);
    const Value mask = b_(Op::UShr, b_.u32(~0U), b_(Op::ISub, b_.u32(32), bits));
    const Value first = b_(Op::SShr, block.x, block.shift);
    const Value zero = b_.u32(0);
    for (uint32_t part = 0; part < 4; ++part) {
      const Value bit = b_(Op::IMul, bits, b_.u32(part));
      b_.begin_if(b_(Op::ULt, bit, b_.u32(32)));
      for (uint32_t row = 0; row < block.rows; ++row) {
        b_.emit(
            Op::StoreImage, ir::Type::Void,
            {descriptor(), b_(Op::IAdd, first, b_.u32(part)), b_(Op::IAdd, block.y, b_.u32(row)),
             b_(Op::And, b_(Op::UShr, data[row], bit), mask), zero, zero, zero},
            2);
      }
      b_.end_if_without_else();
    }
    context_.writes.note_synchronization();
  }

 private:
  struct Block {
    uint32_t rows = 0;
    /// The block's first byte, the first of this lane's dword, and the first row.
    Value first_x;
    Value x;
    Value y;
    Value texel_bytes;
    /// The base-2 logarithm of the bytes in a texel of the view.
    Value shift;
  };

  /// From here on, the instruction accesses the image's view as integers.
  Block find_block(const Type& data) {
    require(type_.dim == spv::Dim::Dim2D && !type_.is_arrayed,
            "its image must have two dimensions");
    require(data.scalar == ir::Type::B32, "its data must be made of 32-bit integers");
    binding_ = 1;
    const std::vector<Value> at = coordinates(Kind::Int);
    const Value lane = b_(Op::Shl, b_.emit(Op::LaneId, ir::Type::B32), b_.u32(2));
    const Value bytes = field(offsetof(abi::ImageArgument, texel_bytes));
    return {data.scalars, at[0], b_(Op::IAdd, at[0], lane),
            at[1],        bytes, b_(Op::UMin, b_(Op::UShr, bytes, b_.u32(1)), b_.u32(2))};
  }

  Value clamp_below(Value x, Value end) {
    const Value positive = b_(Op::SMax, x, b_.u32(0));
    return b_(Op::SMin, positive, b_(Op::ISub, end, b_.u32(1)));
  }

  Value field(uint32_t offset, ir::Type type = ir::Type::B16) {
    return read_field(context_, object_[0], offset, type);
  }

  Value resize(Value value, ir::Type type, bool is_float) {
    return is_float ? b_.emit(Op::FToF, type, {value}) : b_.resize(type, value, true);
  }

  Value descriptor() {
    namespace sets = abi::opencl_set;
    return opencl_descriptor(context_,
                             type_.is_storage ? sets::kStorageImages : sets::kSampledImages,
                             element_of(b_, object_[0]), binding_);
  }

  /// The sampler_bits: those in a literal sampler's handle, or else the argument's.
  Value sampler_state() {
    const Value handle = object_[1];
    const Value is_literal = b_(Op::IEq, b_(Op::UShr, handle, b_.u32(16)), b_.u32(0));
    const Value own = b_(Op::And, handle, b_.u32(bits::kAll));
    return b_(Op::Select, is_literal, own, read_field(context_, handle, 0, ir::Type::B32));
  }

  /// OpenCL requires the nearest texel to be exactly floor(x) for a coordinate that is not
  /// normalized. The sampler rounds coordinates to fixed point first, so it gets that texel's
  /// centre.
  Real snap(Real x, Value state) {
    const Value kind = b_(Op::And, state, b_.u32(bits::kNormalized | bits::kLinear));
    return select(b_(Op::IEq, kind, b_.u32(0)), x.apply(Op::FFloor) + 0.5, x);
  }

  /// The coordinates and then the layer, in 32 bits.
  std::vector<Value> coordinates(Kind kind) {
    const Object given = context_.numbers(in_[1], kind);
    const uint32_t count = axes_ + type_.is_arrayed;
    if (given.size() < count) fail("%{} needs {} components", in_[1], count);
    std::vector<Value> values;
    for (const Value value : given.scalars.first(count)) {
      values.push_back(resize(value, ir::Type::B32, kind == Kind::Float));
    }
    return values;
  }

  std::vector<Value> integer_coordinates() {
    std::vector<Value> values = coordinates(Kind::Int);
    if (type_.dim == spv::Dim::Dim1D) values.insert(values.begin() + 1, b_.u32(0));
    return values;
  }

  Value load(std::vector<Value> at) {
    if (!type_.is_storage) return send(ir::SampleKind::Fetch, b_.u32(0), std::move(at));
    at.insert(at.begin(), descriptor());
    return b_.emit({.op = Op::LoadImage, .type = ir::Type::B32, .components = 4}, at);
  }

  /// Emits a Sample at level 0, whose bits are the same as an integer and as a float.
  Value send(ir::SampleKind kind, Value sampler, std::vector<Value> operands) {
    const ir::SampleMode mode{kind, static_cast<uint8_t>(operands.size())};
    operands.insert(operands.begin(), {descriptor(), sampler});
    operands.push_back(b_.u32(0));
    return b_.emit(
        {.op = Op::Sample, .type = ir::Type::B32, .components = 4, .immediate = mode.immediate()},
        operands);
  }

  void define_result(Value texel) {
    const Type& type = context_.type(in_.type);
    const bool is_float = type.holds(Kind::Float);
    require((is_float || type.holds(Kind::Int)) && type.scalars <= 4, "its result is not a texel");
    const Scalars channels = channels_of(context_, texel);
    context_.define_each(in_,
                         [&](uint32_t i) { return resize(channels[i], type.scalar, is_float); });
  }

  Context& context_;
  ir::Builder& b_;
  const Instruction& in_;
  Object object_;
  ImageType type_;
  /// The number of coordinates without the layer.
  uint32_t axes_;
  uint32_t binding_ = 0;
};

void join_image_and_sampler(Context& context, const Instruction& in) {
  const Type& type = context.type(in.type);
  require(type.kind == Kind::SampledImage, "its result has the wrong type");
  const Object image = context.object(in[0], *type.element);
  const Object sampler = context.object(in[1]);
  if (sampler.type->kind != Kind::Sampler) fail("%{} has the wrong type", in[1]);
  context.define(in, context.keep({image[0], sampler[0]}));
}

void take_image(Context& context, const Instruction& in) {
  const Object joined = context.object(in[0]);
  if (joined.type->kind != Kind::SampledImage) fail("%{} has the wrong type", in[0]);
  context.define(in.result, {joined.type->element, joined.scalars.first(1)});
}

}  // namespace

bool translate_kernel_image(Context& context, const Instruction& in) {
  switch (in.op) {
    case OpSampledImage: join_image_and_sampler(context, in); return true;
    case OpImage: take_image(context, in); return true;
    case OpImageFetch:
    case OpImageRead: ImageInstruction(context, in, Kind::Image).read(); return true;
    case OpImageWrite: ImageInstruction(context, in, Kind::Image).write(); return true;
    case OpSubgroupImageBlockReadINTEL:
      ImageInstruction(context, in, Kind::Image).read_block();
      return true;
    case OpSubgroupImageBlockWriteINTEL:
      ImageInstruction(context, in, Kind::Image).write_block();
      return true;
    case OpImageSampleExplicitLod:
      ImageInstruction(context, in, Kind::SampledImage).sample();
      return true;
    case OpImageQuerySize:
    case OpImageQuerySizeLod: ImageInstruction(context, in, Kind::Image).query_size(); return true;
    case OpImageQueryOrder:
    case OpImageQueryFormat:
    case OpImageQueryLevels:
    case OpImageQuerySamples: ImageInstruction(context, in, Kind::Image).query(); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
