// Everything that a workgroup's threads can send a message to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hardware/gpu.h"
#include "simulator/eu/dispatch.h"
#include "simulator/eu/thread.h"
#include "simulator/shared_functions/memory.h"
#include "simulator/shared_functions/request.h"
#include "simulator/shared_functions/surfaces.h"
#include "simulator/shared_functions/transfer.h"

namespace genvk::sim::eu {

/// Serves one workgroup at a time, on one host thread. Every message completes at once.
class SharedFunctions {
 public:
  SharedFunctions(const hw::Traits& traits, const AddressSpace& memory, const Dispatch& dispatch,
                  std::span<Thread> threads);

  /// `key` chooses the garbage in shared memory, and the ids below.
  void start_workgroup(uint64_t key);
  void start_thread(Thread& thread, uint64_t key);

  /// Both are handed to the threads in r0, the barrier's already in its place.
  uint32_t barrier_id() const { return barrier_id_; }
  uint32_t shared_memory_index() const { return shared_memory_index_; }

  /// A send with no enabled lane sends nothing. Throws a Fault.
  void serve(const Request& request, Thread& thread, uint32_t lanes);
  void serve(const Request& request, Convoy convoy, const LaneMask& mask);

 private:
  template <typename Shortcut>
  void serve_each(const Request& request, Convoy convoy, const LaneMask& mask, Shortcut shortcut);
  const Buffer* known_buffer(const Request& request, Convoy convoy) const;

  void route(Transfer& transfer, Thread& thread);
  void access_surface(const Transfer& transfer, const Thread& thread);
  void arrive_at_barrier(const Transfer& transfer, const Thread& thread);

  Buffer stateless_buffer(const Transfer& transfer, const Thread& thread);
  bool has_shared_memory_index(const Thread& thread) const;
  const Buffer& shared_buffer(const Thread& thread) const;

  const hw::Traits& traits_;
  const Dispatch& dispatch_;
  std::span<Thread> threads_;
  Memory memory_;
  Surfaces surfaces_;
  std::vector<std::byte> shared_memory_;
  Buffer shared_buffer_;
  uint32_t shared_memory_index_ = 0;
  uint32_t barrier_id_ = 0;
  uint64_t arrived_ = 0;  ///< A bit for each thread at the barrier.
};

}  // namespace genvk::sim::eu
