// A batch buffer under construction: a list of commands for the GPU's command streamer. It grows in
// host memory, and is copied whole into a buffer object once it is complete.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "device/drm/bo.h"
#include "hardware/commands/packet.h"

namespace genvk::device {

class Batch {
 public:
  explicit Batch(hw::Gen gen) : gen_(gen) {}

  hw::Gen gen() const { return gen_; }
  hw::cmd::Packet packet(const hw::cmd::Layout& layout) const { return {gen_, layout}; }

  /// Appends a command, and returns its dwords in the batch, which are valid until the next append.
  /// Hot paths emit a packet that was packed long before, and set its fields in those dwords,
  /// because the CPU stalls when it copies dwords that it has only just stored.
  std::span<uint32_t> emit(const hw::cmd::Packet& packet) {
    // A memcpy of constant length compiles to a few moves, where one of the true length is a call.
    constexpr size_t kCopiedDwords = hw::cmd::Packet::kMaxDwords;
    if (size_ + kCopiedDwords > storage_.size()) [[unlikely]]
      grow(kCopiedDwords);
    const std::span<uint32_t> copy(&storage_[size_], packet.dwords().size());
    std::memcpy(copy.data(), packet.dwords().data(), kCopiedDwords * sizeof(uint32_t));
    size_ += copy.size();
    return copy;
  }

  /// Sets an address field of the packet that will be emitted next, with a relocation if it needs
  /// one. The relocation covers the whole dword, so set the dword's other fields first.
  void set_address(hw::cmd::Packet& packet, const hw::cmd::Field& field, Address address);
  /// Sets the one address field of `packet`, and emits the packet.
  void emit(hw::cmd::Packet packet, const hw::cmd::Field& field, Address address);
  /// Appends the dwords [begin, end) of `other`, with their relocations.
  void append(const Batch& other, size_t begin, size_t end);

  /// These four emit the command streamer's loads and stores. `offset` names an MMIO register.
  void load_register(uint32_t offset, uint32_t value);
  void load_register(uint32_t offset, Address source);
  void store_register(uint32_t offset, Address destination);
  void store_dword(uint32_t value, Address destination);
  /// Emits MI_BATCH_BUFFER_END.
  void end();

  std::span<const uint32_t> dwords() const { return {storage_.data(), size_}; }
  /// Copies the commands to the start of `bo`, and adds their relocations to it.
  void copy_to(Bo& bo) const;
  void clear();

 private:
  struct Relocation {
    size_t dword;
    const Bo* target;
  };

  void grow(size_t dwords);

  hw::Gen gen_;
  std::vector<uint32_t> storage_;
  /// The dwords of `storage_` that are in use.
  size_t size_ = 0;
  /// The dwords that hold addresses for the kernel to patch, in ascending order.
  std::vector<Relocation> relocations_;
};

}  // namespace genvk::device
