// Bytes that leave the driver: those of a saved pipeline cache, and the device's UUID.
#include <malloc.h>

#include "icd/device/device_uuid.h"
#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {
namespace {

using SavedCache = DeviceTest;

[[gnu::noinline]] void fill_stack(int byte) {
  volatile char area[200'000];
  for (volatile char& each : area) each = static_cast<char>(byte);
}

TEST_F(SavedCache, IsTheSameWhateverMemoryHeldBefore) {
  const VkComputePipelineCreateInfo info = pipeline_info(make_layout({{}}), R"(
    layout(binding = 0) buffer B { uint data[]; };
    const uint table[4] = {5u, 3u, 8u, 1u};
    void main() { data[1] = table[data[0] & 3u]; })");
  const auto save = [&](int garbage) {
    mallopt(M_PERTURB, garbage);
    fill_stack(garbage);
    VkPipelineCache cache = make(vkCreatePipelineCache, vkDestroyPipelineCache,
                                 {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO});
    make_pipeline(info, cache);
    std::vector<uint8_t> bytes(1 << 16);
    size_t size = bytes.size();
    check(vkGetPipelineCacheData(device, cache, &size, bytes.data()));
    mallopt(M_PERTURB, 0);
    bytes.resize(size);
    return bytes;
  };
  EXPECT_EQ(save(0x11), save(0x22));
}

TEST(HostUuid, HasTheLayoutThatIntelsDriversAgreeOn) {
  const device::Node node{
      .pci_address = {0x0102, 3, 4, 5}, .gpu = *hw::find_gpu("1912"), .pci_revision = 6};
  EXPECT_EQ(agreed_uuid_of(node), (Uuid{0x86, 0x80, 0x12, 0x19, 6, 0, 2, 1, 3, 4, 5}));
}

/// The tests of tests/witnesses/mesa give it our driver and Mesa's.
TEST(BesideMesa, TheGpuHasOneUuid) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  check(vkCreateInstance(&info, nullptr, &instance));
  std::array<VkPhysicalDevice, 2> devices{};
  uint32_t count = devices.size();
  check(vkEnumeratePhysicalDevices(instance, &count, devices.data()));
  std::array<Uuid, 2> uuids{};
  for (uint32_t i = 0; i < count; ++i) {
    VkPhysicalDeviceIDProperties ids{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &ids};
    vkGetPhysicalDeviceProperties2(devices[i], &properties);
    uuids[i] = std::to_array(ids.deviceUUID);
  }
  vkDestroyInstance(instance, nullptr);
  if (count < 2) GTEST_SKIP() << "only one driver has the GPU";
  EXPECT_EQ(uuids[0], uuids[1]);
}

}  // namespace
}  // namespace genvk::icd
