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

/// A register that the kernel never reads may keep whatever it holds.
void fill_registers_with_garbage(Thread& thread, const RegisterSet& registers, uint64_t key) {
  const std::byte* const source = garbage_page(key);
  const auto fill = [&](unsigned offset) {
    std::memcpy(thread.at(offset), source + offset % kGarbagePageBytes, hw::kRegisterBytes);
  };
  for (unsigned word = 0; word < registers.size(); ++word) {
    for (const unsigned bit : EachBit(registers[word]))
      fill((32 * word + bit) * hw::kRegisterBytes);
  }
  fill(file::kAddress);
  fill(file::kFlags);
}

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
  // Threads in step would hide a missing barrier, so those that can talk form two teams at least.
  const bool cooperate = dispatch.kernel.barrier_enable || dispatch.kernel.shared_memory_bytes != 0;
  const size_t teams = (threads_.size() + kLongestConvoy - 1) / kLongestConvoy;
  teams_.resize(cooperate && threads_.size() > 1 ? std::max<size_t>(teams, 2) : teams);
  for (Thread& thread : threads_) {
    thread.index = &thread - threads_.data();
    teams_[thread.index * teams_.size() / threads_.size()].push_back(&thread);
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
void WorkgroupRunner::write_payload(Thread& thread, uint32_t slot) const {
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
  std::copy_n(dispatch_.payload.begin() + common + thread.index * own, own,
              constants + (own_is_first ? 0 : common));
}

void WorkgroupRunner::start(Thread& thread) {
  const unsigned index = thread.index;
  const KernelDescriptor& kernel = dispatch_.kernel;
  const uint32_t slot = index_ * threads_.size() + index;
  fill_registers_with_garbage(thread, kernel_.read_registers(), key_ + index);
  for (const unsigned cleared : {file::kState, file::kControl, file::kNotification}) {
    std::memset(thread.at(cleared), 0, hw::kRegisterBytes);
  }
  thread.accumulator.kinds.fill(Accumulator::kUnwritten);
  thread.block = 0;
  thread.status = ThreadStatus::Running;
  thread.dispatched = thread.active = thread.call_mask = dispatch_mask(index);
  thread.set_dword(file::kDispatchMask, thread.active);
  thread.set_dword(file::kDispatchMask + 4, thread.active);
  thread.set_dword(file::kControl, kernel.rounding_mode << cr0::kRoundingShift |
                                       (kernel.single_program_flow ? cr0::kSingleProgramFlow : 0) |
                                       (kernel.retain_denormals ? cr0::kKeepFloatDenormals : 0));
  thread.update_float_mode();
  thread.scratch_offset =
      dispatch_.scratch.offset + uint64_t{slot} * dispatch_.scratch.per_thread_bytes;
  shared_functions_.start_thread(thread, key_ - index);
  write_payload(thread, slot);
}

void WorkgroupRunner::run_slice(std::span<Thread* const> threads) {
  try {
    executed_ += run_threads(kernel_, threads, 1 + garbage(key_ + executed_) % kLongestSlice);
  } catch (const Fault& fault) {
    fail("workgroup ({}, {}, {}): {}", group_[0], group_[1], group_[2], fault.what());
  }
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

  const auto has_ended = [](const Thread& thread) { return thread.status == ThreadStatus::Ended; };
  const size_t first = key_ % teams_.size();
  for (bool starting = true;; starting = false) {
    if (abandoned_) return;
    const uint64_t before = executed_;
    for (size_t turn = 0; turn < teams_.size(); ++turn) {
      const std::vector<Thread*>& team = teams_[(first + turn) % teams_.size()];
      for (size_t i = 0; starting && i < team.size(); ++i) start(*team[i]);
      run_slice(team);
    }
    if (std::ranges::all_of(threads_, has_ended)) break;
    if (executed_ == before) hang("its threads wait for a barrier that others never reach");
    if (executed_ > options.instruction_budget) hang("it has used up its instruction budget");
    if (options.cancel != nullptr && *options.cancel) hang("it was cancelled");
  }

  statistics_.threads += threads_.size();
  statistics_.instructions += executed_;
  for (Thread& thread : threads_) statistics_.sends += std::exchange(thread.sends, 0);
}

}  // namespace genvk::sim::eu
