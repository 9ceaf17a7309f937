// Whole-file reads and writes. Every failure is an InputError that names the file and the cause.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace genvk::tools {

/// The largest file, and the largest buffer of a script.
inline constexpr size_t kMaxInputBytes = size_t{1} << 30;

std::string read_file(const std::string& path, size_t max_bytes = kMaxInputBytes);

/// Turns a file's bytes into UTF-8 with "\n" for every line ending. UTF-16 and UTF-32 are known by
/// their byte order mark. Returns nothing if the bytes are not text.
std::optional<std::string> decode_text(std::string bytes);

std::string read_text(const std::string& path);

/// Replaces the file in one step, so that a failure leaves an older one whole.
void write_file(const std::string& path, std::string_view contents);

void create_folder(const std::string& path);

/// Resolves `path` against the folder that holds `file`.
std::string path_beside(const std::string& file, const std::string& path);

/// The file's name without its folder and its extension.
std::string stem_of(const std::string& path);

/// The file's extension in lower case, with its dot.
std::string extension_of(const std::string& path);

}  // namespace genvk::tools
