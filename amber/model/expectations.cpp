// The comparisons behind each form of EXPECT. The parser has already checked that every offset and
// area lies inside its buffer, so nothing here checks bounds.
#include "amber/model/expectations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include "support/invariant.h"

namespace genvk::amber {
namespace {

// The defaults of Google's Amber, which the published scripts were written against.
constexpr Tolerance kFloatTolerance{1e-6, true};
constexpr Tolerance kColorTolerance{0.002, false};

/// Counts the values checked, and keeps the description of the first that is wrong.
class Tally {
 public:
  template <typename Describe>
  void add(bool is_right, const Describe& describe) {
    ++checked_;
    if (!is_right && wrong_++ == 0) first_ = describe();
  }

  Verdict verdict() const {
    if (wrong_ <= 1) return {checked_, first_};
    return {checked_, fmt::format("{} ({} of {} values are wrong)", first_, wrong_, checked_)};
  }

 private:
  size_t checked_ = 0;
  size_t wrong_ = 0;
  std::string first_;
};

/// Any NaN matches any other NaN, and an infinity matches only itself.
bool is_within(Number actual, Number expected, Tolerance tolerance) {
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) && std::isnan(expected);
  if (std::isinf(actual) || std::isinf(expected)) return actual == expected;
  const Number scale = tolerance.is_percent ? std::fabs(expected) / 100 : 1;
  return std::fabs(actual - expected) <= tolerance.amount * scale;
}

bool is_float_within_any(Scalar type, Number actual, Number expected,
                         std::span<const Tolerance> extra_tolerances) {
  return type.kind == Scalar::Kind::Float &&
         std::ranges::any_of(extra_tolerances, [&](Tolerance tolerance) {
           return is_within(actual, expected, tolerance);
         });
}

/// One given tolerance applies to every component. Of several, each applies to its own.
Tolerance tolerance_for(size_t component, const std::vector<Tolerance>& given, Tolerance usual) {
  if (given.size() == 1) return given[0];
  return component < given.size() ? given[component] : usual;
}

bool holds(Comparison comparison, Number actual, Number expected, Tolerance tolerance) {
  switch (comparison) {
    case Comparison::Equal: return is_within(actual, expected, tolerance);
    case Comparison::NotEqual: return !is_within(actual, expected, tolerance);
    case Comparison::Less: return actual < expected;
    case Comparison::LessOrEqual: return actual <= expected;
    case Comparison::Greater: return actual > expected;
    case Comparison::GreaterOrEqual: return actual >= expected;
  }
  return false;
}

/// Describes a wrong value. `index` counts values from the byte offset `start`.
std::string describe(const Buffer& buffer, size_t start, size_t index, const std::string& expected,
                     Number actual) {
  const DataType& type = buffer.type;
  const size_t offset = start + type.offset_of(index);
  return fmt::format("{}[{}] (IDX {}): expected {}, actual {}", buffer.name,
                     type.is_structure() ? index : offset / type.scalar.bytes, offset, expected,
                     type.scalar_of(index).text(actual));
}

/// Carries out EQ_BUFFER, which compares each value's bits and ignores padding.
Verdict check_bytes(const Buffer& buffer, Bytes contents, Bytes reference,
                    std::span<const Tolerance> extra_tolerances) {
  Tally tally;
  for (size_t i = 0; i < buffer.type.value_count(contents.size()); ++i) {
    const Scalar scalar = buffer.type.scalar_of(i);
    const size_t offset = buffer.type.offset_of(i);
    const Number actual = scalar.load(&contents[offset]);
    const Number expected = scalar.load(&reference[offset]);
    tally.add(std::memcmp(&contents[offset], &reference[offset], scalar.bytes) == 0 ||
                  is_float_within_any(scalar, actual, expected, extra_tolerances),
              [&] { return describe(buffer, 0, i, scalar.text(expected), actual); });
  }
  return tally.verdict();
}

double root_mean_square_error(const DataType& type, Bytes a, Bytes b) {
  const size_t count = type.value_count(a.size());
  Number sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const Number difference = type.load(a, i) - type.load(b, i);
    sum += difference * difference;
  }
  return static_cast<double>(std::sqrt(sum / count));
}

/// Returns the earth mover's distance between the two images' histograms, from 0 to 1, for the
/// 8-bit channel that differs most. In one dimension, that distance is the sum of the absolute
/// differences of the cumulative histograms.
double histogram_distance(const DataType& type, Bytes a, Bytes b) {
  const size_t texels = a.size() / type.stride;
  double largest = 0;
  for (const uint32_t channel : type.offsets) {
    std::array<int64_t, 256> surplus{};
    for (size_t at = channel; at < a.size(); at += type.stride) {
      ++surplus[a[at]];
      --surplus[b[at]];
    }
    int64_t carried = 0;
    double work = 0;
    for (const int64_t in_bin : surplus) {
      carried += in_bin;
      work += static_cast<double>(std::abs(carried));
    }
    largest = std::max(largest, work / static_cast<double>(texels * surplus.size()));
  }
  return largest;
}

/// Returns a channel as a shader would read it. An integer channel is divided by 255, as a script's
/// expected colours are, and an sRGB channel is converted to linear.
Number channel_value(const DataType& type, const uint8_t* memory) {
  const Number value = type.scalar.load(memory);
  const Number range = std::ldexp(Number{1}, static_cast<int>(type.scalar.bytes) * 8);
  if (type.numeric == "SFLOAT") return value;
  if (type.numeric == "UNORM") return value / (range - 1);
  if (type.numeric == "SNORM") return std::max<Number>(value / (range / 2 - 1), -1);
  const Number scaled = value / 255;
  if (type.numeric != "SRGB") return scaled;
  return scaled <= 0.04045 ? scaled / 12.92 : std::pow((scaled + 0.055) / 1.055, 2.4);
}

}  // namespace

std::optional<Tolerance> parse_tolerance(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  if (is_percent) text.remove_suffix(1);
  const std::optional<Number> amount = Scalar{Scalar::Kind::Float, 8}.parse(text);
  if (!amount || std::isnan(*amount) || *amount < 0) return std::nullopt;
  return Tolerance{static_cast<double>(*amount), is_percent};
}

Verdict check(const ExpectValues& expect, const Buffer& buffer, Bytes contents,
              std::span<const Tolerance> extra_tolerances) {
  constexpr std::array kRelations{"", "not ", "below ", "at most ", "above ", "at least "};
  const bool is_equality = expect.comparison == Comparison::Equal;
  Tally tally;
  for (size_t i = 0; i < expect.values.size(); ++i) {
    const size_t index = expect.first_value + i;
    const Scalar scalar = buffer.type.scalar_of(index);
    const bool is_float = scalar.kind == Scalar::Kind::Float;
    const size_t offset = expect.offset + buffer.type.offset_of(index);
    const Number actual = scalar.load(&contents[offset]);
    const Number written = expect.values[i];
    // The script's number is rounded to a float, since that is the best that a shader could store.
    const Number expected = is_float && scalar.bytes < 8 ? static_cast<float>(written) : written;
    const Tolerance tolerance = tolerance_for(i % buffer.type.offsets.size(), expect.tolerances,
                                              is_float ? kFloatTolerance : Tolerance{});
    const bool is_right =
        holds(expect.comparison, actual, expected, tolerance) ||
        (is_equality && is_float_within_any(scalar, actual, expected, extra_tolerances));
    tally.add(is_right, [&] {
      std::string wanted = kRelations[static_cast<int>(expect.comparison)] + scalar.text(expected);
      if (!expect.tolerances.empty()) {
        wanted += fmt::format(" within {}{}", tolerance.amount, tolerance.is_percent ? "%" : "");
      }
      return describe(buffer, expect.offset, index, wanted, actual);
    });
  }
  return tally.verdict();
}

Verdict check(const ExpectBuffer& expect, const Buffer& buffer, Bytes contents, Bytes reference,
              std::span<const Tolerance> extra_tolerances) {
  using Measure = ExpectBuffer::Measure;
  invariant(contents.size() == reference.size(), "compared buffers have the same size");
  if (expect.measure == Measure::Bytes)
    return check_bytes(buffer, contents, reference, extra_tolerances);
  const bool is_rms = expect.measure == Measure::RootMeanSquare;
  const double distance = is_rms ? root_mean_square_error(buffer.type, contents, reference)
                                 : histogram_distance(buffer.type, contents, reference);
  Verdict verdict{buffer.type.value_count(contents.size())};
  if (std::isnan(distance) || distance > expect.tolerance) {
    verdict.failure = fmt::format("{}: expected a {} of at most {}, actual {}", buffer.name,
                                  is_rms ? "root mean square error" : "histogram distance",
                                  expect.tolerance, distance);
  }
  return verdict;
}

Verdict check(const ExpectColor& expect, const Buffer& image, Bytes contents) {
  const DataType& type = image.type;
  const VkOffset2D corner = expect.area.offset;
  const VkExtent2D size = expect.area.extent;
  Tally tally;
  for (size_t texel = 0; texel < size_t{size.width} * size.height; ++texel) {
    const size_t x = corner.x + texel % size.width;
    const size_t y = corner.y + texel / size.width;
    for (size_t channel = 0; channel < expect.color.size(); ++channel) {
      const char letter = "RGBA"[channel];
      const size_t stored_as = type.channels.find(letter);
      Number actual = letter == 'A' ? 1 : 0;  // What a shader reads from a missing channel.
      if (stored_as != type.channels.npos) {
        const size_t offset = (y * image.extent.width + x) * type.stride + type.offsets[stored_as];
        actual = channel_value(type, &contents[offset]);
      }
      const Tolerance tolerance = tolerance_for(channel, expect.tolerances, kColorTolerance);
      tally.add(is_within(actual, expect.color[channel] / Number{255}, tolerance), [&] {
        return fmt::format("{} at {}, {}: expected {} {}, actual {:.4g}", image.name, x, y, letter,
                           expect.color[channel], static_cast<double>(actual * 255));
      });
    }
  }
  return tally.verdict();
}

}  // namespace genvk::amber
