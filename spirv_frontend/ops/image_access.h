// What the image instructions of images.cpp and sampling.cpp share.
#pragma once

#include <array>
#include <vector>

#include "gen_ir/core/image.h"
#include "spirv_frontend/context/context.h"

namespace genvk::spirv {

/// The optional operands of an image instruction. An id is 0 if the operand is absent.
struct ImageOperands {
  Id level = 0;
  std::array<Id, 2> gradients{};
  Id offset = 0;
  Id four_offsets = 0;
  bool is_volatile = false;

  /// Parses the mask at operand `first`, if there is one, and the operands that follow it.
  ImageOperands(const Instruction& instruction, uint32_t first);
};

/// An operand of the kind Image, Sampler or SampledImage. Its binding must be known at compile
/// time, so it cannot have passed through a phi, a select or memory.
Object image_operand(Context& context, Id id, Kind kind);

/// An image or a sampled image that an instruction accesses.
class Image {
 public:
  Image(Context& context, const Object& object);
  Image(Context& context, Id id, Kind kind) : Image(context, image_operand(context, id, kind)) {}

  const ImageType& type() const { return type_; }
  bool is(spv::Dim dim) const { return type_.dim == dim; }
  bool is_volatile() const { return object_.origin.is_volatile; }
  /// The number of coordinates without the layer. A cube has three.
  uint32_t axes() const;
  /// The number of coordinates with the layer. A storage cube's face and layer are one coordinate.
  uint32_t coordinates() const;

  /// The first `count` components of a scalar or vector operand, converted to 32 bits.
  std::vector<Value> components(Id id, Kind kind, uint32_t count) const;
  Value descriptor() const;
  /// Emits a Sample with `operands` after its two descriptors, and returns its four channels.
  Scalars sample(const ir::SampleMode& mode, std::vector<Value> operands) const;
  /// Returns the three sizes of level 0, and then the number of levels.
  Scalars query() const { return sample({.kind = ir::SampleKind::Size}, {}); }

 private:
  Context& context_;
  Object object_;
  ImageType type_;
};

/// Extracts the four channels of a LoadImage or a Sample.
Scalars channels_of(Context& context, Value texel);
/// Defines the result as the first channels, as many as its type has components.
void define_texel(Context& context, const Instruction& instruction, Scalars channels);

}  // namespace genvk::spirv
