// Reads and writes whole files. Every failure is an InputError that names the file and the cause.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace genvk {

/// The size limit of an input file, and of one buffer in a script.
inline constexpr size_t kMaxInputBytes = size_t{1} << 30;

/// Returns the file's bytes. A character device is also limited to 64 MiB, since it may never end.
std::string read_file(const std::string& path, size_t max_bytes = kMaxInputBytes);

/// Converts a file's bytes to UTF-8 with "\n" line endings and no byte order mark. UTF-16 and
/// UTF-32 are recognized by their byte order mark. Returns nothing if the bytes are not text.
std::optional<std::string> decode_text(std::string bytes);

/// Reads a file and decodes it with decode_text.
std::string read_text(const std::string& path);

/// Replaces the file atomically and keeps its permissions, so a failure leaves the old file whole.
/// A pipe or a device is written in place.
void write_file(const std::string& path, std::string_view contents);

/// Throws if the path is a folder or cannot be written. Call it before long work whose result would
/// otherwise be lost.
void require_writable(const std::string& path);

/// Creates the folder and any missing parents.
void create_folder(const std::string& path);

/// Resolves `path` against the folder that holds `file`.
std::string path_beside(const std::string& file, const std::string& path);

/// Returns the file's name without its folder and its extension.
std::string stem_of(const std::string& path);

/// Returns the file's extension in lower case, with its dot.
std::string extension_of(const std::string& path);

}  // namespace genvk
