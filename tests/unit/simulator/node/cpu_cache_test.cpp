// The CPU's cache on GPUs that do not share it.
#include <gtest/gtest.h>

#include "hardware/commands/registers.h"
#include "tests/unit/simulator/node/client.h"

namespace genvk::sim {
namespace {

/// An object that the program has mapped with GEM_MMAP, and that each submission says it writes.
class Mapped {
 public:
  Mapped(Client& client, uint64_t map_flags) : client_(client) {
    drm_i915_gem_create create{.size = kBytes};
    EXPECT_EQ(client.call(DRM_IOCTL_I915_GEM_CREATE, &create), 0);
    handle_ = create.handle;
    client.objects.push_back(
        {.handle = handle_, .offset = kAddress, .flags = EXEC_OBJECT_PINNED | EXEC_OBJECT_WRITE});
    drm_i915_gem_mmap map{.handle = handle_, .size = kBytes, .flags = map_flags};
    EXPECT_EQ(client.call(DRM_IOCTL_I915_GEM_MMAP, &map), 0);
    dwords_ = reinterpret_cast<uint32_t*>(map.addr_ptr);
  }

  uint32_t& on_cpu(size_t index) const { return dwords_[index]; }

  uint32_t read_on_gpu(size_t index) const {
    namespace load = cmd::mi_load_register_mem;
    client_.emit(client_.packet(load::kLayout)
                     .set(load::kRegister, cmd::reg::kDispatchX)
                     .set(load::kAddress, kAddress + 4 * index));
    client_.store_register(cmd::reg::kDispatchX, client_.data.address);
    client_.run();
    return client_.data.dwords[0];
  }

  void write_on_gpu(size_t index, uint32_t value) const {
    client_.store(kAddress + 4 * index, value);
    client_.run();
  }

  void set_domain(uint32_t domain) const {
    drm_i915_gem_set_domain request{handle_, domain, domain};
    EXPECT_EQ(client_.call(DRM_IOCTL_I915_GEM_SET_DOMAIN, &request), 0);
  }

  void make_snooped() const {
    drm_i915_gem_caching request{handle_, I915_CACHING_CACHED};
    EXPECT_EQ(client_.call(DRM_IOCTL_I915_GEM_SET_CACHING, &request), 0);
  }

 private:
  static constexpr uint64_t kBytes = 4096;
  static constexpr uint64_t kAddress = 0x8000;

  Client& client_;
  uint32_t handle_ = 0;
  uint32_t* dwords_ = nullptr;
};

void pedantically_on(const std::string& gpu, const std::function<void(Client&)>& body) {
  const Outcome outcome = under_gensim({"--gpu", gpu, "--pedantic"}, body);
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

void expect_coherent(const Mapped& object) {
  for (const uint32_t value : {1, 2}) {
    object.on_cpu(0) = value;
    EXPECT_EQ(object.read_on_gpu(0), value);
    object.write_on_gpu(1, value);
    EXPECT_EQ(object.on_cpu(1), value);
  }
}

class WithoutLlc : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(CpuCache, WithoutLlc, testing::Values("byt", "chv", "bxt"),
                         [](const auto& info) { return info.param; });

TEST_P(WithoutLlc, OnlyTheFirstSubmissionFlushesUnasked) {
  pedantically_on(GetParam(), [](Client& client) {
    const Mapped object(client, 0);
    object.on_cpu(0) = 1;
    EXPECT_EQ(object.read_on_gpu(0), 1);
    object.on_cpu(0) = 2;
    EXPECT_EQ(object.read_on_gpu(0), 1);
    object.write_on_gpu(100, 3);
    EXPECT_EQ(object.on_cpu(100), 0);
  });
}

TEST(CpuCache, TheCpuDomainFlushesBothWays) {
  pedantically_on("bxt", [](Client& client) {
    const Mapped object(client, 0);
    object.write_on_gpu(0, 1);
    object.set_domain(I915_GEM_DOMAIN_CPU);
    EXPECT_EQ(object.on_cpu(0), 1);
    object.on_cpu(0) = 2;
    EXPECT_EQ(object.read_on_gpu(0), 2);
  });
}

TEST(CpuCache, ADirtyLineOverwritesWhatTheGpuWroteBesideIt) {
  pedantically_on("bxt", [](Client& client) {
    const Mapped object(client, 0);
    object.write_on_gpu(15, 1);
    object.write_on_gpu(16, 1);
    object.on_cpu(0) = 2;
    object.set_domain(I915_GEM_DOMAIN_CPU);
    EXPECT_EQ(object.read_on_gpu(15), 0);
    EXPECT_EQ(object.read_on_gpu(16), 1);
  });
}

TEST(CpuCache, AnObjectThatBecomesSnoopedIsCoherent) {
  pedantically_on("bxt", [](Client& client) {
    const Mapped object(client, 0);
    object.make_snooped();
    expect_coherent(object);
  });
}

TEST(CpuCache, AnLlcIsCoherent) {
  pedantically_on("skl", [](Client& client) { expect_coherent(Mapped(client, 0)); });
}

TEST(CpuCache, WriteCombiningIsCoherentOnceTheZerosAreFlushed) {
  pedantically_on("bxt", [](Client& client) {
    const Mapped object(client, I915_MMAP_WC);
    object.set_domain(I915_GEM_DOMAIN_WC);
    expect_coherent(object);
  });
}

TEST(CpuCache, TheZerosOfNewPagesLandOnEarlierWritesPastTheCache) {
  pedantically_on("bxt", [](Client& client) {
    const Mapped object(client, I915_MMAP_WC);
    object.on_cpu(0) = 1;
    EXPECT_EQ(object.read_on_gpu(0), 0);
  });
}

}  // namespace
}  // namespace genvk::sim
