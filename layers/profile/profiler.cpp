// VK_LAYER_GENVK_profile, which times each dispatch and each pipeline's compilation.
//
// The layer records a timestamp query before and after every dispatch, and reads the queries once
// the program has seen the command buffer finish. Device ticks are converted to the process's clock
// by pinning the first timestamp to the time of its submission, and adding differences from there.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "amber/vulkan/queries.h"
#include "layers/common/layer.h"
#include "layers/profile/report.h"

namespace genvk::layers {
namespace {

using amber::enumerate;

constexpr uint32_t kDispatchesPerPool = 64;
constexpr uint32_t kQueriesPerPool = 2 * kDispatchesPerPool;

struct ProfiledRecording : Recording {
  std::vector<TimedDispatch> dispatches;
  /// Dispatch i uses two queries of pools[i / kDispatchesPerPool].
  std::vector<VkQueryPool> pools;
  size_t untimed = 0;      ///< The number of dispatches that got no queries.
  bool is_timing = false;  ///< Whether the dispatch being recorded is dispatches.back().
  /// The stack of open debug labels. Each entry is joined with those outside it.
  std::vector<std::shared_ptr<const std::string>> labels;
  double submitted_at = 0;
};

std::string value_text(const VkPipelineExecutableStatisticKHR& statistic) {
  switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
      return statistic.value.b32 ? "yes" : "no";
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
      return std::to_string(statistic.value.i64);
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR:
      return std::to_string(statistic.value.u64);
    default: return fmt::format("{:.4g}", statistic.value.f64);
  }
}

class Profiler : public Device {
 public:
  Profiler(const Link& below, bool has_statistics);

  void close() override;
  void begin_label(VkCommandBuffer commands, const VkDebugUtilsLabelEXT* label);
  void end_label(VkCommandBuffer commands);

 private:
  /// A device timestamp, and the process_time() that corresponds to it.
  struct Anchor {
    uint64_t ticks;
    double time;
  };

  std::shared_ptr<Kernel> make_kernel(const VkComputePipelineCreateInfo& info, VkPipeline pipeline,
                                      double seconds) override;
  std::unique_ptr<Recording> make_recording() override {
    return std::make_unique<ProfiledRecording>();
  }
  void before_dispatch(Recording& recording, const Dispatch& dispatch) override;
  void after_dispatch(Recording& recording) override;
  void on_submitted(Recording& recording) override;
  void on_finished(Recording& recording) override;
  void on_discarded(Recording& recording) override;

  bool add_pool(ProfiledRecording& recording);
  void write_timestamp(const ProfiledRecording& recording, uint32_t which) const;
  double time_between(uint64_t earlier, uint64_t later) const;

  uint32_t timestamp_bits_ = 64;  ///< The fewest valid bits of any compute queue.
  double tick_time_ = 0;          ///< Microseconds for each tick.
  /// The last timestamp that was converted. It moves forward so that differences stay small when
  /// the counter wraps.
  std::optional<Anchor> anchor_;
  std::vector<VkQueryPool> free_pools_;

  GENVK_NEXT(vkCreateQueryPool);
  GENVK_NEXT(vkDestroyQueryPool);
  GENVK_NEXT(vkCmdResetQueryPool);
  GENVK_NEXT(vkCmdWriteTimestamp);
  GENVK_NEXT(vkGetQueryPoolResults);
  GENVK_NEXT(vkGetPipelineExecutableStatisticsKHR);
  GENVK_NEXT(vkCmdBeginDebugUtilsLabelEXT);
  GENVK_NEXT(vkCmdEndDebugUtilsLabelEXT);
};

Profiler::Profiler(const Link& below, bool has_statistics) : Device(below) {
  GENVK_NEXT_OF_INSTANCE(vkGetPhysicalDeviceProperties);
  GENVK_NEXT_OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties);
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(link.physical_device, &properties);
  tick_time_ = properties.limits.timestampPeriod / 1000.0;
  for (const auto& family : enumerate<VkQueueFamilyProperties>([&](uint32_t* count, auto data) {
         vkGetPhysicalDeviceQueueFamilyProperties(link.physical_device, count, data);
       })) {
    if (family.queueFlags & VK_QUEUE_COMPUTE_BIT) {
      timestamp_bits_ = std::min(timestamp_bits_, family.timestampValidBits);
    }
  }
  if (has_statistics) pipeline_flags_ = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  // The first call starts the clock.
  process_time();
}

void Profiler::close() {
  Device::close();
  for (VkQueryPool pool : free_pools_) vkDestroyQueryPool(link.device, pool, nullptr);
}

std::shared_ptr<Kernel> Profiler::make_kernel(const VkComputePipelineCreateInfo& /*info*/,
                                              VkPipeline pipeline, double seconds) {
  auto kernel = std::make_shared<ProfiledKernel>();
  kernel->compile_time = seconds * 1e6;
  kernel->compiled_at = process_time() - kernel->compile_time;
  if (pipeline_flags_ != 0) {
    const VkPipelineExecutableInfoKHR first{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                            .pipeline = pipeline};
    const auto query = [&](uint32_t* count, auto data) {
      vkGetPipelineExecutableStatisticsKHR(link.device, &first, count, data);
    };
    for (const auto& statistic : enumerate<VkPipelineExecutableStatisticKHR>(
             query, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR})) {
      kernel->statistics.emplace_back(statistic.name, value_text(statistic));
    }
  }
  Report::of_process().add(kernel);
  return kernel;
}

void Profiler::begin_label(VkCommandBuffer commands, const VkDebugUtilsLabelEXT* label) {
  if (vkCmdBeginDebugUtilsLabelEXT) vkCmdBeginDebugUtilsLabelEXT(commands, label);
  const std::scoped_lock lock(mutex_);
  auto& labels = static_cast<ProfiledRecording&>(recording_of(commands)).labels;
  const std::string outer = labels.empty() ? "" : *labels.back() + " / ";
  labels.push_back(std::make_shared<std::string>(outer + label->pLabelName));
}

void Profiler::end_label(VkCommandBuffer commands) {
  if (vkCmdEndDebugUtilsLabelEXT) vkCmdEndDebugUtilsLabelEXT(commands);
  const std::scoped_lock lock(mutex_);
  auto& labels = static_cast<ProfiledRecording&>(recording_of(commands)).labels;
  // The label may have begun in an earlier command buffer.
  if (!labels.empty()) labels.pop_back();
}

bool Profiler::add_pool(ProfiledRecording& recording) {
  VkQueryPool pool = VK_NULL_HANDLE;
  if (free_pools_.empty()) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = kQueriesPerPool};
    if (vkCreateQueryPool(link.device, &info, nullptr, &pool) != VK_SUCCESS) return false;
  } else {
    pool = free_pools_.back();
    free_pools_.pop_back();
  }
  vkCmdResetQueryPool(recording.handle, pool, 0, kQueriesPerPool);
  recording.pools.push_back(pool);
  return true;
}

/// Writes the last dispatch's first (0) or second (1) timestamp. Both wait for all earlier work, so
/// that a dispatch is charged with its own time only.
void Profiler::write_timestamp(const ProfiledRecording& recording, uint32_t which) const {
  const uint32_t in_pool = (recording.dispatches.size() - 1) % kDispatchesPerPool;
  vkCmdWriteTimestamp(recording.handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                      recording.pools.back(), 2 * in_pool + which);
}

void Profiler::before_dispatch(Recording& recording, const Dispatch& dispatch) {
  auto& ours = static_cast<ProfiledRecording&>(recording);
  const bool has_room = ours.dispatches.size() % kDispatchesPerPool != 0;
  ours.is_timing = timestamp_bits_ != 0 && (has_room || add_pool(ours));
  if (!ours.is_timing) {
    ++ours.untimed;
    return;
  }
  ours.dispatches.push_back({.kernel = static_cast<ProfiledKernel*>(ours.kernel.get()),
                             .label = ours.labels.empty() ? nullptr : ours.labels.back(),
                             .dispatch = dispatch});
  write_timestamp(ours, 0);
}

void Profiler::after_dispatch(Recording& recording) {
  const auto& ours = static_cast<ProfiledRecording&>(recording);
  if (ours.is_timing) write_timestamp(ours, 1);
}

void Profiler::on_submitted(Recording& recording) {
  auto& ours = static_cast<ProfiledRecording&>(recording);
  ours.submitted_at = process_time();
  Report::of_process().count_submitted(ours.dispatches.size() + ours.untimed);
}

/// Returns the microseconds between two timestamps. The difference is sign-extended from the valid
/// bits, because the counter wraps and submissions are not always retired in order.
double Profiler::time_between(uint64_t earlier, uint64_t later) const {
  const uint32_t unused_bits = 64 - timestamp_bits_;
  return static_cast<double>(static_cast<int64_t>((later - earlier) << unused_bits) >>
                             unused_bits) *
         tick_time_;
}

void Profiler::on_finished(Recording& recording) {
  auto& ours = static_cast<ProfiledRecording&>(recording);
  for (size_t pool = 0; pool < ours.pools.size(); ++pool) {
    const size_t first = pool * kDispatchesPerPool;
    const uint32_t count = std::min<size_t>(ours.dispatches.size() - first, kDispatchesPerPool);
    std::array<uint64_t, kQueriesPerPool> ticks;
    if (vkGetQueryPoolResults(link.device, ours.pools[pool], 0, 2 * count, sizeof(ticks),
                              ticks.data(), sizeof(uint64_t),
                              VK_QUERY_RESULT_64_BIT) != VK_SUCCESS) {
      continue;
    }
    if (!anchor_) anchor_ = {ticks[0], ours.submitted_at};
    for (size_t i = 0; i < count; ++i) {
      TimedDispatch& dispatch = ours.dispatches[first + i];
      dispatch.start = anchor_->time + time_between(anchor_->ticks, ticks[2 * i]);
      dispatch.duration = time_between(ticks[2 * i], ticks[2 * i + 1]);
      anchor_ = {ticks[2 * i], dispatch.start};
      Report::of_process().add(dispatch);
    }
  }
}

void Profiler::on_discarded(Recording& recording) {
  const auto& pools = static_cast<ProfiledRecording&>(recording).pools;
  free_pools_.insert(free_pools_.end(), pools.begin(), pools.end());
}

bool offers_extension(const Link& link, std::string_view name) {
  GENVK_NEXT_OF_INSTANCE(vkEnumerateDeviceExtensionProperties);
  const auto extensions = enumerate<VkExtensionProperties>([&](uint32_t* count, auto data) {
    vkEnumerateDeviceExtensionProperties(link.physical_device, nullptr, count, data);
  });
  return amber::has_extension(extensions, name);
}

}  // namespace

/// Also enables pipeline executable statistics, if the device has them and the program has not
/// turned them off.
std::unique_ptr<Device> open_device(const Link& link, const VkDeviceCreateInfo& info,
                                    const CreateDevice& create) {
  using Feature = VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR;
  constexpr auto kFeatureType =
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR;
  constexpr std::string_view kExtension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  const auto* own_choice = find_in_chain<Feature>(info.pNext, kFeatureType);
  const bool has_statistics =
      offers_extension(link, kExtension) && (!own_choice || own_choice->pipelineExecutableInfo);

  VkDeviceCreateInfo wanted = info;
  std::vector extensions(info.ppEnabledExtensionNames,
                         info.ppEnabledExtensionNames + info.enabledExtensionCount);
  const Feature feature{kFeatureType, const_cast<void*>(info.pNext), VK_TRUE};
  if (has_statistics) {
    if (!own_choice) wanted.pNext = &feature;
    if (std::ranges::count(extensions, kExtension) == 0) extensions.push_back(kExtension.begin());
    wanted.enabledExtensionCount = extensions.size();
    wanted.ppEnabledExtensionNames = extensions.data();
  }
  if (create(wanted) != VK_SUCCESS) return nullptr;
  return std::make_unique<Profiler>(link, has_statistics);
}

std::span<const Hook> layer_hooks() {
  static const Hook hooks[] = {
      GENVK_HOOK(vkCmdBeginDebugUtilsLabelEXT, &Profiler::begin_label),
      GENVK_HOOK(vkCmdEndDebugUtilsLabelEXT, &Profiler::end_label),
  };
  return hooks;
}

}  // namespace genvk::layers
