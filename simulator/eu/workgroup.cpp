#include "simulator/eu/workgroup.h"

#include <algorithm>
#include <utility>

#include "simulator/eu/control_flow.h"
#include "simulator/eu/fault.h"
#include "simulator/eu/garbage.h"

namespace genvk::sim::eu {
namespace {

/// Slices vary in length up to this, so that threads do not advance in step.
constexpr uint64_t kLongestSlice = 4096;

}  // namespace

WorkgroupRunner::WorkgroupRunner(const hw::Gpu& gpu, const AddressSpace& memory,
                                 const Dispatch& dispatch, const Kernel& kernel, unsigned index,
                                 const std::atomic<bool>& abandoned)
    : gpu_(gpu),
      dispatch_(dispatch),
      kernel_(kernel),
      index_(index),
      abandoned_(abandoned),
      threads_(thread_count(dispatch.walker)),
      shared_functions_(gpu.traits, memory, dispatch, threads_) {
  for (Thread& thread : threads_) {
    thread.parked.resize(kernel.blocks().size() + 1);
    thread.shared_functions = &shared_functions_;
    thread.math_error = dispatch.options.exact_math ? 0 : 1;
  }
}

uint32_t WorkgroupRunner::dispatch_mask(unsigned index) const {
  const Walker& walker = dispatch_.walker;
  const auto [width, height, depth] = walker.threads;
  uint32_t mask = low_bits(walker.simd);
  if (index % width == width - 1) mask &= walker.right_mask;
  if (index / width % height == height - 1) mask &= walker.bottom_mask;
  return mask;
}

/// r0 is laid out in the Ivy Bridge manual, volume 2 part 2, "GPGPU Thread".
void WorkgroupRunner::write_payload(Thread& thread, unsigned index, uint32_t slot) const {
  const KernelDescriptor& kernel = dispatch_.kernel;
  const std::array<uint32_t, 8> r0{
      shared_functions_.shared_memory_index() << 24,
      group_[0],
      shared_functions_.barrier_id(),
      kernel.sampler_state_offset | dispatch_.scratch.per_thread_encoding,
      kernel.binding_table_offset,
      static_cast<uint32_t>(thread.scratch_offset) | (slot & 0xff),
      group_[1],
      group_[2]};
  store(thread.at(0), r0);

  const size_t common = kernel.cross_thread_registers * hw::kRegisterBytes;
  const size_t own = kernel.per_thread_registers * hw::kRegisterBytes;
  std::byte* const constants = thread.at(hw::kRegisterBytes);
  const bool own_is_first = dispatch_.payload_is_indirect;
  std::copy_n(dispatch_.payload.begin(), common, constants + (own_is_first ? own : 0));
  std::copy_n(dispatch_.payload.begin() + common + index * own, own,
              constants + (own_is_first ? 0 : common));
}

void WorkgroupRunner::start(unsigned index) {
  Thread& thread = threads_[index];
  const KernelDescriptor& kernel = dispatch_.kernel;
  const uint32_t slot = index_ * threads_.size() + index;
  fill_with_garbage({thread.at(0), file::kState}, key_ + index);
  std::fill(thread.at(file::kState), thread.at(file::kStaging), std::byte{0});
  thread.accumulator.kinds.fill(Accumulator::kUnwritten);
  thread.block = 0;
  thread.active = thread.call_mask = dispatch_mask(index);
  thread.set_dword(file::kDispatchMask, thread.active);
  thread.set_dword(file::kDispatchMask + 4, thread.active);
  thread.set_dword(file::kControl, kernel.rounding_mode << cr0::kRoundingShift |
                                       (kernel.single_program_flow ? cr0::kSingleProgramFlow : 0) |
                                       (kernel.retain_denormals ? cr0::kKeepFloatDenormals : 0));
  thread.update_float_mode();
  thread.scratch_offset =
      dispatch_.scratch.offset + uint64_t{slot} * dispatch_.scratch.per_thread_bytes;
  shared_functions_.start_thread(thread, key_ - index);
  write_payload(thread, index, slot);
}

/// False if the thread could not advance.
bool WorkgroupRunner::run_slice(unsigned index) {
  Thread& thread = threads_[index];
  const uint64_t before = thread.instructions;
  try {
    run_thread(kernel_, thread, 1 + garbage(key_ + executed_) % kLongestSlice);
  } catch (const Fault& fault) {
    fail("workgroup ({}, {}, {}), thread {}: {}", group_[0], group_[1], group_[2], index,
         fault.what());
  }
  executed_ += thread.instructions - before;
  return thread.instructions != before;
}

void WorkgroupRunner::hang(const char* reason) const {
  const auto stuck = std::ranges::find_if(
      threads_, [](const Thread& thread) { return thread.status != ThreadStatus::Ended; });
  throw Hang(fmt::format("workgroup ({}, {}, {}) hangs: {}; thread {} is at the {}", group_[0],
                         group_[1], group_[2], reason, stuck - threads_.begin(),
                         describe(kernel_.blocks()[stuck->block].operations[0])));
}

void WorkgroupRunner::run(const std::array<uint32_t, 3>& group) {
  const RunOptions& options = dispatch_.options;
  group_ = group;
  key_ = garbage(garbage(garbage(garbage(options.seed) + group[0]) + group[1]) + group[2]);
  executed_ = 0;
  shared_functions_.start_workgroup(key_);
  for (Thread& thread : threads_) thread.status = ThreadStatus::Running;

  const size_t count = threads_.size();
  const size_t first = key_ % count;
  for (size_t live = count, round = 0; live != 0; ++round) {
    if (abandoned_) return;
    if (options.cancel != nullptr && *options.cancel) hang("it was cancelled");
    if (executed_ > options.instruction_budget) hang("it has used up its instruction budget");
    bool advanced = false;
    for (size_t turn = 0; turn < count; ++turn) {
      const size_t index = first + turn < count ? first + turn : first + turn - count;
      if (threads_[index].status == ThreadStatus::Ended) continue;
      if (round == 0) start(index);
      advanced |= run_slice(index);
      if (threads_[index].status == ThreadStatus::Ended) --live;
    }
    if (!advanced) hang("its threads wait for a barrier that others never reach");
  }

  statistics_.threads += count;
  statistics_.instructions += executed_;
  for (Thread& thread : threads_) statistics_.sends += std::exchange(thread.sends, 0);
}

}  // namespace genvk::sim::eu
