// What differs between releases of Linux, and the resets that other programs cause.
#include "simulator/node/device/linux_release.h"

#include <gmock/gmock.h>
#include <linux/sync_file.h>
#include <unistd.h>
#include <xf86drm.h>

#include "hardware/commands/registers.h"
#include "tests/unit/simulator/node/client.h"

namespace genvk::sim {
namespace {

/// The features that a probe of the node finds, as a list of words.
std::string probe(Client& client) {
  std::string found;
  const auto note = [&](bool is_there, const char* word) { found += is_there ? word : ""; };
  note(client.parameter(I915_PARAM_CS_TIMESTAMP_FREQUENCY) > 0, " frequency");
  note((client.parameter(I915_PARAM_HAS_SCHEDULER) & I915_SCHEDULER_CAP_PREEMPTION) != 0,
       " preemption");
  drm_i915_query query{};
  note(client.call(DRM_IOCTL_I915_QUERY, &query) == 0, " query");
  drm_i915_gem_context_param recoverable{.param = I915_CONTEXT_PARAM_RECOVERABLE};
  note(client.call(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &recoverable) == 0, " recovery");
  drm_i915_gem_mmap_offset fixed{.handle = client.data.handle, .flags = I915_MMAP_OFFSET_FIXED};
  note(client.call(DRM_IOCTL_I915_GEM_MMAP_OFFSET, &fixed) == ENODEV, " mmap_offset");
  note(client.submit([](auto& request) { request.flags |= I915_EXEC_USE_EXTENSIONS; }) == 0,
       " timelines");
  note(access("/sys/bus/pci/devices/0000:00:02.0/drm/card0/engine", F_OK) == 0, " heartbeat");
  drm_i915_gem_create_ext create{.size = 1};
  note(client.call(DRM_IOCTL_I915_GEM_CREATE_EXT, &create) == 0, " regions");
  uint32_t object = client.create_sync_object();
  constexpr uint32_t kDeadline = 1 << 3;
  note(drmSyncobjWait(client.descriptor, &object, 1, 0,
                      DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | kDeadline, nullptr) == -ETIME,
       " deadlines");
  return found;
}

/// The parameter is an index of kLinuxReleases.
class EveryRelease : public testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(Node, EveryRelease, testing::Range<size_t>(0, kLinuxReleases.size()));

TEST_P(EveryRelease, AddsItsFeaturesToThoseBefore) {
  constexpr std::array<const char*, kLinuxReleases.size()> kAdded{
      "",          " frequency preemption query",
      " recovery", " mmap_offset timelines heartbeat",
      " regions",  " deadlines"};
  std::string expected;
  for (size_t i = 0; i <= GetParam(); ++i) expected += kAdded[i];
  under_gensim({"--linux", std::string(kLinuxReleases[GetParam()].name)},
               [&](Client& client) { EXPECT_EQ(probe(client), expected); });
}

/// Submits the batch, and returns the status with which its fence signals.
int run_for_status(Client& client) {
  EXPECT_EQ(client.submit([](auto& request) { request.flags |= I915_EXEC_FENCE_OUT; }), 0);
  EXPECT_EQ(client.wait(client.last_batch), 0);
  sync_file_info info{};
  EXPECT_EQ(drmIoctl(client.out_fence, SYNC_IOC_FILE_INFO, &info), 0);
  return info.status;
}

/// Runs a walker that takes longer than hangcheck's shortened limit of 1.6 modelled ms.
std::string outlast_limits(const char* release, int status) {
  const auto body = [&](Client& client) {
    client.set_up_kernel(empty_kernel());
    client.emit(client.walker(4'000'000));
    EXPECT_EQ(run_for_status(client), status);
  };
  return under_gensim(
             {"--gpu", "bxt", "--linux", release, "--timing", "--divide-time-limits", "2500"}, body)
      .output;
}

TEST(TimeLimit, IsHangcheckBeforeTheHeartbeat) {
  EXPECT_THAT(outlast_limits("5.4", -EIO),
              testing::HasSubstr("hangcheck resets the GPU after 1.6"));
}

TEST(TimeLimit, IsThePreemptionTimeoutWithTheHeartbeat) {
  EXPECT_THAT(outlast_limits("5.10", -EIO), testing::HasSubstr("preemption timeout resets"));
}

/// Another program's hang interrupts a batch at its walker. Before the walker, the batch moves
/// dword 1 of the data to dword 2, and sets dword 1; so dword 2 shows whether that ran twice.
void expect_after_other_hang(const char* gpu, const char* release, bool is_blamed) {
  const auto body = [&](Client& client) {
    namespace load = cmd::mi_load_register_mem;
    client.emit(client.packet(load::kLayout)
                    .set(load::kRegister, cmd::reg::kDispatchX)
                    .set(load::kAddress, client.data.address + 4));
    client.store_register(cmd::reg::kDispatchX, client.data.address + 8);
    client.store(client.data.address + 4, 7);
    client.set_up_kernel(empty_kernel());
    client.emit(client.walker(1));
    client.store(client.data.address, 1);
    EXPECT_EQ(run_for_status(client), is_blamed ? -EIO : -EAGAIN);
    EXPECT_EQ(client.data.dwords[0], is_blamed ? 0 : 1);
    EXPECT_EQ(client.data.dwords[2], is_blamed ? 0 : 7);

    drm_i915_reset_stats statistics{};
    EXPECT_EQ(client.call(DRM_IOCTL_I915_GET_RESET_STATS, &statistics), 0);
    EXPECT_EQ(statistics.batch_active, is_blamed ? 1 : 0);
    EXPECT_EQ(statistics.batch_pending, is_blamed ? 0 : 1);
    EXPECT_EQ(run_for_status(client), 1);
  };
  EXPECT_EQ(under_gensim({"--gpu", gpu, "--linux", release, "--other-hang-at", "1"}, body).status,
            0);
}

TEST(OtherHang, RepeatsTheBatchOnARingBuffer) { expect_after_other_hang("hsw", "6.1", false); }
TEST(OtherHang, RepeatsTheBatchOnOlderExeclists) { expect_after_other_hang("skl", "5.10", false); }
TEST(OtherHang, BlamesTheBatchOnNewerExeclists) { expect_after_other_hang("skl", "6.1", true); }

}  // namespace
}  // namespace genvk::sim
