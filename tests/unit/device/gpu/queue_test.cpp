// Dispatches, and the queue that runs them.
#include <chrono>
#include <string>
#include <thread>

#include "hardware/commands/decode.h"
#include "tests/unit/device/gpu/gpu_test.h"

namespace genvk::device {
namespace {

#include "spirv/count_workgroups.h"
#include "spirv/multiply_add.h"
#include "spirv/spin.h"

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Dispatches : public GpuTest {
 protected:
  /// The commands that the last dispatch added to the batch.
  std::string last_commands() {
    const Recording& recording = encoder().recording();
    return hw::cmd::batch_to_text(
        context.gen(), recording.batch.dwords().subspan(recording.dispatches.back().begin));
  }
};

TEST_F(Dispatches, GetTheirPushConstantsAndTheirBuffer) {
  const Address data = make_buffer({1, 2, 3, 4, 5, 6, 7, 8, 9});
  dispatch(multiply_add, data, {10, 3}, {2, 1, 1});
  run();
  EXPECT_THAT(read(data, 9), ElementsAre(13, 23, 33, 43, 53, 63, 73, 83, 9));
}

TEST_F(Dispatches, SeeEarlierWritesAfterABarrier) {
  const Address data = make_buffer(Words(4, 1));
  dispatch(multiply_add, data, {2, 1});
  encoder().sync().request(kFullSync);
  dispatch(multiply_add, data, {5, 0});
  EXPECT_THAT(last_commands(), HasSubstr("PIPE_CONTROL"));
  run();
  EXPECT_THAT(read(data, 4), Each(15));
}

TEST_F(Dispatches, SendOnlyWhatHasChanged) {
  dispatch(multiply_add, make_buffer(Words(4)), {1, 1});
  EXPECT_THAT(last_commands(), HasSubstr("STATE_BASE_ADDRESS"));

  const uint32_t factor = 2;
  state.set_arguments(abi::argument::kPushConstants, &factor, sizeof factor);
  const auto find = [this](size_t /*entry*/) -> const Descriptor& { return bound; };
  encoder().dispatch(state.take_launch(find, find), {1, 1, 1});
  EXPECT_THAT(last_commands(), HasSubstr("MEDIA_CURBE_LOAD"));
  EXPECT_THAT(last_commands(), Not(HasSubstr("MEDIA_INTERFACE_DESCRIPTOR_LOAD")));

  encoder().dispatch(state.take_launch(find, find), {1, 1, 1});
  EXPECT_THAT(last_commands(), HasSubstr("GPGPU_WALKER"));
  EXPECT_THAT(last_commands(), Not(HasSubstr("MEDIA_CURBE_LOAD")));
  EXPECT_THAT(last_commands(), Not(HasSubstr("PIPE_CONTROL")));
}

TEST_F(Dispatches, ReadIndirectCountsAfterTheWorkThatWritesThem) {
  const Address counts = make_buffer({0, 1, 1});
  const Address data = make_buffer(Words(12));
  fill_buffer(transfers(), counts, 4, 2);
  encoder().sync().request(kFullSync);
  encoder().dispatch_indirect(launch(multiply_add, data, {1, 1}, {}), counts);
  run();
  EXPECT_THAT(read(data + 28, 2), ElementsAre(1, 0));
}

/// The table's row promises a slice and a subslice more than the kernel reports.
class FusedPart : public GpuTest {
 protected:
  static Node fused_node() {
    Node node = find_nodes().at(0);
    if (!node.gpu.traits.i915.reports_topology) return node;
    ++node.gpu.topology.slices;
    ++node.gpu.topology.subslices_per_slice;
    remove_fused_subslices(Connection(node), node.gpu.topology);
    return node;
  }

  FusedPart() : GpuTest(fused_node()) {}
};

TEST_F(FusedPart, IsAskedForNoMoreThreadsThanItHas) {
  EXPECT_EQ(context.gpu().max_threads(), hw::find_gpu(context.gpu().pci_id)->max_threads());
  const Address data = make_buffer(Words(4));
  dispatch(multiply_add, data, {1, 3});
  run();
  EXPECT_THAT(read(data, 4), Each(3));
}

class Queues : public GpuTest {
 protected:
  bool reaches(Timeline& timeline, uint64_t value, Deadline deadline = Deadline::max()) {
    const TimelinePoint point{&timeline, value};
    return queue.wait({&point, 1}, true, deadline);
  }

  Timeline gate{0};
  Timeline progress{0};
};

TEST_F(Queues, RunSubmissionsInOrder) {
  const Address data = make_buffer(Words(4));
  for (const uint32_t digit : {1, 2, 3}) {
    dispatch(multiply_add, data, {10, digit});
    queue.submit({.recordings = {finish()}, .signals = {{&progress, digit}}});
  }
  EXPECT_TRUE(reaches(progress, 3));
  EXPECT_THAT(read(data, 4), Each(123));
  EXPECT_EQ(queue.value_of(progress), 3);
  EXPECT_FALSE(reaches(progress, 4, Deadline{}));
}

TEST_F(Queues, DeferAllWorkBehindAWaitForTheHost) {
  const Address data = make_buffer(Words(4));
  dispatch(multiply_add, data, {10, 1});
  queue.submit({.waits = {{&gate, 1}}, .recordings = {finish()}});
  dispatch(multiply_add, data, {10, 2});
  queue.submit({.recordings = {finish()}});
  queue.submit({.signals = {{&progress, 1}}});
  EXPECT_FALSE(reaches(progress, 1, Deadline{}));
  EXPECT_THAT(read(data, 4), Each(0));

  const std::jthread host([this] { queue.signal({&gate, 1}); });
  EXPECT_TRUE(reaches(progress, 1));
  EXPECT_THAT(read(data, 4), Each(12));
}

TEST_F(Queues, WaitForAnyPointOrForAll) {
  queue.submit({.signals = {{&progress, 1}}});
  const TimelinePoint points[] = {{&gate, 1}, {&progress, 1}};
  EXPECT_TRUE(queue.wait(points, false, Deadline::max()));
  EXPECT_FALSE(queue.wait(points, true, Deadline{}));
}

/// With so short a heartbeat, the estimate of count_workgroups allows less than one wave.
class LongJob : public GpuTest {
 protected:
  static constexpr GroupCounts kGrid{13, 7, 5};
  static constexpr size_t kGroups = size_t{13} * 7 * 5;

  static Node impatient_node() {
    Node node = find_nodes().at(0);
    node.heartbeat = std::chrono::milliseconds(1);
    return node;
  }

  explicit LongJob(const Options& options = {}) : GpuTest(impatient_node(), options) {}

  void SetUp() override {
    GpuTest::SetUp();
    Words words(1 + kGroups + 1);
    words[0] = 1;
    data = make_buffer(words);
    dispatch(count_workgroups, data, {}, kGrid);
  }

  /// Runs the recording one sub-batch at a time, and returns how many there were.
  size_t run_sub_batches() {
    const Recording& recording = *finish();
    BatchSplitter splitter(context);
    for (size_t count = 1;; ++count) {
      SubBatch sub_batch = splitter.plan(recording).value();
      const SyncObject done(context.connection());
      context.connection().submit(sub_batch.execution, done);
      splitter.note_sent(sub_batch);
      done.wait(Deadline::max());
      splitter.note_ended(sub_batch);
      if (sub_batch.ends_recording) return count;
    }
  }

  void expect_each_workgroup_ran_once() {
    Words expected(kGroups, 1);
    expected.push_back(0);
    EXPECT_EQ(read(data + sizeof(uint32_t), expected.size()), expected);
  }

  Address data;
};

TEST_F(LongJob, IsSplitIntoSubBatches) {
  EXPECT_GT(run_sub_batches(), 2);
  expect_each_workgroup_ran_once();
}

TEST_F(LongJob, IsSentOnByTheQueue) {
  run();
  expect_each_workgroup_ran_once();
}

class UnbrokenJob : public LongJob {
 protected:
  UnbrokenJob() : LongJob({.unbroken = true}) {}
};

TEST_F(UnbrokenJob, IsOneBatch) {
  EXPECT_EQ(run_sub_batches(), 1);
  expect_each_workgroup_ran_once();
}

using Hang = GpuTest;

TEST_F(Hang, LosesTheDeviceForGood) {
  dispatch(spin, make_buffer({0}), {});
  EXPECT_EQ(failure_of([&] { run(); }), Failure::DeviceLost);
  EXPECT_EQ(failure_of([&] { queue.wait_idle(); }), Failure::DeviceLost);
  EXPECT_EQ(failure_of([&] { queue.submit({}); }), Failure::DeviceLost);
}

}  // namespace
}  // namespace genvk::device
