// Packs numbers from the command line or a file into the layout that a shader declares. For
// example, "--push 8,2" for { uint count; float gain; } stores the integer 8 at byte 0 and 2.0 at
// byte 4. A value that is missing, or that its type cannot hold, is an error rather than a guess.
#include "tools/bare_shader/shader_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "amber/data/number_list.h"
#include "amber/parse/reader.h"
#include "amber/reflect/block_layout.h"
#include "amber/reflect/clspv_reflection.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::tools {
namespace {

using namespace amber;

using Kind = Scalar::Kind;

/// Any name that is not a script's type gives uint32, which is how Vulkan passes a "bool".
Scalar scalar_named(const std::string& name) {
  return parse_data_type(name).value_or(DataType{}).scalar;
}

/// Returns a value's bits, or nothing if the text is not a number that the type can hold. Scripts
/// let integers wrap and floats overflow, but on the command line that is more likely a mistake. A
/// hexadecimal number gives the bits themselves.
std::optional<uint64_t> parse_exactly(std::string text, Scalar scalar) {
  text = lower_case(text);
  if (scalar.kind != Kind::Float && (text == "true" || text == "false")) return text == "true";
  if (text.starts_with("0x")) scalar.kind = Kind::Unsigned;
  const std::optional<Number> value = scalar.parse(text);
  if (!value) return std::nullopt;
  const uint64_t bits = Specialization::of(0, scalar, *value).bits;
  const bool fits =
      scalar.kind == Kind::Float
          ? std::isinf(scalar.load(reinterpret_cast<const uint8_t*>(&bits))) == std::isinf(*value)
          : *value == 0 || (*value < 0) == text.starts_with('-');
  return fits ? std::optional(bits) : std::nullopt;
}

/// The contents of an "@FILE": numbers if `text` is set, and otherwise raw bytes.
struct DataFile {
  std::string bytes;
  std::optional<std::string> text;
};

/// Whether the text has a digit, no control character, and less than an eighth of non-ASCII bytes.
bool looks_like_numbers(std::string_view text) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
  return text.find_first_of("0123456789") != text.npos && std::ranges::none_of(text, is_control) &&
         std::ranges::count_if(text, [](unsigned char c) { return c > '~'; }) * 8 <
             std::ssize(text);
}

/// Reads a file as text or as bytes, by its extension, or for an unknown one by its contents.
DataFile read_data_file(const std::string& path) {
  constexpr std::string_view kContainers[] = {".npy", ".npz", ".xlsx", ".xls",  ".ods", ".gz",
                                              ".zip", ".png", ".jpg",  ".jpeg", ".wav"};
  const std::string extension = extension_of(path);
  if (has_number_extension(path)) return {.text = read_text(path)};
  DataFile file{.bytes = read_file(path)};
  if (std::ranges::count(kContainers, extension) != 0) {
    throw InputError({path}, fmt::format("a {} file is not decoded; export its numbers as .csv, or "
                                         "name it .bin to give its bytes as they are",
                                         extension));
  }
  if (extension == ".bin" || extension == ".raw") return file;
  file.text = decode_text(file.bytes);
  if (file.text && !looks_like_numbers(*file.text)) file.text.reset();
  return file;
}

SpecializedValues specialized_values(const Pipeline& pipeline) {
  SpecializedValues values;
  for (const Specialization& each : pipeline.specializations) values[each.id] = each.bits;
  return values;
}

/// Lists the first few values' names and types, for an error message.
std::string describe(const std::vector<BlockValue>& values) {
  constexpr size_t kMaxListed = 16;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(values.size(), kMaxListed); ++i)
    items.push_back(fmt::format("{} ({})", printable(values[i].name), values[i].scalar_type));
  if (values.size() > kMaxListed) items.emplace_back("...");
  return fmt::format("{}", fmt::join(items, ", "));
}

/// clspv declares every integer as unsigned, so a negative number suits any of its integers.
bool is_from_clspv(const Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.interface.instruction_sets, [](const std::string& set) {
    return set.starts_with(kClspvReflectionSet);
  });
}

/// The values of a push constant block, and how far their declared types can be trusted.
struct PushBlock {
  std::vector<BlockValue> values;
  /// How many values must be given. The kernels of a clspv module share one block that fits the
  /// largest of them, so a kernel may need only the first few.
  size_t min_values = 0;
  bool has_signs = true;  ///< False for clspv, which declares every integer as unsigned.
  bool has_types = true;  ///< False if clspv declared every value, floats too, as uint32.
};

/// Returns nothing if the block's values cannot be listed.
std::optional<PushBlock> read_push_block(const Pipeline& pipeline, const EntryPoint& entry) {
  const Definitions ids(pipeline.module, {pipeline.name});
  const auto layout = layout_of_block(ids, *entry.push_constants, specialized_values(pipeline),
                                      LastArray::Expanded);
  if (!layout || layout->fixed.empty()) return std::nullopt;
  PushBlock block{layout->fixed, layout->fixed.size()};
  if (!is_from_clspv(pipeline)) return block;

  uint32_t end = 0;
  for (const KernelArgument& argument : read_kernel_arguments(pipeline.module, entry.name))
    end = std::max(end, argument.push_constant_end);
  if (end != 0)
    block.min_values =
        std::ranges::count_if(block.values, [&](auto& each) { return each.offset < end; });
  block.has_signs = false;
  block.has_types = std::ranges::count(block.values, "uint32", &BlockValue::scalar_type) !=
                    std::ssize(block.values);
  // Infer the floats from how the module uses each word. That is unsafe with several kernels, since
  // another kernel may read the same word as an integer.
  if (block.has_types || pipeline.interface.entry_points.size() > 1) return block;
  const std::vector<uint32_t> floats = words_read_as_floats(ids, *entry.push_constants);
  for (BlockValue& value : block.values) {
    if (std::ranges::count(floats, value.offset) != 0) value.scalar_type = "float";
  }
  return block;
}

void store_push_constant(Buffer& buffer, const PushBlock& block, size_t index,
                         const std::string& text) {
  const BlockValue& value = block.values[index];
  Scalar scalar = scalar_named(value.scalar_type);
  if (!block.has_signs && scalar.kind == Kind::Unsigned && text.starts_with('-'))
    scalar.kind = Kind::Signed;
  if (!block.has_types && text.find('.') != text.npos) scalar.kind = Kind::Float;
  const std::optional<uint64_t> bits = parse_exactly(text, scalar);
  if (!bits) {
    throw InputError(
        {"--push"}, fmt::format("'{}' is of type {}, which cannot hold '{}'", printable(value.name),
                                value.scalar_type, printable(text)));
  }
  buffer.bytes.resize(std::max<size_t>(buffer.bytes.size(), value.offset + scalar.bytes));
  std::memcpy(&buffer.bytes[value.offset], &*bits, scalar.bytes);
}

/// Returns the offset of the byte after the value.
size_t end_of(const BlockValue& value) {
  return value.offset + scalar_named(value.scalar_type).bytes;
}

/// Returns the data type of a buffer that holds this block: a plain scalar if all values have one
/// type and no padding, and otherwise a structure. Returns nothing if values overlap.
std::optional<DataType> type_of(const BlockLayout& layout) {
  DataType type{.offsets = {}, .stride = layout.stride};
  size_t end = 0;
  bool has_padding = false;
  for (const auto* values : {&layout.fixed, &layout.repeated}) {
    for (const BlockValue& value : *values) {
      if (value.offset < end) return std::nullopt;
      has_padding |= value.offset != end;
      end = end_of(value);
      type.offsets.push_back(value.offset);
      type.scalars.push_back(scalar_named(value.scalar_type));
    }
  }
  if (type.offsets.empty()) return std::nullopt;
  type.scalar = type.scalars[0];
  if (layout.repeated.empty()) {
    type.stride = end;
  } else {
    type.leading_values = layout.fixed.size();
    type.leading_bytes = layout.repeated[0].offset;
    if (end - type.leading_bytes > type.stride) return std::nullopt;
    has_padding |= end - type.leading_bytes != type.stride;
  }
  if (has_padding || type.is_mixed()) return type;
  return parse_data_type(type.scalar.name());
}

/// Grows the buffer, by whole elements, until it holds this many values.
void grow(Buffer& buffer, Number values, const Location& where) {
  const DataType& type = buffer.type;
  const Number elements = std::ceil((values - type.leading_values) / type.values_per_element());
  const Number bytes = type.leading_bytes + std::max<Number>(elements, 0) * type.stride;
  if (bytes > kMaxInputBytes) throw InputError(where, kBufferTooLarge);
  buffer.bytes.resize(std::max(buffer.bytes.size(), static_cast<size_t>(bytes)));
}

/// Stores one number as value `index`. Without `has_signs`, an integer may wrap into its type.
void store_cell(Buffer& buffer, size_t index, const std::string& cell, bool has_signs,
                const Location& where) {
  const Scalar scalar = buffer.type.scalar_of(index);
  const std::optional<Number> value = scalar.parse(cell);
  if (!value || ((has_signs || scalar.kind == Kind::Float) && !parse_exactly(cell, scalar))) {
    throw InputError(where, fmt::format("expected a number of type {}, found '{}'", scalar.name(),
                                        printable(cell.substr(0, 60))));
  }
  if (buffer.type.offset_of(index) >= buffer.bytes.size()) grow(buffer, index + 1, where);
  scalar.store(*value, &buffer.bytes[buffer.type.offset_of(index)]);
}

/// Fills a buffer from "zeros:N" or "range:N", and returns false if the data is neither.
bool fill_pattern(Buffer& buffer, const std::string& data, const Location& option) {
  const bool is_range = data.starts_with("range:");
  if (!is_range && !data.starts_with("zeros:")) return false;
  Reader reader(option, std::string_view(data).substr(data.find(':') + 1));
  // N counts elements of a type that the user names, such as vec4<float>, but single values of a
  // structure that comes from the shader.
  const size_t per_count = buffer.type.is_structure() ? 1 : buffer.type.values_per_element();
  grow(buffer, Number{1} * reader.count() * per_count, option);
  reader.end_statement();
  for (size_t i = 0; is_range && i < buffer.type.value_count(buffer.bytes.size()); ++i)
    buffer.type.scalar_of(i).store(i, &buffer.bytes[buffer.type.offset_of(i)]);
  return true;
}

void fill_from_bytes(Buffer& buffer, const std::string& path, const std::string& bytes) {
  // Structures are not checked, because the file may have more or less padding after the last one.
  if (!buffer.type.is_structure() && bytes.size() % buffer.type.stride != 0) {
    throw InputError({path}, fmt::format("its {} bytes are not whole elements of {} bytes",
                                         bytes.size(), buffer.type.stride));
  }
  buffer.bytes.assign(bytes.begin(), bytes.end());
}

void fill_buffer(Buffer& buffer, const std::string& data, bool has_signs, const Location& option) {
  if (fill_pattern(buffer, data, option)) return;
  size_t count = 0;
  const TakeCell take = [&](const std::string& cell, const Location& where) {
    store_cell(buffer, count++, cell, has_signs, where);
  };
  if (data.starts_with('@')) {
    const std::string path = data.substr(1);
    const DataFile file = read_data_file(path);
    if (!file.text) return fill_from_bytes(buffer, path, file.bytes);
    try {
      read_number_table(path, *file.text, buffer.type.has_floats(), take);
    } catch (const InputError& error) {
      if (has_number_extension(path)) throw;
      throw InputError(fmt::format("{}; to give a text file's bytes, name it .bin", error.what()));
    }
  } else {
    for (const std::string& word : split_list(data, option)) take(word, option);
  }
  const size_t capacity = buffer.type.value_count(buffer.bytes.size());
  if (count > buffer.type.leading_values && count < capacity) {
    throw InputError(option,
                     fmt::format("{} values leave the last element {} short of its {}", count,
                                 capacity - count, buffer.type.values_per_element()));
  }
  if (count < buffer.type.leading_values) buffer.bytes.resize(buffer.type.offset_of(count));
}

}  // namespace

std::vector<std::string> split_list(const std::string& list, const Location& option) {
  std::vector<std::string> words;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    std::istringstream cell(list.substr(start, end - start));
    const size_t before = words.size();
    for (std::string word; cell >> word;) words.push_back(word);
    if (words.size() == before && end < list.size())
      throw InputError(option, fmt::format("value {} is missing", before + 1));
    start = end + 1;
  }
  return words;
}

Buffer parse_data(const DataType& type, const std::string& data, const Location& option,
                  bool has_signs) {
  Buffer buffer{.type = type};
  fill_buffer(buffer, data, has_signs, option);
  if (buffer.bytes.empty()) throw InputError(option, "there is no data");
  return buffer;
}

Specialization parse_specialization(const std::string& argument, const ShaderInterface& shader) {
  const Location where{"--spec " + argument};
  const auto [id, text] = split_at(argument, '=');
  std::vector<std::string> choices;
  for (const SpecConstant& constant : shader.spec_constants) {
    choices.push_back(fmt::format("{} ({})", constant.id, constant.scalar_type));
    if (id != std::to_string(constant.id)) continue;
    const Scalar scalar = scalar_named(constant.scalar_type);
    const std::optional<uint64_t> bits = parse_exactly(text, scalar);
    if (!bits || (constant.scalar_type == "bool" && *bits > 1))
      throw InputError(where, "expected ID=VALUE, of type " + constant.scalar_type);
    return {constant.id, scalar.bytes, *bits};
  }
  if (choices.empty()) throw InputError(where, "the shader has no specialization constants");
  throw InputError(
      where, fmt::format("expected ID=VALUE, with one of the IDs {}", fmt::join(choices, ", ")));
}

Buffer parse_push_constants(const std::string& text, const Pipeline& pipeline,
                            const EntryPoint& entry, const Location& shader) {
  const Location option{"--push"};
  const std::optional<PushBlock> block = read_push_block(pipeline, entry);
  const DataFile file =
      text.starts_with('@') ? read_data_file(text.substr(1)) : DataFile{.text = ""};
  Buffer buffer{.name = "push constants", .bytes = {file.bytes.begin(), file.bytes.end()}};
  if (!file.text) {
    const size_t min_bytes =
        block && block->min_values != 0 ? end_of(block->values[block->min_values - 1]) : 1;
    if (buffer.bytes.size() >= min_bytes) return buffer;
    throw InputError(option, fmt::format("the shader takes {} bytes, but the file has {}",
                                         min_bytes, buffer.bytes.size()));
  }
  if (!block)
    throw InputError(shader,
                     "the push constants cannot be listed; give their bytes with --push @FILE.bin");

  std::vector<std::string> words;
  if (text.starts_with('@')) {
    read_number_table(text.substr(1), *file.text, true,
                      [&](const std::string& cell, const Location&) { words.push_back(cell); });
  } else {
    words = split_list(text, option);
  }
  if (words.size() < block->min_values || words.size() > block->values.size()) {
    throw InputError(shader, fmt::format("the shader needs --push with {} value{}, not {}: {}",
                                         block->min_values, block->min_values == 1 ? "" : "s",
                                         words.size(), describe(block->values)));
  }
  buffer.bytes.assign(end_of(block->values.back()), 0);
  for (size_t i = 0; i < words.size(); ++i) store_push_constant(buffer, *block, i, words[i]);
  return buffer;
}

Buffer parse_buffer_data(const std::string& data, const std::string& type_name,
                         const Pipeline& pipeline, const ShaderResource& resource,
                         const Location& option) {
  const std::optional<BlockLayout> layout =
      layout_of_block(Definitions(pipeline.module, option), resource.variable,
                      specialized_values(pipeline), LastArray::Open);
  std::optional<DataType> type = layout ? type_of(*layout) : std::nullopt;
  if (!type && (resource.is_homogeneous || data.starts_with("zeros:")))
    type = parse_data_type(resource.scalar_type);
  if (!type_name.empty()) type = parse_data_type(type_name);
  if (!type) {
    throw InputError(
        option, type_name.empty()
                    ? "the block's members cannot be listed; give a type, as in NAME:float=DATA"
                    : "unknown type; use one such as float, int32 or uint8");
  }
  Buffer buffer = parse_data(*type, data, option, !is_from_clspv(pipeline));
  if (layout && !layout->fixed.empty() && buffer.bytes.size() < end_of(layout->fixed.back())) {
    throw InputError(option, fmt::format("the data ends before the block's {} values do: {}",
                                         layout->fixed.size(), describe(layout->fixed)));
  }
  return buffer;
}

}  // namespace genvk::tools
