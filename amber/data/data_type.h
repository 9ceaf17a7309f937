// The element types of a script's buffers: how their numbers are parsed, stored and laid out.
//
// A buffer is seen as a flat sequence of scalar "values", with padding skipped. For example, a
// buffer of vec3<float> has a stride of 16 bytes, and its values 0 to 3 are at bytes 0, 4, 8
// and 16.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace genvk::amber {

/// A value of any scalar type. x86's long double holds every 64-bit integer and double exactly.
using Number = long double;

/// A scalar type: an integer of 1, 2, 4 or 8 bytes, or a float of 2, 4 or 8.
struct Scalar {
  enum class Kind { Signed, Unsigned, Float };

  Kind kind = Kind::Unsigned;
  uint32_t bytes = 4;

  /// Parses a decimal or hexadecimal number. An integer that fits this width with the other
  /// signedness wraps, so -1 is 255 as a uint8. Returns nothing for any other text.
  std::optional<Number> parse(std::string_view text) const;
  /// Writes the value in this type. Integers wrap. Half floats round towards zero, as they do in
  /// Google's Amber.
  void store(Number value, uint8_t* memory) const;
  Number load(const uint8_t* memory) const;
  /// Returns text that parses back to the same value. A half float is printed as a float.
  std::string text(Number value) const;
  /// Returns the type's name in a script, such as "uint32".
  std::string name() const;

  bool operator==(const Scalar&) const = default;
};

/// The message for a buffer of more than kMaxInputBytes.
inline constexpr char kBufferTooLarge[] = "the limit on a buffer is 1024 MiB";

/// GLSL's two sets of rules for laying out a block.
enum class Layout { Std430, Std140 };

/// The type of a buffer's elements: a scalar, vector, column-major matrix, texel or structure.
struct DataType {
  /// The type of every value. For a structure, the type of its first value.
  Scalar scalar;
  /// The byte offset of each value of the first element, after those of any leading values.
  std::vector<uint32_t> offsets{0};
  /// The bytes from one element to the next.
  uint32_t stride = 4;
  /// The format of an element as a texel, or undefined if it cannot be one.
  VkFormat format = VK_FORMAT_UNDEFINED;
  /// The format's channels, such as "BGRA". Empty for a packed format.
  std::string_view channels;
  /// The format's numeric format, such as "UNORM".
  std::string_view numeric;
  /// For a structure, the type of each value in `offsets`. Empty for other types.
  std::vector<Scalar> scalars;
  /// A shader's block may have fixed members before its last array, as in { uint n; vec3 p[]; }.
  /// These count the values and bytes that then come once, before the first element.
  uint32_t leading_values = 0;
  uint32_t leading_bytes = 0;

  bool is_structure() const { return !scalars.empty(); }
  /// Whether it is a structure whose values are not all of one scalar type.
  bool is_mixed() const;
  bool has_floats() const;
  size_t values_per_element() const { return offsets.size() - leading_values; }

  /// These three return the byte offset, the type and the contents of value number `index`, which
  /// counts over the whole buffer.
  size_t offset_of(size_t index) const;
  Scalar scalar_of(size_t index) const;
  Number load(std::span<const uint8_t> contents, size_t index) const;

  /// The number of values in a buffer of this size, counting whole elements only.
  size_t value_count(size_t bytes) const;
};

/// Parses a type's name, such as "float", "vec3<int8>", "mat2x4<float>[]" or "R8G8B8A8_UNORM". The
/// suffix "[]" asks for the stride of an array's element. Returns nothing for an unknown name.
std::optional<DataType> parse_data_type(std::string_view name, Layout layout = Layout::Std430);

}  // namespace genvk::amber
