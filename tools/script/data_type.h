// The types of a script's buffers: how numbers are written, stored and laid out.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace genvk::tools {

/// Holds every 64-bit integer and every double exactly.
using Number = long double;

struct Scalar {
  enum class Kind { Signed, Unsigned, Float };

  Kind kind = Kind::Unsigned;
  uint32_t bytes = 4;

  /// Nothing if the text is no number, or is an integer that fits neither signed nor unsigned.
  std::optional<Number> parse(std::string_view text) const;
  /// Integers wrap. Half floats round towards zero, as in Google's Amber.
  void store(Number value, uint8_t* memory) const;
  Number load(const uint8_t* memory) const;
  /// The shortest text that reads back as the same value.
  std::string text(Number value) const;
  std::string name() const;

  bool operator==(const Scalar&) const = default;
};

enum class Layout { Std430, Std140 };

/// One element of a buffer: a scalar, a vector, a column-major matrix, a texel or a structure.
struct DataType {
  Scalar scalar;                     ///< Of a structure, its first member's.
  std::vector<uint32_t> offsets{0};  ///< Of each value, in bytes.
  uint32_t stride = 4;
  VkFormat format = VK_FORMAT_UNDEFINED;  ///< When it is used as a texel.
  std::string_view channels;              ///< The format's, such as "BGRA". Empty if packed.
  std::string_view numeric;               ///< The format's, such as "UNORM".
  std::vector<Scalar> scalars;            ///< Of each value of a structure. Empty for other types.
  /// In a block that ends with an array, this many values and bytes come once, before the elements.
  uint32_t leading_values = 0;
  uint32_t leading_bytes = 0;

  bool is_structure() const { return !scalars.empty(); }
  bool is_mixed() const;
  bool has_floats() const;
  size_t values_per_element() const { return offsets.size() - leading_values; }

  /// These two take a buffer's value number `index`, counting over all elements.
  size_t offset_of(size_t index) const;
  Scalar scalar_of(size_t index) const;

  size_t value_count(size_t bytes) const;
};

/// Takes "float", "vec3<int8>", "mat2x4<float>[]", "R8G8B8A8_UNORM" and so on.
std::optional<DataType> parse_data_type(std::string_view name, Layout layout = Layout::Std430);

}  // namespace genvk::tools
