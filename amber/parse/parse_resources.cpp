// Parses BUFFER, IMAGE and SAMPLER statements, and fills buffers from their initializers: a list of
// values, a constant, a series or a file. An image is a buffer that also has a width.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <png.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "amber/data/number_list.h"
#include "amber/model/sampler_words.h"
#include "amber/parse/statements.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

DataType parse_type(Reader& reader, const Script& script) {
  const std::string_view name = reader.word("a data type");
  Layout layout = Layout::Std430;
  if (!reader.accept("STD430") && reader.accept("STD140")) layout = Layout::Std140;
  if (const Structure* structure = find_named(script.structures, name)) {
    const StructLayout& laid_out = structure->layout(layout);
    if (laid_out.error.empty()) return laid_out.type;
    reader.fail(fmt::format("cannot lay out '{}': {}", name, laid_out.error));
  }
  const std::optional<DataType> type = parse_data_type(name, layout);
  if (!type) {
    reader.fail(fmt::format(
        "unknown data type '{}'; use int8 to int64, uint8 to uint64, float16, float, double, "
        "vecN<T>, matCxR<T>, a STRUCT or a format such as R8G8B8A8_UNORM",
        name));
  }
  return *type;
}

/// Returns the size of this many elements, or fails if that is over the limit on a buffer.
size_t bytes_of(const Reader& reader, const Buffer& buffer, Number elements) {
  if (elements * buffer.type.stride > kMaxInputBytes) reader.fail(kBufferTooLarge);
  return static_cast<size_t>(elements) * buffer.type.stride;
}

/// Stores the next number as value `index`, and grows the buffer by whole elements.
void parse_value(Reader& reader, Buffer& buffer, size_t index) {
  const size_t offset = buffer.type.offset_of(index);
  if (offset >= buffer.bytes.size()) {
    const size_t elements = buffer.bytes.size() / buffer.type.stride + 1;
    buffer.bytes.resize(bytes_of(reader, buffer, elements));
  }
  const Scalar scalar = buffer.type.scalar_of(index);
  scalar.store(reader.number(scalar), &buffer.bytes[offset]);
}

void parse_data(Reader& reader, Buffer& buffer) {
  const int first_line = reader.where().line;
  for (size_t i = 0; reader.continue_block("DATA", first_line); ++i) parse_value(reader, buffer, i);
}

/// Parses one number that is to be stored in every member of the type, and so must fit them all.
Number parse_common_number(Reader& reader, const DataType& type) {
  for (const Scalar scalar : type.scalars) {
    // Where the number does not fit, Reader::number throws the error that names the type.
    if (!scalar.parse(reader.peek())) reader.number(scalar);
  }
  return reader.number(type.is_mixed() ? Scalar{Scalar::Kind::Float, 8} : type.scalar);
}

Pattern parse_pattern(Reader& reader, const DataType& type, size_t bytes) {
  if (reader.accept("FILL")) return {bytes, parse_common_number(reader, type)};
  if (reader.accept("SERIES_FROM")) {
    const Number first = parse_common_number(reader, type);
    reader.expect("INC_BY");
    // An integer step is parsed as signed. As a uint64, a step of -1 would be 2^64 - 1, and the
    // sums would no longer be exact.
    const bool is_float = type.scalar.kind == Scalar::Kind::Float && !type.is_mixed();
    return {bytes, first,
            reader.number({is_float ? Scalar::Kind::Float : Scalar::Kind::Signed, 8})};
  }
  if (!reader.peek().empty()) reader.fail_expecting("DATA, FILE, FILL or SERIES_FROM");
  return {bytes};
}

void fill(Buffer& buffer, Number value) {
  const DataType& type = buffer.type;
  std::vector<uint8_t> element(type.stride);
  for (size_t i = 0; i < type.offsets.size(); ++i)
    type.scalar_of(i).store(value, &element[type.offsets[i]]);
  for (size_t at = 0; at < buffer.bytes.size(); at += type.stride) {
    std::memcpy(&buffer.bytes[at], element.data(), type.stride);
  }
}

/// Stores `value`, `value + step` and so on. Floats accumulate in double precision; integers wrap.
void fill_series(Buffer& buffer, Number value, Number step) {
  const DataType& type = buffer.type;
  const bool has_floats = type.has_floats();
  for (size_t i = 0; i < type.value_count(buffer.bytes.size()); ++i) {
    uint8_t* memory = &buffer.bytes[type.offset_of(i)];
    const Scalar scalar = type.scalar_of(i);
    scalar.store(value, memory);
    value = has_floats ? static_cast<double>(value + step) : scalar.load(memory) + step;
  }
}

void load_png(Reader& reader, Buffer& buffer, const std::string& path) {
  const bool is_bgra = buffer.type.channels == "BGRA";
  if (buffer.type.stride != 4 || (!is_bgra && buffer.type.channels != "RGBA")) {
    reader.fail("a PNG file needs a format with four 8-bit channels");
  }
  const std::string file = read_file(path);
  png_image image{.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_memory(&image, file.data(), file.size())) {
    const std::unique_ptr<png_image, void (*)(png_image*)> owner(&image, png_image_free);
    image.format = is_bgra ? PNG_FORMAT_BGRA : PNG_FORMAT_RGBA;
    buffer.extent = {image.width, image.height, 1};
    buffer.bytes.resize(bytes_of(reader, buffer, Number{1} * image.width * image.height));
    if (png_image_finish_read(&image, nullptr, buffer.bytes.data(), 0, nullptr)) return;
  }
  throw InputError({path}, image.message);
}

/// Parses "[TEXT | BINARY | PNG] name" after FILE, and loads that file. PNG is the default.
void parse_file(Reader& reader, Buffer& buffer) {
  const bool is_text = reader.accept("TEXT");
  const bool is_binary = !is_text && reader.accept("BINARY");
  if (!is_text && !is_binary) reader.accept("PNG");
  const std::string path = path_beside(reader.where().file, reader.file_name());
  try {
    if (is_text) {
      size_t count = 0;
      read_number_table(path, read_text(path), buffer.type.has_floats(),
                        [&](const std::string& cell, const Location& where) {
                          Reader number(where, cell);
                          if (cell.find_first_of(" #") != cell.npos)
                            number.fail(fmt::format("expected a number, found '{}'", cell));
                          parse_value(number, buffer, count++);
                        });
    } else if (is_binary) {
      const std::string bytes = read_file(path);
      if (bytes.size() % buffer.type.stride != 0) {
        throw InputError({path}, fmt::format("its {} bytes are not whole elements of {} bytes",
                                             bytes.size(), buffer.type.stride));
      }
      buffer.bytes.assign(bytes.begin(), bytes.end());
    } else {
      load_png(reader, buffer, path);
    }
  } catch (const InputError& error) {
    reader.fail(error.what());
  }
}

Number texel_count(const Buffer& buffer) {
  return Number{1} * buffer.extent.width * buffer.extent.height * buffer.extent.depth *
         buffer.layer_count();
}

/// Parses one option of an image's shape, such as "WIDTH 4". Returns false if none comes next.
bool parse_shape_option(Reader& reader, Buffer& buffer) {
  if (reader.peek().starts_with("DIM_")) {
    buffer.image_type = reader.choice<VkImageType>(
        {{"DIM_1D", VK_IMAGE_TYPE_1D}, {"DIM_2D", VK_IMAGE_TYPE_2D}, {"DIM_3D", VK_IMAGE_TYPE_3D}});
  } else if (reader.accept("WIDTH")) {
    buffer.extent.width = reader.count();
  } else if (reader.accept("HEIGHT")) {
    buffer.extent.height = reader.count();
  } else if (reader.accept("DEPTH")) {
    buffer.extent.depth = reader.count();
  } else if (reader.accept("LAYERS")) {
    buffer.layers = reader.count();
    if (buffer.layers == 0U) reader.fail("LAYERS must be above 0");
  } else if (reader.accept("CUBE")) {
    buffer.is_cube = true;
  } else if (reader.accept("MIP_LEVELS")) {
    buffer.mip_levels = reader.count();
  } else if (reader.accept("SAMPLES")) {
    if (reader.count() != 1) reader.fail("a multisampled image needs a graphics pipeline");
  } else {
    return false;
  }
  return true;
}

void check_shape(Reader& reader, const Buffer& buffer) {
  const auto [width, height, depth] = buffer.extent;
  if ((buffer.image_type == VK_IMAGE_TYPE_1D && height != 1) ||
      (buffer.image_type != VK_IMAGE_TYPE_3D && depth != 1)) {
    reader.fail("HEIGHT needs DIM_2D or DIM_3D, and DEPTH needs DIM_3D");
  }
  if (buffer.layers && (buffer.image_type == VK_IMAGE_TYPE_3D || buffer.is_cube)) {
    reader.fail("LAYERS goes with neither DIM_3D nor CUBE");
  }
  if (buffer.is_cube && (buffer.image_type != VK_IMAGE_TYPE_2D || width != height)) {
    reader.fail("CUBE needs DIM_2D, and a HEIGHT that equals the WIDTH");
  }
  const uint32_t max_levels = std::bit_width(std::max({width, height, depth}));
  if (buffer.mip_levels == 0 || buffer.mip_levels > max_levels) {
    reader.fail(fmt::format("MIP_LEVELS must be from 1 to {} for this size", max_levels));
  }
  if (texel_count(buffer) * buffer.type.stride != buffer.size()) {
    reader.fail(fmt::format("the image is {} x {} x {}, but there is data for {} texels", width,
                            height, uint64_t{depth} * buffer.layer_count(),
                            buffer.size() / buffer.type.stride));
  }
}

/// Consumes one of the words, and returns its index as the Vulkan enumerator.
template <typename Enum>
Enum parse_enumerator(Reader& reader, std::span<const std::string_view> words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (reader.accept(words[i])) return static_cast<Enum>(i);
  }
  reader.fail_expecting(fmt::format("one of {}", fmt::join(words, ", ")));
}

VkSamplerAddressMode parse_address_mode(Reader& reader) {
  // AmberScript's specification and Google's Amber spell this mode differently, so both are taken.
  if (reader.accept("mirrored_clamp_to_edge")) return VK_SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE;
  return parse_enumerator<VkSamplerAddressMode>(reader, kAddressModes);
}

void parse_sampler_option(Reader& reader, VkSamplerCreateInfo& info) {
  if (reader.accept("MAG_FILTER")) {
    info.magFilter = parse_enumerator<VkFilter>(reader, kFilters);
  } else if (reader.accept("MIN_FILTER")) {
    info.minFilter = parse_enumerator<VkFilter>(reader, kFilters);
  } else if (reader.accept("ADDRESS_MODE_U")) {
    info.addressModeU = parse_address_mode(reader);
  } else if (reader.accept("ADDRESS_MODE_V")) {
    info.addressModeV = parse_address_mode(reader);
  } else if (reader.accept("ADDRESS_MODE_W")) {
    info.addressModeW = parse_address_mode(reader);
  } else if (reader.accept("BORDER_COLOR")) {
    info.borderColor = parse_enumerator<VkBorderColor>(reader, kBorderColors);
  } else if (reader.accept("MIN_LOD")) {
    info.minLod = static_cast<float>(reader.real());
  } else if (reader.accept("MAX_LOD")) {
    info.maxLod = static_cast<float>(reader.real());
  } else if (reader.accept("NORMALIZED_COORDS")) {
    info.unnormalizedCoordinates = VK_FALSE;
  } else if (reader.accept("UNNORMALIZED_COORDS")) {
    info.unnormalizedCoordinates = VK_TRUE;
  } else if (reader.accept("COMPARE")) {
    info.compareEnable = reader.on_or_off();
  } else if (reader.accept("COMPARE_OP")) {
    info.compareOp = parse_enumerator<VkCompareOp>(reader, kCompareOps);
  } else {
    reader.fail_expecting("a sampler option such as MIN_FILTER or ADDRESS_MODE_U");
  }
}

void parse_initializer(Reader& reader, Buffer& buffer) {
  const size_t bytes =
      bytes_of(reader, buffer, reader.accept("SIZE") ? reader.count() : texel_count(buffer));
  if (reader.accept("DATA")) {
    parse_data(reader, buffer);
  } else if (reader.accept("FILE")) {
    parse_file(reader, buffer);
  } else if (bytes == 0) {
    reader.fail_expecting("DATA, FILE, or a SIZE or WIDTH above 0");
  } else {
    buffer.pattern = parse_pattern(reader, buffer.type, bytes);
  }
  if (buffer.size() == 0) reader.fail(fmt::format("buffer '{}' has no data", buffer.name));
}

/// Parses the name after ADDRESS_OF. The runner writes the address, once the device has given one.
void parse_address(Reader& reader, const Script& script, Buffer& buffer) {
  if (buffer.type.stride != sizeof(VkDeviceAddress)) {
    reader.fail("ADDRESS_OF needs a data type of 8 bytes, such as uint64");
  }
  buffer.address_of = reader.reference(script.buffers, "buffer");
  buffer.bytes.resize(sizeof(VkDeviceAddress));
}

}  // namespace

void expand_pattern(Buffer& buffer) {
  const std::optional<Pattern> pattern = std::exchange(buffer.pattern, std::nullopt);
  if (!pattern) return;
  buffer.bytes.resize(pattern->bytes);
  if (pattern->step) {
    fill_series(buffer, pattern->first, *pattern->step);
  } else {
    fill(buffer, pattern->first);
  }
}

void parse_contents(Reader& reader, Buffer& buffer) {
  parse_initializer(reader, buffer);
  expand_pattern(buffer);
}

Buffer parse_buffer(Reader& reader, const Script& script) {
  Buffer buffer{.name = reader.new_name(script.buffers, "buffer")};
  if (!reader.accept("DATA_TYPE") && !reader.accept("FORMAT")) {
    reader.fail_expecting("DATA_TYPE or FORMAT");
  }
  buffer.type = parse_type(reader, script);
  while (parse_shape_option(reader, buffer)) {
  }
  if (reader.accept("ADDRESS_OF")) {
    parse_address(reader, script, buffer);
  } else {
    parse_initializer(reader, buffer);
  }
  if (buffer.extent.width != 0) check_shape(reader, buffer);
  return buffer;
}

Buffer parse_image(Reader& reader, const Script& script) {
  Buffer image = parse_buffer(reader, script);
  if (image.extent.width == 0) reader.fail("an image needs a WIDTH");
  return image;
}

Sampler parse_sampler(Reader& reader, const Script& script) {
  Sampler sampler{.name = reader.new_name(script.samplers, "sampler")};
  VkSamplerCreateInfo& info = sampler.info;
  while (!reader.peek().empty()) parse_sampler_option(reader, info);
  // Vulkan requires both to be 0 with unnormalized coordinates.
  if (info.unnormalizedCoordinates) info.minLod = info.maxLod = 0;
  if (info.maxLod < info.minLod) reader.fail("MAX_LOD is below MIN_LOD");
  return sampler;
}

}  // namespace genvk::amber
