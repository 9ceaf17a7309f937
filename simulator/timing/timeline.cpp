#include "simulator/timing/timeline.h"

#include <algorithm>

#include "hardware/commands/decode.h"
#include "hardware/commands/mi.h"
#include "hardware/commands/pipeline.h"

namespace genvk::sim::timing {

namespace cmd = hw::cmd;

Timeline::Timeline(const hw::Gpu& gpu, double latency_scale)
    : gpu_(gpu), parameters_(parameters_of(gpu, latency_scale)), memory_system_(parameters_) {}

uint64_t Timeline::timestamp(Cycle cycle) const {
  return static_cast<__int128_t>(cycle) * gpu_.timestamp_hz / (parameters_.megahertz * 1'000'000LL);
}

/// No manual times the command streamer. It is taken to parse a dword a cycle, and to wait as long
/// as an EU would for memory that it must read.
void Timeline::charge(const cmd::View& command) {
  now_ += command.dwords().size();
  switch (cmd::opcode_of(command.dwords()[0])) {
    case cmd::pipe_control::kLayout.opcode: return pipe_control(command);
    case cmd::mi_batch_buffer_start::kLayout.opcode:
    case cmd::mi_load_register_mem::kLayout.opcode:
    case cmd::mi_copy_mem_mem::kLayout.opcode:
    case cmd::mi_semaphore_wait::kLayout.opcode:
    case cmd::media_curbe_load::kLayout.opcode:
    case cmd::media_interface_descriptor_load::kLayout.opcode:
      now_ += parameters_.latency.l3_miss;
      return;
    default: return;
  }
}

void Timeline::flush_data() {
  const Cycle cycles = memory_system_.flush_data(memory_clock_) - memory_clock_;
  memory_clock_ += cycles;
  drained_ = drained() + cycles;
}

void Timeline::pipe_control(const cmd::View& command) {
  namespace pc = cmd::pipe_control;
  if (command.get<bool>(pc::kDataCacheFlush)) flush_data();
  if (command.get<bool>(pc::kTextureCacheInvalidate)) memory_system_.invalidate_textures();
  if (command.get<bool>(pc::kInstructionCacheInvalidate)) memory_system_.invalidate_instructions();
  if (command.get<bool>(pc::kCommandStreamerStall)) now_ = drained() + parameters_.latency.l3_miss;
}

void Timeline::finish_batch() {
  flush_data();
  now_ = drained() + parameters_.submission_cycles;
  ++finished_batches_;
  memory_system_.invalidate_l3();
  memory_system_.invalidate_textures();
  memory_system_.invalidate_instructions();
}

/// A walker that overlaps others ends no sooner than it would alone, and no sooner than each unit
/// has done the work of them all. The next command comes when its last thread is dispatched.
void Timeline::schedule(Report& report) {
  report.batch = finished_batches_;
  report.start = now_;
  report.end = std::max(drained_, report.start + report.cycles);
  const auto queue = [&](double& done, double work) {
    done = std::max<double>(done, report.start) + work;
    report.end = std::max<Cycle>(report.end, done);
  };
  for (size_t i = 0; i < units_done_.size(); ++i) queue(units_done_.at(i), report.busy.at(i));
  queue(slots_done_, static_cast<double>(report.thread_cycles) / parameters_.threads());
  const Cycle delay = report.end - std::max(drained_, report.start + report.cycles);
  now_ = report.start + report.launch_cycles + delay;
  drained_ = report.end;
}

TimedResult Timeline::run(const AddressSpace& memory, const Dispatch& dispatch) {
  TimedResult timed = run_timed(gpu_, parameters_, memory_system_, memory, dispatch, memory_clock_);
  // A fault leaves work in the queues, and resets the GPU.
  if (timed.result.fault) memory_system_ = MemorySystem(parameters_);
  memory_clock_ += timed.report.cycles;
  schedule(timed.report);
  return timed;
}

}  // namespace genvk::sim::timing
