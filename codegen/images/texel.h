// Helpers that the image passes share, for building and rewriting reads of texels.
#pragma once

#include <array>
#include <vector>

#include "gen_ir/core/builder.h"
#include "gen_ir/core/image.h"

namespace genvk::codegen {

/// Red, green, blue and alpha; or, from a gather, one channel of four texels.
using Texel = std::array<ir::Value, 4>;

inline ir::SampleMode sample_mode(const ir::Function& function, ir::Value sample) {
  return ir::SampleMode::from(function[sample].immediate);
}

inline bool gathers(const ir::SampleMode& mode) {
  return mode.kind == ir::SampleKind::Gather || mode.kind == ir::SampleKind::GatherOffset;
}

/// A copy of an instruction's operands, which stays valid while the function is edited.
inline std::vector<ir::Value> copy_operands(const ir::Function& function, ir::Value value) {
  return {function.operands(value).begin(), function.operands(value).end()};
}

/// Reads the dword that the driver passes for the surface of a Sample or a LoadImage: the image
/// word of abi/sampled_images.h, or the layout word of abi/storage_images.h.
inline ir::Value surface_word(ir::Builder& b, ir::Value read) {
  return b.emit(ir::Op::BufferSize, ir::Type::B32, {b.function().operand(read, 0)});
}

/// Whether `word` has any of `bits` set.
inline ir::Value has_bits(ir::Builder& b, ir::Value word, uint32_t bits) {
  return b(ir::Op::INe, b(ir::Op::And, word, b.u32(bits)), b.u32(0));
}

/// Extracts the four channels of a Sample or a LoadImage.
inline Texel channels_of(ir::Builder& b, ir::Value read) {
  Texel texel;
  for (uint32_t i = 0; i < 4; ++i) texel[i] = b.emit(ir::Op::Extract, ir::Type::B32, {read}, i);
  return texel;
}

/// Builds `condition ? if_true() : if_false()` as an If, so that only one side runs.
Texel choose_texel(ir::Builder& b, ir::Value condition, const auto& if_true, const auto& if_false) {
  b.emit(ir::Op::If, ir::Type::Void, {condition});
  Texel texel = if_true();
  b.emit(ir::Op::Else, ir::Type::Void);
  const Texel other = if_false();
  b.emit(ir::Op::EndIf, ir::Type::Void);
  for (uint32_t i = 0; i < 4; ++i)
    texel[i] = b.emit(ir::Op::Phi, ir::Type::B32, {texel[i], other[i]});
  return texel;
}

/// Makes the users of a Sample or a LoadImage see `rewrite(its channels)`, which is built just
/// after the read.
void rewrite_channels(ir::Builder& b, ir::Value read, const auto& rewrite) {
  ir::Function& function = b.function();
  std::vector<ir::Value> extracts;
  for (const ir::Use use : function.uses(read)) extracts.push_back(use.user);
  b.stand_in_for(read);
  b.set_position(function.next(read));
  const Texel texel = rewrite(channels_of(b, read));
  for (const ir::Value old : extracts) function.replace(old, texel[function[old].immediate]);
}

}  // namespace genvk::codegen
