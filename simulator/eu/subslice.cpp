#include "simulator/eu/subslice.h"

#include <algorithm>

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

/// Threads in step would hide a missing barrier, so those that can talk form two teams at least.
unsigned team_count(const Dispatch& dispatch) {
  const unsigned threads = thread_count(dispatch.walker);
  const bool cooperate = dispatch.kernel.barrier_enable || dispatch.kernel.shared_memory_bytes != 0;
  return std::max<unsigned>((threads + kLongestConvoy - 1) / kLongestConvoy,
                            cooperate && threads > 1 ? 2 : 1);
}

}  // namespace

Subslice::Subslice(const hw::Gpu& gpu, const AddressSpace& memory, const Dispatch& dispatch,
                   const Kernel& kernel, unsigned index, unsigned groups_at_once,
                   const std::atomic<bool>& abandoned)
    : gpu_(gpu),
      dispatch_(dispatch),
      kernel_(kernel),
      index_(index),
      abandoned_(abandoned),
      threads_(groups_at_once * thread_count(dispatch.walker)),
      groups_(groups_at_once),
      teams_(team_count(dispatch)),
      shared_functions_(gpu.traits, memory, dispatch) {
  std::span<Thread> unassigned = threads_;
  for (Workgroup& group : groups_) {
    group.threads = unassigned.first(thread_count(dispatch.walker));
    unassigned = unassigned.subspan(group.threads.size());
    group.shared_memory.resize(dispatch.kernel.shared_memory_bytes);
    for (Thread& thread : group.threads) {
      thread.group = &group;
      thread.index = &thread - group.threads.data();
      thread.status = ThreadStatus::Ended;
      thread.parked.resize(kernel.blocks().size() + 1);
      thread.shared_functions = &shared_functions_;
      thread.math_error = dispatch.options.exact_math ? 0 : 1;
    }
  }
}

unsigned Subslice::groups_for_convoy(const Dispatch& dispatch) {
  const unsigned teams = team_count(dispatch);
  return kLongestConvoy / ((thread_count(dispatch.walker) + teams - 1) / teams);
}

uint32_t Subslice::dispatch_mask(unsigned index) const {
  const Walker& walker = dispatch_.walker;
  const auto [width, height, depth] = walker.threads;
  uint32_t mask = low_bits(walker.simd);
  if (index % width == width - 1) mask &= walker.right_mask;
  if (index / width % height == height - 1) mask &= walker.bottom_mask;
  return mask;
}

/// r0 is laid out in the Ivy Bridge manual, volume 2 part 2, "GPGPU Thread".
void Subslice::write_payload(Thread& thread, uint32_t slot) const {
  const KernelDescriptor& kernel = dispatch_.kernel;
  const Workgroup& group = *thread.group;
  const std::array<uint32_t, 8> r0{
      group.shared_memory_index << 24,
      group.id[0],
      group.barrier_id,
      kernel.sampler_state_offset | dispatch_.scratch.per_thread_encoding,
      kernel.binding_table_offset,
      static_cast<uint32_t>(thread.scratch_offset) | (slot & 0xff),
      group.id[1],
      group.id[2]};
  store(thread.at(0), r0);

  const size_t common = kernel.cross_thread_registers * hw::kRegisterBytes;
  const size_t own = kernel.per_thread_registers * hw::kRegisterBytes;
  std::byte* const constants = thread.at(hw::kRegisterBytes);
  const bool own_is_first = dispatch_.payload_is_indirect;
  std::copy_n(dispatch_.payload.begin(), common, constants + (own_is_first ? own : 0));
  std::copy_n(dispatch_.payload.begin() + common + thread.index * own, own,
              constants + (own_is_first ? 0 : common));
}

void Subslice::start(Thread& thread) {
  const unsigned index = thread.index;
  const KernelDescriptor& kernel = dispatch_.kernel;
  const uint32_t slot = index_ * threads_.size() + (&thread - threads_.data());
  fill_registers_with_garbage(thread, kernel_.read_registers(), thread.group->key + index);
  for (const unsigned cleared : {file::kState, file::kControl, file::kNotification}) {
    std::memset(thread.at(cleared), 0, hw::kRegisterBytes);
  }
  thread.accumulator.forget();
  thread.block = 0;
  thread.dispatched = thread.active = thread.call_mask = dispatch_mask(index);
  thread.set_dword(file::kDispatchMask, thread.active);
  thread.set_dword(file::kDispatchMask + 4, thread.active);
  thread.set_dword(file::kControl, kernel.rounding_mode << cr0::kRoundingShift |
                                       (kernel.single_program_flow ? cr0::kSingleProgramFlow : 0) |
                                       (kernel.retain_denormals ? cr0::kKeepFloatDenormals : 0));
  thread.update_float_mode();
  thread.scratch_offset =
      dispatch_.scratch.offset + uint64_t{slot} * dispatch_.scratch.per_thread_bytes;
  shared_functions_.start_thread(thread);
  write_payload(thread, slot);
}

void Subslice::start(Workgroup& group, uint64_t number) {
  const auto [width, height, depth] = dispatch_.walker.group_end;
  group.id = {static_cast<uint32_t>(number % width), static_cast<uint32_t>(number / width % height),
              static_cast<uint32_t>(number / width / height)};
  group.key = garbage(garbage(dispatch_.options.seed) + number);
  group.shared_memory_index = 1 + group.key % 15;
  group.barrier_id = group.key >> 32 & gpu_.traits.barrier_id_mask;
  group.at_barrier = 0;
  fill_with_garbage(group.shared_memory, group.key);
  for (Thread& thread : group.threads) thread.status = ThreadStatus::Running;
}

/// Each team takes the same part of every workgroup.
void Subslice::form_teams(unsigned groups) {
  const size_t count = thread_count(dispatch_.walker);
  for (size_t i = 0; i < teams_.size(); ++i) {
    teams_[i].clear();
    const size_t first = i * count / teams_.size();
    const size_t end = (i + 1) * count / teams_.size();
    for (Workgroup& group : std::span(groups_).first(groups)) {
      for (Thread& thread : group.threads.subspan(first, end - first)) teams_[i].push_back(&thread);
    }
  }
}

const Thread* Subslice::unfinished_thread() const {
  const auto found = std::ranges::find_if(
      threads_, [](const Thread& thread) { return thread.status != ThreadStatus::Ended; });
  return found != threads_.end() ? &*found : nullptr;
}

void Subslice::hang(const char* reason) const {
  const Thread& stuck = *unfinished_thread();
  throw Hang(fmt::format("{} hangs at the {}: {}", describe(stuck),
                         describe(kernel_.blocks()[stuck.block].operations[0]), reason));
}

void Subslice::run(uint64_t first, unsigned count) {
  const RunOptions& options = dispatch_.options;
  for (unsigned i = 0; i < count; ++i) start(groups_[i], first + i);
  form_teams(count);
  const uint64_t key = groups_[0].key;
  const uint64_t at_start = statistics_.instructions;
  for (bool starting = true; !abandoned_; starting = false) {
    const uint64_t before = statistics_.instructions;
    for (size_t turn = 0; turn < teams_.size(); ++turn) {
      const std::vector<Thread*>& team = teams_[(key % teams_.size() + turn) % teams_.size()];
      // A thread starts just before it first runs, while its registers are in the host's cache.
      for (size_t i = 0; starting && i < team.size(); ++i) start(*team[i]);
      const uint64_t slice = 1 + garbage(key + statistics_.instructions - at_start) % kLongestSlice;
      run_threads(kernel_, team, slice, statistics_);
    }
    if (unfinished_thread() == nullptr) break;
    if (statistics_.instructions == before) hang("it waits for a barrier that others never reach");
    if ((statistics_.instructions - at_start) / count > options.instruction_budget) {
      hang("its workgroup has used up the instruction budget");
    }
    if (options.cancel != nullptr && *options.cancel) hang("the dispatch was cancelled");
  }
  statistics_.threads += count * thread_count(dispatch_.walker);
}

}  // namespace genvk::sim::eu
