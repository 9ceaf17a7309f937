// The commands of one command buffer. They grow in host memory, and go to the GPU's once, whole.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "hardware/commands/packet.h"
#include "icd/drm/bo.h"

namespace genvk::icd {

class Batch {
 public:
  explicit Batch(hw::Gen gen) : gen_(gen) {}

  hw::Gen gen() const { return gen_; }
  hw::cmd::Packet packet(const hw::cmd::Layout& layout) const { return {gen_, layout}; }

  /// Gives the copy, which lasts until the next command. Hot paths emit a packet made long before
  /// and set its fields here, because the CPU stalls on copying dwords that it has just stored.
  std::span<uint32_t> emit(const hw::cmd::Packet& packet) {
    // A copy of fixed length is a few moves, where one of the true length is a call.
    constexpr size_t kRoom = hw::cmd::Packet::kMaxDwords;
    if (size_ + kRoom > storage_.size()) [[unlikely]]
      grow(kRoom);
    const std::span<uint32_t> copy(&storage_[size_], packet.dwords().size());
    std::memcpy(copy.data(), packet.dwords().data(), kRoom * sizeof(uint32_t));
    size_ += copy.size();
    return copy;
  }

  /// Sets a field of the packet that will be emitted next. Set the rest of its dword first.
  void set_address(hw::cmd::Packet& packet, const hw::cmd::Field& field, drm::Address address);
  /// Emits a packet whose one address is still to be set.
  void emit(hw::cmd::Packet packet, const hw::cmd::Field& field, drm::Address address);
  /// Copies the dwords of `other` from `begin` up to `end`.
  void append(const Batch& other, size_t begin, size_t end);

  void load_register(uint32_t offset, uint32_t value);
  void load_register(uint32_t offset, drm::Address source);
  void store_register(uint32_t offset, drm::Address destination);
  void store_dword(uint32_t value, drm::Address destination);
  void end();

  std::span<const uint32_t> dwords() const { return {storage_.data(), size_}; }
  void copy_to(drm::Bo& bo) const;
  void clear();

 private:
  struct Relocation {
    size_t dword;
    const drm::Bo* target;
  };

  void grow(size_t dwords);

  hw::Gen gen_;
  std::vector<uint32_t> storage_;
  size_t size_ = 0;
  std::vector<Relocation> relocations_;
};

}  // namespace genvk::icd
