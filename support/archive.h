// Saves values as bytes and reads them back, for caches and binaries that only this machine's
// architecture will read. A type that is neither plain nor a sequence needs a function
// `serialize_fields(archive, value)`, in its own namespace or in this one, which lists its fields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "support/hash.h"

namespace genvk {

/// A type that is saved as its bytes. A type with padding is not, since padding holds whatever was
/// in that memory before.
template <typename T>
concept Plain = std::has_unique_object_representations_v<T> || std::is_same_v<T, float> ||
                std::is_same_v<T, double>;

template <typename T>
concept Sequence = requires(T items) { items.resize(0); };

class Writer {
 public:
  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }
  const std::vector<std::byte>& bytes() const { return bytes_; }

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      append(std::as_bytes(std::span(&value, 1)));
    } else if constexpr (!Sequence<T>) {
      serialize_fields(*this, value);
    } else {
      put(uint64_t{value.size()});
      if constexpr (Plain<typename T::value_type>) {
        append(std::as_bytes(std::span(value)));
      } else {
        for (const auto& item : value) put(item);
      }
    }
  }
  void append(std::span<const std::byte> bytes) {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  std::vector<std::byte> bytes_;
};

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  /// Reads the fields in order. Returns false if the bytes run out.
  template <typename... Fields>
  bool operator()(Fields&... fields) {
    return (get(fields) && ...);
  }

 private:
  template <typename T>
  bool get(T& value) {
    if constexpr (Plain<T>) {
      return take(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (!Sequence<T>) {
      return serialize_fields(*this, value);
    } else {
      uint64_t count = 0;
      // Each item takes at least a byte, so refuse a larger count before allocating for it.
      if (!get(count) || count > rest_.size()) return false;
      value.resize(count);
      if constexpr (Plain<typename T::value_type>) {
        return take(std::as_writable_bytes(std::span(value)));
      } else {
        return std::ranges::all_of(value, [this](auto& item) { return this->get(item); });
      }
    }
  }
  bool take(std::span<std::byte> out) {
    if (out.size() > rest_.size()) return false;
    std::copy_n(rest_.begin(), out.size(), out.begin());
    rest_ = rest_.subspan(out.size());
    return true;
  }

  std::span<const std::byte> rest_;
};

inline Hash checksum_of(std::span<const std::byte> bytes) { return Hasher().add(bytes).finish(); }

/// Saves the fields behind a checksum.
template <typename... Fields>
std::vector<std::byte> seal(const Fields&... fields) {
  Writer body;
  body(fields...);
  Writer sealed;
  sealed(checksum_of(body.bytes()), body.bytes());
  return sealed.bytes();
}

/// Reads the fields that seal() has saved. Returns false if a byte is changed, missing or extra.
template <typename... Fields>
bool unseal(std::span<const std::byte> sealed, Fields&... fields) {
  Hash checksum;
  std::vector<std::byte> body;
  return Reader(sealed)(checksum, body) && checksum == checksum_of(body) &&
         sealed.size() == sizeof checksum + sizeof(uint64_t) + body.size() &&
         Reader(body)(fields...);
}

}  // namespace genvk
