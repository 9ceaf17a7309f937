// Conversions between text, numbers and bytes for each scalar type, and the layout of named types.
#include "amber/data/data_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "amber/registry/tables.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

using Kind = Scalar::Kind;

struct NamedScalar {
  std::string_view name;
  Scalar scalar;
};

constexpr NamedScalar kScalars[] = {
    {"int8", {Kind::Signed, 1}},     {"int16", {Kind::Signed, 2}},
    {"int32", {Kind::Signed, 4}},    {"int64", {Kind::Signed, 8}},
    {"uint8", {Kind::Unsigned, 1}},  {"uint16", {Kind::Unsigned, 2}},
    {"uint32", {Kind::Unsigned, 4}}, {"uint64", {Kind::Unsigned, 8}},
    {"float16", {Kind::Float, 2}},   {"float", {Kind::Float, 4}},
    {"double", {Kind::Float, 8}},
};

constexpr int kHalfMantissaBits = 10;
constexpr int kHalfMinExponent = -14;
constexpr uint16_t kHalfSign = 0x8000;
constexpr uint16_t kHalfInfinity = 0x7c00;
constexpr uint16_t kHalfQuietNan = 0x7e00;

/// Converts to an IEEE half float, rounding towards zero. Magnitudes from 65,536 become infinity.
uint16_t encode_half(float value) {
  const uint16_t sign = std::signbit(value) ? kHalfSign : 0;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | kHalfQuietNan;
  if (magnitude >= 0x1p16F) return sign | kHalfInfinity;
  // The mantissa's leading one carries into the exponent, so denormals need no case of their own.
  const int exponent = std::max(std::ilogb(magnitude), kHalfMinExponent);
  const int mantissa = static_cast<int>(std::ldexp(magnitude, kHalfMantissaBits - exponent));
  return sign | (((exponent - kHalfMinExponent) << kHalfMantissaBits) + mantissa);
}

float decode_half(uint16_t half) {
  const int bits = half & ~kHalfSign;
  // The inverse of encode_half: `steps` is how far the exponent is above that of denormals.
  const int steps = std::max((bits >> kHalfMantissaBits) - 1, 0);
  float magnitude = std::ldexp(static_cast<float>(bits - (steps << kHalfMantissaBits)),
                               steps + kHalfMinExponent - kHalfMantissaBits);
  if (bits >= kHalfInfinity) magnitude = bits == kHalfInfinity ? INFINITY : NAN;
  return half & kHalfSign ? -magnitude : magnitude;
}

template <typename T>
void store_as(T value, uint8_t* memory, size_t bytes = sizeof(T)) {
  std::memcpy(memory, &value, bytes);
}

template <typename T>
T load_as(const uint8_t* memory, size_t bytes = sizeof(T)) {
  T value{};
  std::memcpy(&value, memory, bytes);
  return value;
}

/// Returns nothing unless all of the text is a number.
template <typename T, typename... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

/// For an integer type, tries an integer first, because a double would lose bits beyond 2^53.
std::optional<Number> parse_number(std::string_view text, Kind kind) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('-')) return std::nullopt;
  std::optional<Number> magnitude;
  if (text.starts_with("0x") || text.starts_with("0X")) {
    magnitude = parse_whole<uint64_t>(text.substr(2), 16);
  } else if (kind != Kind::Float) {
    magnitude = parse_whole<uint64_t>(text, 10);
  }
  if (!magnitude) magnitude = parse_whole<double>(text);
  if (magnitude && is_negative) return -*magnitude;
  return magnitude;
}

void set_format(DataType& type, const registry::Format& format) {
  type.format = format.format;
  type.channels = format.is_packed ? "" : format.channels;
  type.numeric = format.numeric;
}

/// Lays out a matrix, or with one column a vector or a scalar. A column of three rows is padded to
/// four. With `rounds_to_vec4`, as std140 asks of arrays and matrices, it takes at least 16 bytes.
DataType laid_out(Scalar scalar, uint32_t columns, uint32_t rows, bool rounds_to_vec4) {
  uint32_t column_stride = (rows == 3 ? 4 : rows) * scalar.bytes;
  if (rounds_to_vec4) column_stride = std::max(column_stride, 16U);
  DataType type{.scalar = scalar, .offsets = {}, .stride = columns * column_stride};
  for (uint32_t i = 0; i < columns * rows; ++i) {
    type.offsets.push_back(i / rows * column_stride + i % rows * scalar.bytes);
  }
  return type;
}

/// A packed texel is one unsigned integer. A normalized channel is given as its stored integer.
DataType texel_type(const registry::Format& format) {
  const auto count = static_cast<uint32_t>(format.is_packed ? 1 : format.channels.size());
  Scalar scalar{Kind::Unsigned, format.bytes / count};
  if (!format.is_packed && format.numeric.starts_with('S') && format.numeric != "SRGB") {
    scalar.kind = format.numeric == "SFLOAT" ? Kind::Float : Kind::Signed;
  }
  DataType type = laid_out(scalar, 1, count, false);
  type.stride = format.bytes;
  set_format(type, format);
  return type;
}

/// Finds the format with the same channels as a vector, such as R32G32_SFLOAT. May return null.
const registry::Format* format_of_vector(Scalar scalar, uint32_t count) {
  std::string name;
  for (uint32_t i = 0; i < count; ++i) name += fmt::format("{}{}", "RGBA"[i], scalar.bytes * 8);
  name += scalar.kind == Kind::Float ? "_SFLOAT" : scalar.kind == Kind::Signed ? "_SINT" : "_UINT";
  return find_named(registry::formats(), name);
}

}  // namespace

std::optional<Number> Scalar::parse(std::string_view text) const {
  const std::optional<Number> value = parse_number(text, kind);
  if (!value || kind == Kind::Float) return value;
  const Number range = std::ldexp(Number{1}, static_cast<int>(bytes) * 8);
  if (*value != std::trunc(*value) || *value >= range || *value < -range / 2) return std::nullopt;
  if (kind == Kind::Signed) return *value >= range / 2 ? *value - range : *value;
  return *value < 0 ? *value + range : *value;
}

void Scalar::store(Number value, uint8_t* memory) const {
  if (kind != Kind::Float) {
    const auto magnitude = static_cast<uint64_t>(std::fmod(std::fabs(value), 0x1p64L));
    store_as(value < 0 ? -magnitude : magnitude, memory, bytes);
  } else if (bytes == sizeof(double)) {
    store_as(static_cast<double>(value), memory);
  } else if (bytes == sizeof(float)) {
    store_as(static_cast<float>(value), memory);
  } else {
    store_as(encode_half(static_cast<float>(value)), memory);
  }
}

Number Scalar::load(const uint8_t* memory) const {
  if (kind == Kind::Unsigned) return load_as<uint64_t>(memory, bytes);
  if (kind == Kind::Signed) {
    const uint32_t unused_bits = 64 - bytes * 8;
    return load_as<int64_t>(memory, bytes) << unused_bits >> unused_bits;
  }
  if (bytes == sizeof(double)) return load_as<double>(memory);
  if (bytes == sizeof(float)) return load_as<float>(memory);
  return decode_half(load_as<uint16_t>(memory));
}

std::string Scalar::text(Number value) const {
  if (kind == Kind::Unsigned) return fmt::format("{}", static_cast<uint64_t>(value));
  if (kind == Kind::Signed) return fmt::format("{}", static_cast<int64_t>(value));
  if (bytes == sizeof(double)) return fmt::format("{}", static_cast<double>(value));
  return fmt::format("{}", static_cast<float>(value));
}

std::string Scalar::name() const {
  return std::string(std::ranges::find(kScalars, *this, &NamedScalar::scalar)->name);
}

bool DataType::is_mixed() const {
  return std::ranges::any_of(scalars, [&](Scalar each) { return each != scalar; });
}

bool DataType::has_floats() const {
  return scalar.kind == Kind::Float || std::ranges::count(scalars, Kind::Float, &Scalar::kind) != 0;
}

size_t DataType::offset_of(size_t index) const {
  if (index < leading_values) return offsets[index];
  index -= leading_values;
  return index / values_per_element() * stride +
         offsets[leading_values + index % values_per_element()];
}

Scalar DataType::scalar_of(size_t index) const {
  if (!is_structure()) return scalar;
  if (index < leading_values) return scalars[index];
  return scalars[leading_values + (index - leading_values) % values_per_element()];
}

Number DataType::load(std::span<const uint8_t> contents, size_t index) const {
  return scalar_of(index).load(&contents[offset_of(index)]);
}

size_t DataType::value_count(size_t bytes) const {
  if (bytes < leading_bytes) return leading_values;
  return leading_values + (bytes - leading_bytes) / stride * values_per_element();
}

std::optional<DataType> parse_data_type(std::string_view name, Layout layout) {
  if (const registry::Format* format = find_named(registry::formats(), name)) {
    return texel_type(*format);
  }
  const bool is_array = name.ends_with("[]");
  if (is_array) name.remove_suffix(2);

  uint32_t columns = 1;
  uint32_t rows = 1;
  if (const size_t open = name.find('<'); open != name.npos && name.ends_with('>')) {
    const std::string_view shape = name.substr(0, open);
    rows = open > 0 ? shape.back() - '0' : 0;
    if (open > 3 && shape.starts_with("mat")) columns = shape[3] - '0';
    const bool is_matrix = columns >= 2 && columns <= 4;
    const std::string spelling =
        is_matrix ? fmt::format("mat{}x{}", columns, rows) : fmt::format("vec{}", rows);
    if (rows < 2 || rows > 4 || shape != spelling) return std::nullopt;
    name = name.substr(open + 1, name.size() - open - 2);
  }
  const NamedScalar* named = find_named(kScalars, name);
  if (!named) return std::nullopt;

  const bool rounds_to_vec4 = layout == Layout::Std140 && (is_array || columns > 1);
  DataType type = laid_out(named->scalar, columns, rows, rounds_to_vec4);
  const registry::Format* format = format_of_vector(named->scalar, rows);
  if (format && columns == 1 && format->bytes == type.stride) set_format(type, *format);
  return type;
}

}  // namespace genvk::amber
