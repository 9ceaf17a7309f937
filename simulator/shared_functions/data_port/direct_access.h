// Shortcuts for the messages that kernels send most, between registers and host memory directly.
// Each declines whatever is out of bounds or against a rule, and leaves that to the data port.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "simulator/core/dispatch.h"
#include "simulator/core/thread.h"
#include "simulator/shared_functions/data_port/data_port.h"
#include "simulator/shared_functions/message/request.h"

namespace genvk::sim::eu {

/// The bits of r0.5 that hold the scratch pointer. A stateless message's header has it in the same
/// place.
inline constexpr uint32_t kScratchPointerBits = ~0x3ffU;

inline void copy_registers(std::byte* to, const std::byte* from, unsigned count) {
  for (unsigned i = 0; i < count * hw::kRegisterBytes; i += hw::kRegisterBytes) {
    std::memcpy(to + i, from + i, hw::kRegisterBytes);
  }
}

/// The messages that have a fast path: untyped and byte scattered ones without a header. Shared
/// memory belongs to one host thread, so an atomic add to it needs no lock.
enum class DwordAccess : uint8_t { None, Read, Write, SharedAdd, ReadBytes, WriteBytes };

inline DwordAccess dword_access_of(const Request& request) {
  const hw::Message& message = request.message;
  const bool replies_to_null = request.discards_response && request.layout.response != 0;
  if (!request.is_contiguous || request.layout.header != 0 || replies_to_null)
    return DwordAccess::None;
  if (message.kind == hw::MessageKind::UntypedRead) return DwordAccess::Read;
  if (message.kind == hw::MessageKind::UntypedWrite) return DwordAccess::Write;
  if (message.kind == hw::MessageKind::ByteScatteredRead) return DwordAccess::ReadBytes;
  if (message.kind == hw::MessageKind::ByteScatteredWrite) return DwordAccess::WriteBytes;
  const bool adds =
      message.atomic == hw::AtomicOp::Add || message.atomic == hw::AtomicOp::Increment;
  return message.kind == hw::MessageKind::UntypedAtomic && adds && !message.returns &&
                 message.surface == hw::kSharedLocalMemory
             ? DwordAccess::SharedAdd
             : DwordAccess::None;
}

template <DwordAccess kAccess>
class DirectDwords {
 public:
  DirectDwords(const Request& request, uint64_t buffer_bytes)
      : channels_(request.message.channels),
        addresses_(request.addresses),
        registers_(request.layout.response != 0 ? request.response : request.data),
        bytes_(kIsBytes ? request.message.count : 4),
        has_data_(request.layout.data != 0),
        is_wide_(request.message.simd == 16) {
    const uint64_t last_byte = bytes_ * std::bit_width(channels_) - 1;
    end_ = std::min<uint64_t>(buffer_bytes - std::min(buffer_bytes, last_byte), INT32_MAX);
  }

  bool operator()(Thread& thread, uint32_t lanes, std::byte* buffer) const {
    return is_wide_ ? serve<16>(thread, lanes & 0xffff, buffer)
                    : serve<8>(thread, lanes & 0xff, buffer);
  }

 private:
  static constexpr bool kIsBytes =
      kAccess == DwordAccess::ReadBytes || kAccess == DwordAccess::WriteBytes;
  static constexpr uint32_t kFaultBits = kIsBytes ? 0x80000000 : 0x80000003;

  /// Checks an offset without branching. The result's top bit is set if it is out of bounds, and
  /// its low two bits are nonzero if it is misaligned.
  uint32_t faults_of(uint32_t offset) const { return offset | ((end_ - 1 - offset) & ~3U); }

  void access(std::byte* element, std::byte* value) const {
    if (kAccess == DwordAccess::Read) store(value, load<uint32_t>(element));
    if (kAccess == DwordAccess::Write) store(element, load<uint32_t>(value));
    if (kAccess == DwordAccess::WriteBytes) store_element(element, bytes_, load<uint32_t>(value));
    if (kAccess == DwordAccess::ReadBytes) {
      store<uint32_t>(value, with_undefined_rest(load_element(element, bytes_), bytes_));
    }
    if (kAccess == DwordAccess::SharedAdd) {
      store(element, load<uint32_t>(element) + (has_data_ ? load<uint32_t>(value) : 1));
    }
  }

  template <unsigned kLanes>
  bool serve(Thread& thread, uint32_t lanes, std::byte* buffer) const {
    // Copy the offsets, because the response may overwrite their registers.
    std::array<uint32_t, kLanes> offsets;
    std::memcpy(offsets.data(), thread.at(addresses_), sizeof offsets);
    const bool all = lanes == low_bits(kLanes);
    uint32_t faults = 0;
    if (all) {
      for (const uint32_t offset : offsets) faults |= faults_of(offset);
    } else {
      for (const unsigned lane : EachBit(lanes)) faults |= faults_of(offsets[lane]);
    }
    if ((faults & kFaultBits) != 0) return false;

    std::byte* values = thread.at(registers_);
    for (const unsigned channel : EachBit(channels_)) {
      std::byte* const base = buffer + 4 * channel;
      if (all) {
#pragma GCC unroll 16
        for (unsigned lane = 0; lane < kLanes; ++lane)
          access(base + offsets[lane], values + 4 * lane);
      } else {
        for (const unsigned lane : EachBit(lanes)) access(base + offsets[lane], values + 4 * lane);
      }
      values += 4 * kLanes;
    }
    return true;
  }

  /// The lowest byte offset at which a lane's last channel is out of bounds.
  uint32_t end_;
  unsigned channels_;
  unsigned addresses_;
  unsigned registers_;
  unsigned bytes_;
  bool has_data_;
  bool is_wide_;
};

/// A spill or fill of whole registers, as a scratch message or a stateless OWord block.
class DirectScratch {
 public:
  static bool applies_to(const Request& request) {
    using enum hw::MessageKind;
    const hw::Message& message = request.message;
    const bool is_block =
        (message.kind == OwordBlockRead || message.kind == OwordBlockWrite) && message.count >= 2 &&
        (message.surface == hw::kStateless || message.surface == hw::kStatelessNonCoherent);
    return (is_block || message.kind == ScratchRead || message.kind == ScratchWrite) &&
           request.is_contiguous && !(request.discards_response && request.layout.response != 0);
  }

  DirectScratch(const Request& request, const Scratch& scratch)
      : request_(request), size_code_(scratch.per_thread_encoding) {}

  bool operator()(Thread& thread, uint32_t lanes) const {
    const hw::Message& message = request_.message;
    const auto header = [&](unsigned index) { return thread.dword(request_.payload + 4 * index); };
    const bool offset_in_header = message.kind == hw::MessageKind::OwordBlockRead ||
                                  message.kind == hw::MessageKind::OwordBlockWrite;
    const uint64_t offset =
        offset_in_header ? uint64_t{header(2)} * 16 : message.scratch_offset * hw::kRegisterBytes;
    const unsigned count = request_.layout.response + request_.layout.data;
    if (lanes != low_bits(request_.exec_size) || (header(3) & 0xf) != size_code_ ||
        (header(5) & kScratchPointerBits) != thread.scratch_offset ||
        offset + count * hw::kRegisterBytes > thread.scratch.size()) {
      return false;
    }
    std::byte* const memory = &thread.scratch[offset];
    copy_registers(thread.at(request_.response), memory, request_.layout.response);
    copy_registers(memory, thread.at(request_.data), request_.layout.data);
    return true;
  }

 private:
  const Request& request_;
  uint32_t size_code_;
};

}  // namespace genvk::sim::eu
