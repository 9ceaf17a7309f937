// Whole-file reads and writes, and the conversion of text files to UTF-8.
#include "support/files.h"

#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <utility>

#include "support/errors.h"
#include "support/text.h"

namespace genvk {
namespace {

namespace fs = std::filesystem;

/// Returns 0, or the errno of the step that failed.
int write_in_place(const std::string& path, std::string_view contents) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (!file) return errno;
  const bool whole = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  const int write_error = whole ? 0 : errno;
  return std::fclose(file) == 0 ? write_error : errno;
}

/// Writes a temporary file beside `path` and renames it over `path`. Returns 0 or an errno.
int write_and_rename(const std::string& path, std::string_view contents) {
  const std::string partial = fmt::format("{}.{}.partial", path, gettid());
  int error = write_in_place(partial, contents);
  if (struct stat old{}; error == 0 && stat(path.c_str(), &old) == 0)
    chmod(partial.c_str(), old.st_mode & ACCESSPERMS);
  if (error == 0 && std::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) std::remove(partial.c_str());
  return error;
}

/// Whether the bytes start with the mark in either byte order.
bool has_byte_order_mark(std::string_view bytes, std::string_view little_endian_mark) {
  const std::string big_endian_mark(little_endian_mark.rbegin(), little_endian_mark.rend());
  return bytes.starts_with(little_endian_mark) || bytes.starts_with(big_endian_mark);
}

std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  // Two bytes of UTF-16 become at most three of UTF-8, and UTF-32 never grows.
  std::string text(bytes.size() * 3 / 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string read_file(const std::string& path, size_t max_bytes) {
  // A device such as /dev/zero may never end.
  constexpr size_t kMaxDeviceBytes = 64 << 20;
  std::error_code no_size;
  const uintmax_t size = fs::file_size(path, no_size);
  std::error_code no_status;
  const bool is_device = fs::is_character_file(path, no_status);
  const size_t limit = is_device ? std::min(max_bytes, kMaxDeviceBytes) : max_bytes;
  const std::string too_large =
      fmt::format("the limit on a {} is {} MiB", is_device ? "device" : "file", limit >> 20);
  if (!no_size && size > limit) throw InputError({path}, too_large);
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (!file) throw InputError({path}, fmt::format("cannot read: {}", std::strerror(errno)));

  std::string contents;
  std::array<char, 65536> block;
  while (!std::feof(file) && !std::ferror(file) && contents.size() <= limit) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), file));
  }
  const int error = std::ferror(file) ? errno : 0;
  std::fclose(file);
  if (error != 0) throw InputError({path}, fmt::format("cannot read: {}", std::strerror(error)));
  if (contents.size() > limit) throw InputError({path}, too_large);
  return contents;
}

std::optional<std::string> decode_text(std::string bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const char* encoding = has_byte_order_mark(bytes, "\xFF\xFE") ? "UTF-16" : nullptr;
  if (has_byte_order_mark(bytes, {"\xFF\xFE\0\0", 4})) encoding = "UTF-32";
  const std::optional<std::string> utf8 =
      encoding ? to_utf8(std::move(bytes), encoding) : std::move(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) return std::nullopt;
  const std::string& raw = *utf8;
  std::string text;
  text.reserve(raw.size());
  for (size_t i = raw.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0; i < raw.size();
       ++i) {
    if (raw[i] != '\r') {
      text += raw[i];
    } else if (raw[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

std::string read_text(const std::string& path) {
  if (std::optional<std::string> text = decode_text(read_file(path))) return std::move(*text);
  throw InputError({path},
                   "expected text, but the file is binary, or UTF-16 without a byte order mark");
}

void write_file(const std::string& path, std::string_view contents) {
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  int error = 0;
  if (!fs::exists(status)) {
    error = write_and_rename(path, contents);
  } else if (!fs::is_regular_file(status)) {
    error = write_in_place(path, contents);  // A pipe or a device must not be replaced.
  } else if (access(path.c_str(), W_OK) != 0) {
    error = errno;
  } else {
    error = write_and_rename(fs::canonical(path), contents);
  }
  if (error != 0) throw InputError({path}, fmt::format("cannot write: {}", std::strerror(error)));
}

void require_writable(const std::string& path) {
  std::error_code missing;
  if (fs::is_directory(path, missing)) throw InputError({path}, "cannot write: it is a folder");
  const fs::path target =
      fs::exists(path, missing) ? fs::path(path) : fs::path(path).parent_path() / ".";
  if (access(target.c_str(), W_OK) == 0) return;
  throw InputError({path}, fmt::format("cannot write: {}", std::strerror(errno)));
}

void create_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError({path}, "cannot create the folder: " + error.message());
}

std::string path_beside(const std::string& file, const std::string& path) {
  return fs::path(file).parent_path() / path;
}

std::string stem_of(const std::string& path) { return fs::path(path).stem(); }

std::string extension_of(const std::string& path) {
  return lower_case(fs::path(path).extension().string());
}

}  // namespace genvk
