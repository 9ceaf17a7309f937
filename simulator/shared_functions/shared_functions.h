// Everything that a workgroup's threads can send a message to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hardware/gpu.h"
#include "simulator/core/dispatch.h"
#include "simulator/core/thread.h"
#include "simulator/shared_functions/access_recorder.h"
#include "simulator/shared_functions/data_port/direct_access.h"
#include "simulator/shared_functions/late_writes.h"
#include "simulator/shared_functions/message/memory.h"
#include "simulator/shared_functions/message/request.h"
#include "simulator/shared_functions/message/surfaces.h"
#include "simulator/shared_functions/message/transfer.h"

namespace genvk::sim::eu {

/// Serves the workgroups of one host thread. Without a seed, every message completes at once.
class SharedFunctions {
 public:
  SharedFunctions(const hw::Traits& traits, const AddressSpace& memory, const Dispatch& dispatch);

  /// Finds the thread's scratch space, and fills it with garbage.
  void start_thread(Thread& thread);

  /// A send with no enabled lane sends nothing. Throws a Fault.
  void serve(const Request& request, Thread& thread, uint32_t lanes);
  void serve(const Request& request, Lockstep threads, const LaneMask& mask);
  /// Also gives what the message touched, which is valid until the next one.
  std::span<const ByteRange> serve_and_trace(const Request& request, Thread& thread,
                                             uint32_t lanes);

 private:
  template <typename Shortcut>
  void serve_each(const Request& request, Lockstep threads, const LaneMask& mask,
                  Shortcut shortcut);
  template <DwordAccess kAccess>
  void serve_dwords(const Request& request, Lockstep threads, const LaneMask& mask);

  void route(Transfer& transfer, Thread& thread);
  void deliver(Transfer& transfer, Thread& thread);
  bool is_delayed(const Transfer& transfer, Thread& thread);
  void access_surface(const Transfer& transfer, const Thread& thread);
  void arrive_at_barrier(const Transfer& transfer, const Thread& thread);

  Buffer stateless_buffer(const Transfer& transfer, const Thread& thread);
  bool has_shared_memory_index(const Thread& thread) const;
  Buffer shared_buffer(const Thread& thread) const;

  const hw::Traits& traits_;
  const Dispatch& dispatch_;
  Memory memory_;
  Surfaces surfaces_;
  std::optional<AccessRecorder> recorder_;
  std::optional<LateWrites> late_writes_;
  std::vector<ByteRange> trace_;
};

}  // namespace genvk::sim::eu
