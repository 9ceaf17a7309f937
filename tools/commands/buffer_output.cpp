// Encodes a buffer as a listing, a list of numbers or a PNG picture.
#include "tools/commands/buffer_output.h"

#include <fmt/format.h>
#include <png.h>

#include "amber/data/number_list.h"
#include "support/files.h"

namespace genvk::tools {
namespace {

std::string value_text(const amber::Buffer& buffer, size_t index) {
  return buffer.type.scalar_of(index).text(buffer.type.load(buffer.bytes, index));
}

std::string encode_png(const amber::Buffer& buffer, const std::string& path) {
  if (buffer.type.stride != 4 || buffer.type.scalar.kind == amber::Scalar::Kind::Float ||
      buffer.extent.width == 0 || buffer.extent.depth != 1 || buffer.layer_count() != 1) {
    throw InputError({path},
                     "a picture needs a WIDTH, a HEIGHT, one layer and four 8-bit channels");
  }
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = buffer.extent.width,
                  .height = buffer.extent.height,
                  .format = buffer.type.channels == "BGRA" ? PNG_FORMAT_BGRA : PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (!png_image_write_to_memory(&image, file.data(), &size, 0, buffer.bytes.data(), 0, nullptr)) {
    throw InputError({path}, image.message);
  }
  return file.substr(0, size);
}

}  // namespace

std::string buffer_listing(const amber::Buffer& buffer) {
  constexpr size_t kValuesPerLine = 8;
  const size_t count = buffer.type.value_count(buffer.bytes.size());
  std::string text = fmt::format("{} ({} x {}):", buffer.name, count,
                                 buffer.type.is_mixed() ? "mixed" : buffer.type.scalar.name());
  for (size_t i = 0; i < count; ++i) {
    if (i % kValuesPerLine == 0) text += fmt::format("\n{:>6}:", i);
    text += " " + value_text(buffer, i);
  }
  return text + "\n";
}

void save_buffer(const amber::Buffer& buffer, const std::string& path) {
  if (extension_of(path) == ".png") return write_file(path, encode_png(buffer, path));
  if (!amber::has_number_extension(path)) {
    return write_file(path, std::string(buffer.bytes.begin(), buffer.bytes.end()));
  }
  std::string text;
  for (size_t i = 0; i < buffer.type.value_count(buffer.bytes.size()); ++i) {
    text += value_text(buffer, i) + "\n";
  }
  write_file(path, text);
}

}  // namespace genvk::tools
