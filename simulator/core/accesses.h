// Records which bytes a dispatch accessed, and through which cache, for the hazard checks.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

namespace genvk::sim {

/// A set of GPU addresses, as a sparse bitmap. It is exact to the byte, because dispatches may
/// share a cache line without depending on each other.
class ByteSet {
 public:
  void add(uint64_t address, uint64_t bytes);
  void add(const ByteSet& other);
  /// Adds the bytes that are in both.
  void add_common(const ByteSet& first, const ByteSet& second);
  /// The address of some byte that is in both.
  std::optional<uint64_t> find_common(const ByteSet& other) const;
  bool empty() const { return pages_.empty(); }
  void clear() { pages_.clear(); }

 private:
  static constexpr uint64_t kPageBytes = 4096;
  using Page = std::bitset<kPageBytes>;

  std::unordered_map<uint64_t, Page> pages_;
};

/// The cache that an access goes through. Only the first two take writes.
enum class Cache : uint8_t { Data, Render, Texture, Constant, State, Instruction };
inline constexpr size_t kCacheCount = 6;
inline constexpr Cache kWriteCaches[] = {Cache::Data, Cache::Render};
inline constexpr Cache kReadOnlyCaches[] = {Cache::Texture, Cache::Constant, Cache::State,
                                            Cache::Instruction};

enum class Use : uint8_t { Read, Write, Atomic };
inline constexpr size_t kUseCount = 3;

/// Memory that the sampler has read in one format.
struct SampledSurface {
  uint64_t address;
  uint64_t bytes;
  uint32_t format;

  auto operator<=>(const SampledSurface&) const = default;
};

class Accesses {
 public:
  ByteSet& of(Cache cache, Use use) { return sets_[index(cache, use)]; }
  const ByteSet& of(Cache cache, Use use) const { return sets_[index(cache, use)]; }
  /// Safe to call from several host threads.
  void merge(const Accesses& other);
  /// Safe to call from several host threads.
  void add_sampled(const SampledSurface& surface) {
    const std::lock_guard lock(mutex_);
    sampled_.insert(surface);
  }
  const std::set<SampledSurface>& sampled() const { return sampled_; }

 private:
  static size_t index(Cache cache, Use use) {
    return static_cast<size_t>(cache) * kUseCount + static_cast<size_t>(use);
  }

  std::array<ByteSet, kCacheCount * kUseCount> sets_;
  std::set<SampledSurface> sampled_;
  std::mutex mutex_;
};

}  // namespace genvk::sim
