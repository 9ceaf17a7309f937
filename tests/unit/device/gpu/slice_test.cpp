// How long a job holds a GPU that cannot preempt, and what short batches cost. These tests need
// `gensim --timing`. The heartbeat and the jobs are a tenth of their real length, while the cost of
// starting a batch is whole. So that cost weighs ten times as much as it would on a real job.
// Only the idle time between batches, which timestamps show, is counted at its real length.
#include <fmt/format.h>

#include <chrono>
#include <deque>

#include "tests/unit/device/gpu/gpu_test.h"

namespace genvk::device {
namespace {

#include "spirv/divide.h"

constexpr int kScale = 10;
constexpr double kFrameMilliseconds = 1000.0 / 60;

class Slices : public GpuTest {
 protected:
  struct Job {
    uint32_t dispatches = 1;
    uint32_t waves = 0;
    uint32_t count = 0;
    uint32_t spread = 0;
  };

  /// These are in milliseconds at the real scale.
  struct Times {
    double whole = 0;
    double longest_batch = 0;
    /// The longest that another program's batch would have waited behind those in flight.
    double longest_wait = 0;
  };

  static Node scaled_node() {
    Node node = find_nodes().at(0);
    node.heartbeat /= kScale;
    return node;
  }

  Slices() : GpuTest(scaled_node()) {}

  double milliseconds_between(const void* two_timestamps) const {
    const auto* ticks = static_cast<const uint64_t*>(two_timestamps);
    return static_cast<double>(ticks[1] - ticks[0]) * 1000 * kScale / context.gpu().timestamp_hz;
  }

  const Recording& record(const Job& job) {
    const auto groups =
        static_cast<uint32_t>(job.waves * kernels.get(divide).cost_model()->groups_per_wave());
    all_groups = job.dispatches * groups;
    encoder().sync().write_timestamp(clock);
    for (uint32_t i = 0; i < job.dispatches; ++i) {
      dispatch(divide, visits, {job.count, job.spread, 1}, {groups, 1, 1});
      encoder().sync().request(kFullSync);
    }
    encoder().sync().write_timestamp(clock + sizeof(uint64_t));
    return *finish();
  }

  double run_unsplit(const Recording& recording) {
    const SyncObject done(context.connection());
    context.connection().submit(
        {.batch = recording.unsplit_batch.get(),
         .bytes = static_cast<uint32_t>(recording.batch.dwords().size_bytes()),
         .objects = recording.objects},
        done);
    done.wait(Deadline::max());
    return milliseconds_between(clock.bo->map());
  }

  /// Sends all that the splitter allows before it retires a batch, as the queue does.
  Times run_split(const Recording& recording) {
    BatchSplitter splitter(context);
    std::deque<SubBatch> in_flight;
    Times times;
    double busy = 0;
    for (bool is_sent = false; !is_sent || !in_flight.empty(); in_flight.pop_front()) {
      while (std::optional<SubBatch> next = is_sent ? std::nullopt : splitter.plan(recording)) {
        const SyncObject done(context.connection());
        context.connection().submit(next->execution, done);
        splitter.note_sent(*next);
        done.wait(Deadline::max());
        is_sent = next->ends_recording;
        in_flight.push_back(std::move(*next));
      }
      double wait = 0;
      for (const SubBatch& batch : in_flight) {
        const double time = milliseconds_between(batch.timestamps->data());
        times.longest_batch = std::max(times.longest_batch, time);
        wait += time;
      }
      times.longest_wait = std::max(times.longest_wait, wait);
      busy += milliseconds_between(in_flight.front().timestamps->data());
      splitter.note_ended(in_flight.front());
    }
    times.whole = busy + (milliseconds_between(clock.bo->map()) - busy) / kScale;
    return times;
  }

  void check(const Job& job, double most_frames, double most_cost = 0.02) {
    const Recording& recording = record(job);
    const double unsplit = run_unsplit(recording);
    const Times split = run_split(recording);
    fmt::print("{:.1f} ms, {:+.2f}% when split; a batch {:.1f} ms, a wait {:.1f} ms\n", unsplit,
               100 * (split.whole / unsplit - 1), split.longest_batch, split.longest_wait);
    EXPECT_EQ(read(visits, 1)[0], 2 * all_groups);
    EXPECT_GT(unsplit, 4 * kFrameMilliseconds) << "the job is too short to show anything";
    EXPECT_LT(split.longest_batch, most_frames * kFrameMilliseconds);
    EXPECT_LT(split.longest_wait, 2.5 * kFrameMilliseconds);
    EXPECT_LT(split.whole, (1 + most_cost) * unsplit);
  }

  Address clock = make_buffer(Words(4));
  Address visits = make_buffer({0});
  uint32_t all_groups = 0;
};

TEST_F(Slices, OfADispatchOfShortWaves) { check({.waves = 500, .count = 40}, 1.25); }

TEST_F(Slices, OfADispatchOfLongWaves) { check({.waves = 20, .count = 1000}, 2.25); }

TEST_F(Slices, OfADispatchOfUnevenWorkgroups) {
  check({.waves = 200, .count = 50, .spread = 100}, 1.25);
}

/// Two frames hold too few of these waves for a cost of 2%, and the frames come first.
TEST_F(Slices, OfADispatchOfLongUnevenWorkgroups) {
  check({.waves = 30, .count = 500, .spread = 1000}, 2.25, 0.07);
}

TEST_F(Slices, OfManyShortDispatches) { check({.dispatches = 100, .waves = 5, .count = 40}, 1.25); }

}  // namespace
}  // namespace genvk::device
