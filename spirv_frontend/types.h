#pragma once

#include <array>
#include <span>

#include "gen_ir/opcodes.h"
#include "spirv_frontend/instruction.h"

namespace genvk::spirv {

enum class Kind : uint8_t {
  Void,
  Bool,
  Int,
  Float,
  Vector,
  Matrix,
  Array,
  RuntimeArray,
  Struct,
  Pointer,
  Image,
  Sampler,
  SampledImage,
  Function,
};

/// Memory that the program can see into follows its decorations. The rest we pack ourselves.
enum Layout : uint8_t { kPacked, kExplicit };

/// A count of bytes under each layout. It saturates, so too large is never taken for small.
using Bytes = std::array<uint32_t, 2>;

struct Type;

struct Member {
  const Type* type = nullptr;
  Bytes offset{};
  /// The number of scalars in the members before it.
  uint32_t first_scalar = 0;
  bool is_volatile = false;
  bool is_non_writable = false;
  bool is_restrict = false;
};

struct ImageType {
  spv::Dim dim{};
  bool is_arrayed = false;
  bool is_multisampled = false;
  bool is_storage = false;
  spv::ImageFormat format{};
};

/// A value of any type is a flat list of IR scalars. A physical pointer is its address, any other
/// pointer is a base and an offset, and an image or a sampler is its place in its array.
///
/// A matrix in a struct has a Type of its own, whose strides say how that member is laid out, so
/// that indexing is always `offset + index * stride`.
struct Type {
  Kind kind = Kind::Void;
  /// Bool, Int or Float for those and for vectors and matrices of them. Void otherwise.
  Kind number = Kind::Void;
  /// The IR type of every scalar, except in an array or a struct.
  ir::Type scalar = ir::Type::Void;
  uint8_t depth = 0;
  /// The size of its largest scalar.
  uint8_t alignment = 1;
  bool is_signed = false;
  bool is_block = false;
  bool is_buffer_block = false;
  /// Whether every part has its offset or stride, and is aligned by it.
  bool has_explicit_layout = true;
  bool has_volatile_member = false;
  /// Whether it is or holds a run-time array.
  bool is_unsized = false;
  /// Whether it holds nothing but numbers.
  bool is_plain_data = true;
  /// The number of components, columns, elements or members.
  uint32_t length = 0;
  uint32_t scalars = 0;
  Bytes size{};
  /// Between elements. For a pointer, between the objects that OpPtrAccessChain steps over.
  Bytes stride{};
  /// The component, column, element, pointee, sampled type, image or return type.
  const Type* element = nullptr;
  std::span<const Member> members;
  spv::StorageClass storage{};
  ImageType image;
  /// A hash of the structure, which leaves out signedness and decorations.
  uint64_t shape = 0;

  bool is_array() const { return kind == Kind::Array || kind == Kind::RuntimeArray; }
  bool has_elements() const { return is_array() || kind == Kind::Vector || kind == Kind::Matrix; }
  /// Whether it is a scalar or a vector of that kind of number.
  bool holds(Kind kind_of_number) const { return number == kind_of_number && kind != Kind::Matrix; }
  bool matches(const Type& other) const { return shape == other.shape && scalars == other.scalars; }
};

/// One scalar of a type, and where it lies in memory.
struct Leaf {
  uint32_t offset = 0;
  ir::Type type = ir::Type::Void;
  bool is_pointer_offset = false;
};

constexpr uint32_t align_up(uint32_t value, uint32_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace genvk::spirv
