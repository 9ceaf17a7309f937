#pragma once

#include <array>
#include <vector>

#include "gen_ir/image.h"
#include "spirv_frontend/context.h"

namespace genvk::spirv {

/// The optional operands of an image instruction. An id is 0 where it is left out.
struct ImageOperands {
  Id level = 0;
  std::array<Id, 2> gradients{};
  Id offset = 0;
  Id four_offsets = 0;
  bool is_volatile = false;

  /// Reads the mask at `first`, if there is one, and what follows it.
  ImageOperands(const Instruction& instruction, uint32_t first);
};

/// An image, a sampler or a sampled image whose variable is known.
Object image_operand(Context& context, Id id, Kind kind);

/// An image or a sampled image, as an instruction uses it.
class Image {
 public:
  Image(Context& context, const Object& object);

  const ImageType& type() const { return type_; }
  bool is(spv::Dim dim) const { return type_.dim == dim; }
  bool is_volatile() const { return object_.origin.is_volatile; }
  /// The coordinates that it takes, leaving out the layer.
  uint32_t axes() const;
  /// The same with the layer. The face and the layer of a storage cube are one coordinate.
  uint32_t coordinates() const;

  /// The first `count` components of a scalar or a vector, as B32.
  std::vector<Value> components(Id id, Kind kind, uint32_t count) const;
  Value descriptor() const;
  /// The four channels of a Sample with these operands after its descriptors.
  Scalars sample(const ir::SampleMode& mode, std::vector<Value> operands) const;
  /// The sizes of level 0, and then the number of levels in the fourth.
  Scalars query() const { return sample({.kind = ir::SampleKind::Size}, {}); }

 private:
  Context& context_;
  Object object_;
  ImageType type_;
};

/// The four channels of a LoadImage or a Sample.
Scalars channels_of(Context& context, Value texel);
/// Defines the result as the first of the channels.
void define_texel(Context& context, const Instruction& instruction, Scalars channels);

}  // namespace genvk::spirv
