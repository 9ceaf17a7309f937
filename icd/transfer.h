#pragma once

#include <initializer_list>

#include "icd/command_buffer.h"
#include "icd/transfer_kernels.h"

namespace genvk::icd {

/// What one dispatch of a transfer moves at most. It fits a surface, and ends soon.
inline constexpr uint64_t kMaxTransferBytes = 256 << 20;

/// One dispatch of a transfer kernel. Binding 0 is its source, and binding 1 its destination.
class Transfer {
 public:
  Transfer(CommandBuffer& commands, TransferKernel kernel);

  /// A surface must be aligned, so this gives the offset in bytes of `address` within it.
  uint32_t bind(uint32_t binding, drm::Address address, uint64_t size);
  /// Makes the source a copy of `data`.
  void bind_source(std::span<const std::byte> data);
  /// Appends to the push constants.
  void push(std::initializer_list<uint32_t> words);
  /// Runs at least this many invocations along each axis.
  void run(const GroupCounts& invocations);

 private:
  CommandBuffer& commands_;
  const TransferKernels::Compiled& kernel_;
  std::array<Descriptor, 2> bindings_;
  Arguments arguments_{};
  uint32_t pushed_ = 0;
};

void copy_memory(CommandBuffer& commands, drm::Address source, drm::Address destination,
                 uint64_t size);

}  // namespace genvk::icd
