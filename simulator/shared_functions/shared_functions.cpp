#include "simulator/shared_functions/shared_functions.h"

#include <atomic>

#include "simulator/eu/fault.h"
#include "simulator/eu/garbage.h"
#include "simulator/eu/workgroup.h"
#include "simulator/shared_functions/data_port.h"
#include "simulator/shared_functions/sampler.h"
#include "simulator/shared_functions/typed_port.h"

namespace genvk::sim::eu {
namespace {

using hw::kRegisterBytes;
using hw::MessageKind;

constexpr unsigned kLongestMessage = 32 * kRegisterBytes;

/// The header of a surface message has a mask of its own, meant for pixels.
void apply_header_mask(Transfer& transfer) {
  if (transfer.header == nullptr) return;
  transfer.lanes &= transfer.header_dword(7) >> (transfer.message.upper_half ? 8 : 0);
}

}  // namespace

SharedFunctions::SharedFunctions(const hw::Traits& traits, const AddressSpace& memory,
                                 const Dispatch& dispatch)
    : traits_(traits), dispatch_(dispatch), memory_(memory), surfaces_(traits, dispatch, memory_) {
  if (dispatch.accesses != nullptr) recorder_.emplace(memory_, *dispatch.accesses, traits);
  if (dispatch.options.seed == 0) return;
  late_writes_.emplace(traits, dispatch.options.seed, [this](Transfer& transfer, Thread& thread) {
    recorder_ ? route_and_record(transfer, thread) : route(transfer, thread);
  });
}

void SharedFunctions::start_thread(Thread& thread) {
  const uint32_t bytes = dispatch_.scratch.per_thread_bytes;
  if (bytes == 0) return;
  const Buffer scratch = memory_.buffer(dispatch_.bases.general + thread.scratch_offset, bytes);
  thread.scratch = {scratch.host, scratch.direct};
  fill_with_garbage(thread.scratch, thread.group->key - thread.index);
}

void SharedFunctions::serve(const Request& request, Thread& thread, uint32_t lanes) {
  if (lanes == 0) return;
  const hw::MessageLayout& layout = request.layout;
  // The payload has left the registers before the response comes back, so they may overlap.
  alignas(64) std::array<std::byte, kLongestMessage> payload;
  alignas(64) std::array<std::byte, kLongestMessage> discarded;
  copy_registers(payload.data(), thread.at(request.payload), request.first_length);
  copy_registers(payload.data() + request.first_length * kRegisterBytes,
                 thread.at(request.second_payload), layout.payload() - request.first_length);
  const std::byte* const addresses = payload.data() + layout.header * kRegisterBytes;
  Transfer transfer{
      .request = request,
      .message = request.message,
      .header = layout.header != 0 ? payload.data() : nullptr,
      .addresses = addresses,
      .data = addresses + layout.address * kRegisterBytes,
      .response = request.discards_response ? discarded.data() : thread.at(request.response),
      .lanes = lanes};
  if (late_writes_ && is_held_back(transfer, thread)) return;
  recorder_ ? route_and_record(transfer, thread) : route(transfer, thread);
}

/// The model of cycles must see what a message touches when it is sent.
bool SharedFunctions::is_held_back(const Transfer& transfer, Thread& thread) {
  if (thread.observer != nullptr || !late_writes_->concerns(transfer.request)) return false;
  if (recorder_) recorder_->begin_state_fetch();
  const Surface* const surface =
      names_a_surface(transfer.message) ? &surfaces_.find(transfer.request) : nullptr;
  if (recorder_) recorder_->end();
  return late_writes_->hold_back(transfer, thread, surface);
}

void SharedFunctions::route_and_record(Transfer& transfer, Thread& thread) {
  recorder_->begin_state_fetch();
  if (names_a_surface(transfer.message)) surfaces_.find(transfer.request);
  recorder_->begin(transfer.message);
  route(transfer, thread);
  recorder_->end();
}

std::span<const Touch> SharedFunctions::serve_and_trace(const Request& request, Thread& thread,
                                                        uint32_t lanes) {
  trace_.clear();
  memory_.trace_to(&trace_);
  serve(request, thread, lanes);
  memory_.trace_to(nullptr);
  return trace_;
}

template <typename Shortcut>
void SharedFunctions::serve_each(const Request& request, Convoy convoy, const LaneMask& mask,
                                 Shortcut shortcut) {
  for (Thread* thread : convoy) {
    const uint32_t lanes = mask.enabled(*thread);
    if (lanes == 0 || shortcut(*thread, lanes)) continue;
    on_behalf_of(*thread, [&] { serve(request, *thread, lanes); });
  }
}

template <DwordAccess kAccess>
void SharedFunctions::serve_dwords(const Request& request, Convoy convoy, const LaneMask& mask) {
  const bool is_shared = request.message.surface == hw::kSharedLocalMemory;
  // A surface that no earlier message has used is empty here, so its first goes the long way.
  const Surface* const surface = surfaces_.bound(request.message.surface);
  const Buffer buffer = surface != nullptr && !surface->is_image() ? surface->buffer : Buffer{};
  const DirectDwords<kAccess> direct(
      request, is_shared ? dispatch_.kernel.shared_memory_bytes : buffer.direct);
  serve_each(request, convoy, mask, [&](Thread& thread, uint32_t lanes) {
    if (!is_shared) return direct(thread, lanes, buffer.host);
    return has_shared_memory_index(thread) &&
           direct(thread, lanes, thread.group->shared_memory.data());
  });
}

void SharedFunctions::serve(const Request& request, Convoy convoy, const LaneMask& mask) {
  const auto serve_with = [&](auto shortcut) { serve_each(request, convoy, mask, shortcut); };
  const hw::Message& message = request.message;
  if (late_writes_ && late_writes_->concerns(request))
    return serve_with([](Thread& /*thread*/, uint32_t /*lanes*/) { return false; });
  switch (dword_access_of(request)) {
    case DwordAccess::Read: return serve_dwords<DwordAccess::Read>(request, convoy, mask);
    case DwordAccess::Write: return serve_dwords<DwordAccess::Write>(request, convoy, mask);
    case DwordAccess::SharedAdd: return serve_dwords<DwordAccess::SharedAdd>(request, convoy, mask);
    case DwordAccess::ReadBytes: return serve_dwords<DwordAccess::ReadBytes>(request, convoy, mask);
    case DwordAccess::WriteBytes:
      return serve_dwords<DwordAccess::WriteBytes>(request, convoy, mask);
    case DwordAccess::None: break;
  }
  if (DirectScratch::suits(request)) return serve_with(DirectScratch(request, dispatch_.scratch));
  serve_with([&](Thread& /*thread*/, uint32_t /*lanes*/) {
    return message.kind == MessageKind::EndOfThread;
  });
}

void SharedFunctions::route(Transfer& transfer, Thread& thread) {
  transfer.is_alone = dispatch_.options.host_threads == 1;
  // Block messages have no lanes of their own, and take the mask as the instruction gives it.
  if (transfer.request.layout.address != 0) transfer.lanes &= low_bits(transfer.message.simd);
  switch (transfer.message.kind) {
    case MessageKind::UntypedRead:
    case MessageKind::UntypedWrite:
    case MessageKind::UntypedAtomic:
      apply_header_mask(transfer);
      return access_surface(transfer, thread);
    case MessageKind::ScratchRead:
    case MessageKind::ScratchWrite:
      return access_buffer(transfer, memory_, stateless_buffer(transfer, thread),
                           Sharing::OneHostThread);
    case MessageKind::A64UntypedRead:
    case MessageKind::A64UntypedWrite:
    case MessageKind::A64Atomic:
    case MessageKind::A64ScatteredRead:
    case MessageKind::A64ScatteredWrite:
    case MessageKind::A64BlockRead:
    case MessageKind::A64UnalignedBlockRead:
    case MessageKind::A64BlockWrite: return access_a64(transfer, memory_);
    case MessageKind::TypedRead:
    case MessageKind::TypedWrite:
    case MessageKind::TypedAtomic:
      apply_header_mask(transfer);
      return access_texels(transfer, memory_, surfaces_.find(transfer.request), traits_);
    case MessageKind::Sample:
      return sample(transfer, memory_, surfaces_.find(transfer.request), dispatch_, traits_);
    case MessageKind::Fence:
      std::atomic_thread_fence(std::memory_order_seq_cst);
      return fill_with_garbage(
          {transfer.response, transfer.request.layout.response * kRegisterBytes},
          thread.instructions);
    case MessageKind::Barrier: return arrive_at_barrier(transfer, thread);
    case MessageKind::EndOfThread: return;
    default: return access_surface(transfer, thread);
  }
}

void SharedFunctions::access_surface(const Transfer& transfer, const Thread& thread) {
  const uint8_t index = transfer.message.surface;
  if (index == hw::kSharedLocalMemory) {
    return access_buffer(transfer, memory_, shared_buffer(thread), Sharing::OneHostThread);
  }
  if (index > hw::kBindlessSurface) {
    return access_buffer(transfer, memory_, stateless_buffer(transfer, thread),
                         Sharing::AllHostThreads);
  }
  const Surface& surface = surfaces_.find(transfer.request);
  if (surface.is_image()) fail("surface {} is an image, not a buffer", index);
  access_buffer(transfer, memory_, surface.buffer, Sharing::AllHostThreads);
}

void SharedFunctions::arrive_at_barrier(const Transfer& transfer, const Thread& thread) {
  Workgroup& group = *thread.group;
  if (!dispatch_.kernel.barrier_enable) fail("the interface descriptor enables no barrier");
  const uint32_t id = load<uint32_t>(transfer.data + 8) & traits_.barrier_id_mask;
  if (id != group.barrier_id)
    fail("the barrier id is {:#x}, but r0.2 gave {:#x}", id, group.barrier_id);
  const uint64_t arriving = uint64_t{1} << thread.index;
  if ((group.at_barrier & arriving) != 0) fail("the thread is at the barrier already");
  group.at_barrier |= arriving;
  if (group.at_barrier != low_bits(group.threads.size())) return;
  group.at_barrier = 0;
  for (Thread& each : group.threads) {
    each.set_dword(file::kNotification, each.dword(file::kNotification) + 1);
  }
}

/// A header gives a base. When that is the thread's scratch space, its size bounds the access.
///
/// A kernel for which the largest space is too small may move its pointer up to further ones (Ivy
/// Bridge manual, volume 2 part 2, "Local Memory / Scratch Space").
Buffer SharedFunctions::stateless_buffer(const Transfer& transfer, const Thread& thread) {
  const Scratch& scratch = dispatch_.scratch;
  const uint32_t base = transfer.header ? transfer.header_dword(5) & kScratchPointerBits : 0;
  const MessageKind kind = transfer.message.kind;
  const bool needs_scratch = kind == MessageKind::ScratchRead || kind == MessageKind::ScratchWrite;
  const uint32_t bytes = scratch.per_thread_bytes;
  const bool is_moved = needs_scratch && bytes == traits_.max_scratch_bytes &&
                        base > thread.scratch_offset && (base - thread.scratch_offset) % bytes == 0;
  const bool is_scratch =
      transfer.header != nullptr && bytes != 0 && (base == thread.scratch_offset || is_moved);
  if (needs_scratch && !is_scratch) {
    fail("the header does not point at a scratch space of this thread");
  }
  const uint64_t address = dispatch_.bases.general + base;
  if (!is_scratch) return {.address = address, .size = uint64_t{1} << 32};
  if ((transfer.header_dword(3) & 0xf) != scratch.per_thread_encoding) {
    fail("the header does not repeat the size of the scratch space from r0.3");
  }
  if (recorder_) recorder_->end();  // No two threads that run at once share a scratch space.
  return {address, bytes, memory_.at(address, bytes), bytes};
}

bool SharedFunctions::has_shared_memory_index(const Thread& thread) const {
  return !traits_.kernel_sets_shared_memory_index ||
         (thread.dword(file::kState + 4) >> 8 & 0xf) == thread.group->shared_memory_index;
}

Buffer SharedFunctions::shared_buffer(const Thread& thread) const {
  std::vector<std::byte>& bytes = thread.group->shared_memory;
  if (bytes.empty()) {
    fail("the interface descriptor asks for no shared memory, or L3 has no partition for it");
  }
  if (!has_shared_memory_index(thread)) {
    fail("the shared memory index was not copied from r0.0 to sr0.1");
  }
  // Only 16 bits address shared memory. Intel's compiler sets bit 28 to tell offset 0 from null.
  return {.size = bytes.size(),
          .host = bytes.data(),
          .direct = bytes.size(),
          .beyond = static_cast<uint32_t>(thread.group->key),
          .offset_mask = 0xffff};
}

}  // namespace genvk::sim::eu
