// Formats the records of printf.h, by the rules of section 6.15.14 of the OpenCL C specification.
// They are C's, with a vector size between the precision and the length: "%5.2v4hlf" prints four
// floats with commas between them. Each component goes to the C library's snprintf, with a
// conversion that is rebuilt from the checked parts, so the kernel's text never reaches it.

#include "abi/printf.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <optional>
#include <string_view>
#include <vector>

#include "abi/opencl_kernel.h"

namespace genvk::abi {
namespace {

using Kind = PrintfValue::Kind;

/// A width or a precision may have this many digits, which bounds the text of one value.
constexpr size_t kMaxDigits = 4;

struct Value {
  PrintfValue shape;
  std::vector<uint64_t> components;
};

/// One conversion specification, without its percent sign.
struct Conversion {
  /// The flags, the width and the precision.
  std::string layout;
  /// The size of an integer that the length modifier names.
  uint32_t bytes = 4;
  char letter = 0;
};

/// Decodes a record's values, up to the first that is malformed.
std::vector<Value> read_values(std::span<const uint32_t> words) {
  std::vector<Value> values;
  while (!words.empty()) {
    const auto shape = std::bit_cast<PrintfValue>(words[0]);
    const size_t stride = shape.component_bytes > 4 ? 2 : 1;
    words = words.subspan(1);
    if (shape.components == 0 || stride * shape.components > words.size()) break;
    Value& value = values.emplace_back(Value{shape});
    for (uint32_t i = 0; i < shape.components; ++i, words = words.subspan(stride)) {
      value.components.push_back(words[0] | (stride == 2 ? uint64_t{words[1]} << 32 : 0));
    }
  }
  return values;
}

std::optional<std::string> string_at(uint64_t pointer, std::span<const uint8_t> strings) {
  const uint64_t offset = pointer - address::kConstantData;
  if (offset >= strings.size()) return std::nullopt;
  const std::span<const uint8_t> rest = strings.subspan(offset);
  return std::string(rest.begin(), std::ranges::find(rest, 0));
}

/// Removes and returns the first characters of `text` that are among `allowed`, up to `most`.
std::string_view take(std::string_view& text, std::string_view allowed, size_t most) {
  const std::string_view taken = text.substr(0, std::min(text.find_first_not_of(allowed), most));
  text.remove_prefix(taken.size());
  return taken;
}

/// Parses what follows a percent sign, and removes it from `text`.
Conversion take_conversion(std::string_view& text) {
  constexpr std::string_view kDigits = "0123456789";
  Conversion conversion;
  conversion.layout += take(text, "-+ #0", text.size());
  conversion.layout += take(text, kDigits, kMaxDigits);
  if (!take(text, ".", 1).empty()) (conversion.layout += '.') += take(text, kDigits, kMaxDigits);
  // The value itself says how many components it has.
  if (!take(text, "v", 1).empty()) take(text, kDigits, 2);
  const std::string_view length = take(text, "hlz", 2);
  if (length == "hh") conversion.bytes = 1;
  if (length == "h") conversion.bytes = 2;
  if (length == "l" || length == "ll" || length == "z") conversion.bytes = 8;
  const std::string_view letter = take(text, "diouxXfFeEgGaAcsp%", 1);
  conversion.letter = letter.empty() ? 0 : letter[0];
  return conversion;
}

template <typename T>
std::string print(const Conversion& conversion, const std::string& ending, T value) {
  const std::string format = '%' + conversion.layout + ending;
  std::string text(std::max(std::snprintf(nullptr, 0, format.c_str(), value), 0), 0);
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

double float_of(uint64_t bits, uint32_t bytes) {
  if (bytes == 8) return std::bit_cast<double>(bits);
  if (bytes == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const int fraction = static_cast<int>(bits & 1023);
  const double finite =
      std::ldexp(fraction + (exponent != 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  const double magnitude = exponent != 31 ? finite : fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::optional<std::string> print_component(const Conversion& conversion, PrintfValue shape,
                                           uint64_t bits, std::span<const uint8_t> strings) {
  const char letter = conversion.letter;
  const bool wants_float = std::string_view("fFeEgGaA").find(letter) != std::string_view::npos;
  if (wants_float != (shape.kind == Kind::Float)) return std::nullopt;
  if (wants_float) return print(conversion, {letter}, float_of(bits, shape.component_bytes));
  if (letter == 'c') return print(conversion, "c", static_cast<int>(bits & 0xff));
  if (letter == 's') {
    const std::optional<std::string> text = string_at(bits, strings);
    return print(conversion, "s", text.value_or("(null)").c_str());
  }
  if (letter == 'p') return print(conversion, "s", print({"#"}, "lx", bits).c_str());
  const uint32_t bytes = std::clamp<uint32_t>(shape.component_bytes, 1, conversion.bytes);
  const uint32_t spare = 64 - 8 * bytes;
  if (letter == 'd' || letter == 'i') {
    return print(conversion, "ld", static_cast<int64_t>(bits << spare) >> spare);
  }
  return print(conversion, {'l', letter}, bits << spare >> spare);
}

std::optional<std::string> print_value(const Conversion& conversion, const Value& value,
                                       std::span<const uint8_t> strings) {
  std::string text;
  for (size_t i = 0; i < value.components.size(); ++i) {
    const auto component = print_component(conversion, value.shape, value.components[i], strings);
    if (!component) return std::nullopt;
    text += (i == 0 ? "" : ",") + *component;
  }
  return text;
}

void print_record(std::span<const Value> values, std::span<const uint8_t> strings,
                  std::string& output) {
  if (values.empty()) return;
  const std::string format = string_at(values[0].components[0], strings).value_or("");
  size_t next = 1;
  for (std::string_view rest = format; !rest.empty();) {
    const std::string_view start = rest;
    rest.remove_prefix(1);
    std::optional<std::string> text;
    if (start[0] == '%') {
      const Conversion conversion = take_conversion(rest);
      if (conversion.letter == '%') {
        text.emplace(1, '%');
      } else if (conversion.letter != 0 && next < values.size()) {
        text = print_value(conversion, values[next++], strings);
      }
    }
    output += text ? *text : start.substr(0, start.size() - rest.size());
  }
}

}  // namespace

std::string format_printf_buffer(std::span<const uint32_t> buffer,
                                 std::span<const uint8_t> strings) {
  std::string output;
  if (buffer.empty()) return output;
  std::span<const uint32_t> rest = buffer.subspan(1);
  rest = rest.first(std::min<size_t>(rest.size(), buffer[0] / 4));
  while (!rest.empty() && rest[0] >= 4 && rest[0] / 4 <= rest.size()) {
    print_record(read_values(rest.subspan(1, rest[0] / 4 - 1)), strings, output);
    rest = rest.subspan(rest[0] / 4);
  }
  return output;
}

}  // namespace genvk::abi
