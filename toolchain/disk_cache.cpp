#include "toolchain/disk_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "support/archive.h"
#include "support/errors.h"
#include "support/files.h"

namespace genvk::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kFolders = 16;
constexpr uint32_t kDefaultMebibytes = 512;
/// Entries and their temporary files start with this. Eviction removes no other file, since the
/// user may name a folder that has other uses.
constexpr std::string_view kPrefix = "genvk-";

/// A program that runs with more rights than its user has gets no variable, and so no cache.
std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string default_folder() {
  if (const std::string folder = variable("GENVK_CACHE_DIR"); !folder.empty()) return folder;
  if (const std::string caches = variable("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/genvk";
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/genvk" : "";
}

/// A file takes whole blocks of the disk.
uint64_t disk_bytes(uint64_t size) { return (size + 4095) / 4096 * 4096; }

/// Removes the entries that were used longest ago, until the rest take at most `max_bytes`.
void evict(const fs::path& folder, uint64_t max_bytes) {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (!file.path().filename().string().starts_with(kPrefix)) continue;
    std::error_code gone;
    const uint64_t size = file.file_size(gone);
    if (!gone) entries.push_back({file.last_write_time(gone), disk_bytes(size), file.path()});
  }
  std::ranges::sort(entries, std::ranges::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    std::error_code gone;
    if (total > max_bytes) fs::remove(entry.path, gone);
  }
}

}  // namespace

DiskCache::DiskCache(std::string folder, uint64_t max_bytes)
    : folder_(std::move(folder)), folder_bytes_(folder_.empty() ? 0 : max_bytes / kFolders) {}

DiskCache DiskCache::from_environment() {
  const std::string limit = variable("GENVK_CACHE_MIB");
  uint32_t mebibytes = kDefaultMebibytes;
  std::from_chars(limit.data(), limit.data() + limit.size(), mebibytes);
  return {default_folder(), uint64_t{mebibytes} << 20};
}

std::string DiskCache::path_of(const Hash& key) const {
  return fmt::format("{}/{:x}/{}{:016x}{:016x}", folder_, key[0] >> 60, kPrefix, key[0], key[1]);
}

std::optional<std::vector<std::byte>> DiskCache::find(const Hash& key) const {
  if (folder_bytes_ == 0) return std::nullopt;
  const std::string path = path_of(key);
  try {
    const std::string file = read_file(path, folder_bytes_);
    Hash stored_key;
    std::vector<std::byte> value;
    if (!unseal(std::as_bytes(std::span(file)), stored_key, value) || stored_key != key)
      return std::nullopt;
    // The time of modification serves as the time of use, since many systems keep no access time.
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return value;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void DiskCache::store(const Hash& key, const std::vector<std::byte>& value) const {
  const std::vector<std::byte> file = seal(key, value);
  if (disk_bytes(file.size()) > folder_bytes_) return;
  const fs::path path = path_of(key);
  try {
    create_folder(folder_);
    // Entries hold the text of the user's programs, so only that user may read them.
    mkdir(path.parent_path().c_str(), S_IRWXU);
    evict(path.parent_path(), folder_bytes_ - disk_bytes(file.size()));
    write_file(path, {reinterpret_cast<const char*>(file.data()), file.size()});
  } catch (const std::runtime_error&) {
    return;
  }
}

}  // namespace genvk::toolchain
