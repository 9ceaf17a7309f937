// The saved form of a pipeline cache. After Vulkan's header comes a series of entries: a checksum,
// a length, and that many bytes of key and kernel. The header's UUID identifies one build of the
// driver, so the format needs no version.
#include "icd/pipelines/pipeline_cache.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "icd/device/device.h"

namespace genvk::icd {
namespace {

/// A type that is saved as its bytes. A type with padding is not, since padding holds whatever was
/// in that memory before.
template <typename T>
concept Plain = std::has_unique_object_representations_v<T> || std::is_same_v<T, float> ||
                std::is_same_v<T, double>;

template <typename T>
concept Sequence = requires(T items) { items.resize(0); };

/// Any other type needs an overload such as this, which lists its fields. The build stops if one is
/// missing, or if the type gains a field.
template <typename Archive, typename Surface>
  requires std::is_same_v<std::remove_const_t<Surface>, abi::Surface>
auto serialize_fields(Archive& archive, Surface& surface) {
  auto& [kind, set, binding, element, as_raw_bits] = surface;
  return archive(kind, set, binding, element, as_raw_bits);
}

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

/// Reads or writes a kernel, as Archive is a Reader or a Writer. A new field in any of these
/// structures stops the build here.
template <typename Archive, typename Kernel>
auto serialize(Archive& archive, Kernel& kernel) {
  auto& [code, interface, width, reason, constants, barrier, scratch, work, statistics, ir_text,
         assembly] = kernel;
  auto& [work_terms, is_data_dependent, may_spin] = work;
  auto& [local_size, shared_bytes, constant_data, surfaces, samplers, pushed_words] = interface;
  return archive(code, width, reason, constants, barrier, scratch, statistics, ir_text, assembly,
                 local_size, shared_bytes, constant_data, surfaces, samplers, pushed_words,
                 work_terms, is_data_dependent, may_spin);
}

Hash checksum_of(std::span<const std::byte> bytes) { return Hasher().add(bytes).finish(); }

std::vector<std::byte> pack_entry(const Hash& key, const abi::Kernel& kernel) {
  Writer body;
  body(key);
  serialize(body, kernel);
  Writer entry;
  entry(checksum_of(body.bytes()), body.bytes());
  return entry.bytes();
}

}  // namespace

PipelineCache::PipelineCache(const VkPhysicalDeviceProperties& device,
                             std::span<const std::byte> data)
    : header_{sizeof header_, VK_PIPELINE_CACHE_HEADER_VERSION_ONE, device.vendorID,
              device.deviceID} {
  std::ranges::copy(device.pipelineCacheUUID, header_.pipelineCacheUUID);
  if (data.size() < sizeof header_ || std::memcmp(data.data(), &header_, sizeof header_) != 0) {
    return;
  }
  Reader entries(data.subspan(sizeof header_));
  Hash checksum;
  for (std::vector<std::byte> bytes; entries(checksum, bytes) && checksum == checksum_of(bytes);) {
    Reader body(bytes);
    Hash key;
    auto kernel = std::make_shared<abi::Kernel>();
    if (body(key) && serialize(body, *kernel)) entries_.emplace(key, std::move(kernel));
  }
}

SharedKernel PipelineCache::find(const Hash& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second : nullptr;
}

void PipelineCache::insert(const Hash& key, SharedKernel kernel) {
  const std::scoped_lock lock(mutex_);
  entries_.emplace(key, std::move(kernel));
}

PipelineCache::Entries PipelineCache::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

void PipelineCache::merge(const PipelineCache& other) {
  Entries entries = other.snapshot();
  const std::scoped_lock lock(mutex_);
  entries_.merge(entries);
}

VkResult PipelineCache::save(size_t* size, std::byte* data) const {
  const size_t capacity = data != nullptr ? *size : SIZE_MAX;
  *size = 0;
  const auto put = [&](std::span<const std::byte> bytes) {
    if (bytes.size() > capacity - *size) return false;
    if (data != nullptr) std::ranges::copy(bytes, data + *size);
    *size += bytes.size();
    return true;
  };
  if (!put(std::as_bytes(std::span(&header_, 1)))) return VK_INCOMPLETE;
  for (const auto& [key, kernel] : snapshot()) {
    if (!put(pack_entry(key, *kernel))) return VK_INCOMPLETE;
  }
  return VK_SUCCESS;
}

VkResult api::CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                                  const VkAllocationCallbacks* callbacks, VkPipelineCache* cache) {
  return create_object(
      device, callbacks, cache, from_handle(device)->physical().properties().core,
      std::span(static_cast<const std::byte*>(info->pInitialData), info->initialDataSize));
}

VkResult api::GetPipelineCacheData(VkDevice /*device*/, VkPipelineCache cache, size_t* size,
                                   void* data) {
  return from_handle(cache)->save(size, static_cast<std::byte*>(data));
}

VkResult api::MergePipelineCaches(VkDevice /*device*/, VkPipelineCache destination, uint32_t count,
                                  const VkPipelineCache* sources) {
  for (VkPipelineCache source : std::span(sources, count)) {
    from_handle(destination)->merge(*from_handle(source));
  }
  return VK_SUCCESS;
}

}  // namespace genvk::icd
