// Occupancy, barriers, and dispatches on the timeline.
#include "hardware/commands/pipeline.h"
#include "tests/unit/simulator/timing/fixture.h"

namespace genvk::sim::eu {
namespace {

using enum Opcode;
using testing::HasSubstr;
namespace pc = hw::cmd::pipe_control;

const Program kLongWait = loop(200, {});

/// How many times as long as one workgroup they take.
int waves(TimedGpu& gpu, unsigned groups) {
  gpu.set_groups(1);
  const double one = gpu.time_warm({kLongWait}).cycles;
  gpu.set_groups(groups);
  return std::lround(gpu.time_warm({kLongWait}).cycles / one);
}

void expect_capacity(TimedGpu& gpu, unsigned groups) {
  EXPECT_EQ(waves(gpu, groups), 1);
  EXPECT_EQ(waves(gpu, groups + 1), 2);
}

void pipe_control(TimedGpu& gpu, const hw::cmd::Field& bit) {
  const hw::Gen gen = gpu.traits().gen;
  hw::cmd::Packet command(gen, pc::kLayout);
  gpu.timeline.charge({gen, command.set(bit, true).dwords()});
}

TEST(Machines, EverySupportedGpuHasOne) {
  for (const hw::Gpu& gpu : hw::all_gpus())
    EXPECT_NO_THROW(timing::parameters_of(gpu)) << gpu.description;
}

TEST(Machines, AFamilyWithoutOneIsAnError) {
  hw::Gpu gpu = hw::all_gpus().front();
  gpu.name = "new";
  EXPECT_THROW(timing::parameters_of(gpu), std::logic_error);
}

TEST(Occupancy, EachGpuRunsItsOwnNumberOfThreads) {
  for (const auto& [name, threads] : {std::pair{"ivb", 128},
                                      {"byt", 32},
                                      {"hsw", 140},
                                      {"bdw", 168},
                                      {"chv", 84},
                                      {"skl", 168},
                                      {"bxt", 72}}) {
    SCOPED_TRACE(name);
    TimedGpu gpu(name);
    expect_capacity(gpu, threads);
  }
}

TEST(Occupancy, EveryGpuHasParameters) {
  for (const hw::Gpu& gpu : hw::all_gpus())
    EXPECT_EQ(timing::parameters_of(gpu).threads(), gpu.max_threads()) << gpu.description;
}

TEST(Occupancy, BarriersAndSharedMemoryLimitTheWorkgroupsOfASubslice) {
  TimedGpu gpu;
  gpu.dispatch.kernel.barrier_enable = true;
  expect_capacity(gpu, 3 * 16);
  gpu.dispatch.kernel.shared_memory_bytes = 16 << 10;
  expect_capacity(gpu, 3 * 4);
}

TEST(Occupancy, OnlyAWorkgroupThatCooperatesNeedsOneSubslice) {
  TimedGpu gpu;
  gpu.set_threads(32);
  expect_capacity(gpu, 5);
  gpu.dispatch.kernel.barrier_enable = true;
  expect_capacity(gpu, 3);
}

TEST(Occupancy, ALargePayloadSlowsTheDispatchOfShortThreads) {
  TimedGpu gpu;
  const std::vector<std::byte> payload(64 * 32);
  gpu.dispatch.payload = payload;
  gpu.dispatch.kernel.cross_thread_registers = 27;
  gpu.set_groups(3000);
  EXPECT_NEAR(gpu.time({}).cycles, 1000 * 30, 300);
  EXPECT_EQ(gpu.report.limit(), "dispatcher");
}

TEST(Barriers, HoldEveryThreadUntilTheSlowestArrives) {
  TimedGpu gpu;
  gpu.dispatch.kernel.barrier_enable = true;
  gpu.set_threads(2);
  EXPECT_NEAR(gpu.cycles_each(gpu.barrier()), kLatency.barrier + kLatency.arithmetic, 4);

  // Thread 0 goes round 100 times, and thread 1 once.
  Program uneven = loop(0, {});
  uneven[0] = inst(Shr, dst(90), src(91), src(92));
  gpu.time_warm({{set(91, 100), inst(Mul, dst(92), scalar(1), hw::immediate(Type::UW, 6))},
                 uneven,
                 gpu.barrier()});
  EXPECT_NEAR(gpu.report.waits[Wait::Barrier], 99 * 36 + 2 * kLatency.barrier, 50);
}

TEST(Hangs, AreFoundAsWithoutTheModel) {
  TimedGpu gpu;
  gpu.dispatch.kernel.barrier_enable = true;
  gpu.set_threads(2);
  EXPECT_THAT(gpu.run({{gpu.barrier().back()}}), HasSubstr("barrier that others never reach"));
  gpu.dispatch.options.instruction_budget = 1000;
  EXPECT_THAT(gpu.run({loop(1000, {})}), HasSubstr("instruction budget"));
  EXPECT_TRUE(gpu.result.fault->is_hang);
  EXPECT_EQ(gpu.run({gpu.barrier()}), "");
}

TEST(Hangs, ASpinLockMakesProgress) {
  TimedGpu gpu;
  gpu.set_threads(20);
  // Each thread waits until dword 0 holds its index, and then counts it up.
  gpu.time({{set(20, 0), gpu.send({}, 20, 21),
             with(inst(Cmp, hw::null_destination(Type::UD), src(21), scalar(1)),
                  hw::Condition::NotEqual),
             predicated({.opcode = While, .exec_size = 8, .jip = -32}),
             inst(Add, dst(21), src(21), ud(1)),
             gpu.send({.kind = hw::MessageKind::UntypedWrite}, 20)}});
  EXPECT_EQ(gpu.read(0, 1)[0], 20);
}

TEST(Timeline, SmallDispatchesOverlapUnlessSomethingStalls) {
  TimedGpu gpu;
  const Cycle end = gpu.time({kLongWait}).end;
  EXPECT_LE(gpu.time({kLongWait}).end, end + 10);
  pipe_control(gpu, pc::kCommandStreamerStall);
  EXPECT_GE(gpu.time({kLongWait}).start, end);
}

TEST(Timeline, DispatchesThatFillTheGpuTakeTurns) {
  TimedGpu gpu;
  gpu.set_groups(168);
  const Cycle one = gpu.time({kLongWait}).end;
  gpu.time({kLongWait});
  EXPECT_NEAR(gpu.time({kLongWait}).end, 3 * one, 0.1 * one);
}

TEST(Timeline, AFlushTakesTimeThatOnlyAStallWaitsFor) {
  TimedGpu gpu;
  pipe_control(gpu, pc::kDataCacheFlush);
  EXPECT_LT(gpu.timeline.now(), 10);
  pipe_control(gpu, pc::kCommandStreamerStall);
  EXPECT_GT(gpu.timeline.now(), 2048);
}

TEST(Timeline, TheGpuIdlesWhileTheKernelSubmitsABatch) {
  for (const auto& [name, microseconds] : {std::pair{"hsw", 1}, {"skl", 10}, {"bxt", 40}}) {
    TimedGpu gpu(name);
    pipe_control(gpu, pc::kDataCacheFlush);
    const Cycle flush = gpu.timeline.drained() - gpu.timeline.now();
    const Cycle end = gpu.timeline.drained();
    gpu.timeline.finish_batch();
    const timing::Report& next = gpu.time({kLongWait});
    EXPECT_EQ(next.start - end - flush, microseconds * gpu.timeline.parameters().megahertz);
    EXPECT_EQ(next.batch, 1);
  }
}

TEST(Timeline, TimestampsTickAtTheGpusRate) {
  EXPECT_EQ(TimedGpu("skl").timeline.timestamp(1'150'000'000), 12'000'000);
  EXPECT_EQ(TimedGpu("hsw").timeline.timestamp(1'200'000'000), 12'500'000);
}

}  // namespace
}  // namespace genvk::sim::eu
