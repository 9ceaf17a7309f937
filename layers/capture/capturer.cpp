// VK_LAYER_GENVK_capture: copies a dispatch's data before and after it, and writes a script once
// the program has seen it finish.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <spirv/unified1/spirv.hpp11>
#include <utility>

#include "layers/capture/script_writer.h"
#include "layers/capture/staging.h"
#include "layers/capture/tracker.h"
#include "tools/support/files.h"
#include "tools/support/index_range.h"
#include "tools/support/text.h"

namespace genvk::layers {
namespace {

constexpr VkDeviceSize kMiB = 1 << 20;
/// The most data that waits, over all command buffers, for its dispatches to run.
constexpr VkDeviceSize kMostWaitingBytes = 1024 * kMiB;

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value && *value ? value : otherwise;
}

/// Says why there will be no more captures, once, and lets the program go on.
std::atomic<bool> has_given_up = false;
void give_up(const char* why) {
  if (!has_given_up.exchange(true)) std::fprintf(stderr, "genvk capture: %s\n", why);
}

struct Settings {
  std::string folder = variable("GENVK_CAPTURE", "captures");
  std::string kernel = variable("GENVK_CAPTURE_KERNEL", "*");
  bool once = variable("GENVK_CAPTURE_ONCE", "0") != "0";
  tools::IndexRange dispatches;
  VkDeviceSize limit_mib = 0;

  Settings() {
    try {
      dispatches = tools::parse_index_range(variable("GENVK_CAPTURE_DISPATCHES", "0-"));
      const auto limit = tools::Scalar{}.parse(variable("GENVK_CAPTURE_LIMIT", "64"));
      if (!limit) throw tools::InputError("GENVK_CAPTURE_LIMIT must be a number of MiB");
      limit_mib = static_cast<VkDeviceSize>(*limit);
    } catch (const tools::InputError& error) {
      give_up(error.what());
    }
  }
};

struct Capture {
  uint64_t index = 0;
  std::string kernel_name;
  Plan plan;
  VkDeviceSize bytes = 0;
  std::optional<Staging> staging;
  bool is_saved = false;
  bool program_requires_size = false;
};

struct CapturedRecording : TrackedRecording {
  /// Their memory must last as long as the commands, which may run again.
  std::list<Capture> captures;
  bool is_capturing = false;
};

std::vector<tools::Specialization> specializations_of(const VkSpecializationInfo* info) {
  std::vector<tools::Specialization> all;
  for (uint32_t i = 0; info && i < info->mapEntryCount; ++i) {
    const auto [id, offset, size] = info->pMapEntries[i];
    if (!std::has_single_bit(size) || size > sizeof(uint64_t)) continue;  // It fits no constant.
    all.push_back({.id = id, .size = static_cast<uint32_t>(size)});
    std::memcpy(&all.back().bits, static_cast<const char*>(info->pData) + offset, size);
  }
  return all;
}

bool depends_on_subgroups(const tools::ShaderInterface& shader) {
  using enum spv::Capability;
  return std::ranges::any_of(shader.capabilities, [](uint32_t number) {
    const auto capability = static_cast<spv::Capability>(number);
    return (capability >= GroupNonUniform && capability <= GroupNonUniformQuad) ||
           capability == SubgroupBallotKHR || capability == SubgroupVoteKHR;
  });
}

class Capturer : public Tracker {
 public:
  Capturer(const Link& below, const VkDeviceCreateInfo& info);

 private:
  std::shared_ptr<Kernel> make_kernel(const VkComputePipelineCreateInfo& info, VkPipeline pipeline,
                                      double seconds) override;
  std::unique_ptr<Recording> make_recording() override {
    return std::make_unique<CapturedRecording>();
  }
  void before_dispatch(Recording& recording, const Dispatch& dispatch) override;
  void after_dispatch(Recording& recording) override;
  void on_finished(Recording& recording) override;
  void on_discarded(Recording& recording) override;

  tools::Spirv module_of(const VkPipelineShaderStageCreateInfo& stage);
  tools::SubgroupControl subgroup_control(const VkPipelineShaderStageCreateInfo& stage,
                                          const tools::ShaderInterface& shader) const;
  bool choose(uint64_t index, CapturedKernel& kernel) const;
  void prepare(Capture& capture, const CapturedRecording& recording, const Dispatch& dispatch);
  void save(const Capture& capture) const;

  const Settings settings_;
  std::string device_name_;
  uint32_t subgroup_size_ = 0;
  bool is_robust_ = false;
  VkDeviceSize waiting_bytes_ = 0;
};

Capturer::Capturer(const Link& below, const VkDeviceCreateInfo& info) : Tracker(below) {
  GENVK_NEXT_OF_INSTANCE(vkGetPhysicalDeviceProperties2);
  VkPhysicalDeviceSubgroupProperties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         &subgroups};
  vkGetPhysicalDeviceProperties2(link.physical_device, &properties);
  device_name_ = properties.properties.deviceName;
  subgroup_size_ = subgroups.subgroupSize;

  const auto* chained = find_in_chain<VkPhysicalDeviceFeatures2>(
      info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  const VkPhysicalDeviceFeatures* features = chained ? &chained->features : info.pEnabledFeatures;
  is_robust_ = features && features->robustBufferAccess;
}

tools::Spirv Capturer::module_of(const VkPipelineShaderStageCreateInfo& stage) {
  const auto* given = find_in_chain<VkShaderModuleCreateInfo>(
      stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  if (stage.module || !given) return objects_.modules[stage.module];
  return {given->pCode, given->pCode + given->codeSize / sizeof(uint32_t)};
}

const auto* required_size_of(const VkPipelineShaderStageCreateInfo& stage) {
  return find_in_chain<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo>(
      stage.pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
}

/// A replay must have the same subgroups only if the shader can tell.
tools::SubgroupControl Capturer::subgroup_control(const VkPipelineShaderStageCreateInfo& stage,
                                                  const tools::ShaderInterface& shader) const {
  if (!depends_on_subgroups(shader)) return {};
  const auto* required = required_size_of(stage);
  tools::SubgroupControl control{
      .fully_populated =
          (stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT) != 0,
      .varying_size =
          (stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT) != 0};
  if (!control.varying_size)
    control.exact_size = required ? required->requiredSubgroupSize : subgroup_size_;
  return control;
}

std::shared_ptr<Kernel> Capturer::make_kernel(const VkComputePipelineCreateInfo& info,
                                              VkPipeline /*pipeline*/, double /*seconds*/) {
  auto kernel = std::make_shared<CapturedKernel>();
  kernel->push_constant_bytes = objects_.pipeline_layouts[info.layout].push_constant_bytes;
  kernel->program_requires_size = required_size_of(info.stage) != nullptr;
  tools::Pipeline& pipeline = kernel->pipeline;
  pipeline.module = module_of(info.stage);
  pipeline.entry_point = info.stage.pName;
  pipeline.specializations = specializations_of(info.stage.pSpecializationInfo);
  try {
    pipeline.interface = tools::read_interface(pipeline.module, {"its module"});
    pipeline.interface.entry_point(pipeline.entry_point, {"its module"});
    pipeline.subgroup = subgroup_control(info.stage, pipeline.interface);
  } catch (const tools::InputError& error) {
    kernel->unreadable_because = error.what();
  }
  return kernel;
}

bool Capturer::choose(uint64_t index, CapturedKernel& kernel) const {
  if (has_given_up || !settings_.dispatches.contains(index) ||
      (settings_.once && kernel.was_chosen))
    return false;
  kernel.was_chosen = kernel.name == settings_.kernel ||
                      fnmatch(settings_.kernel.c_str(), kernel.name.c_str(), 0) == 0;
  return kernel.was_chosen;
}

void Capturer::prepare(Capture& capture, const CapturedRecording& recording,
                       const Dispatch& dispatch) {
  if (dispatch.base != Dispatch{}.base) throw NotReplayable("a script cannot set a base workgroup");
  auto& kernel = static_cast<CapturedKernel&>(*recording.kernel);
  capture.plan = plan_capture(objects_, kernel, recording.bound);
  capture.program_requires_size = kernel.program_requires_size;
  if (is_robust_) capture.plan.script.requirements.emplace_back("robustBufferAccess");
  for (const Source& source : capture.plan.sources) capture.bytes += source.size;
  if (capture.bytes > settings_.limit_mib * kMiB) {
    throw NotReplayable(fmt::format("its {} bytes of data are over the limit of {} MiB",
                                    capture.bytes, settings_.limit_mib));
  }
  if (waiting_bytes_ + capture.bytes > kMostWaitingBytes) {
    throw NotReplayable(fmt::format(
        "{} MiB of captures are waiting to run; choose fewer dispatches", waiting_bytes_ / kMiB));
  }
  capture.staging.emplace(link, capture.plan, dispatch);
  waiting_bytes_ += capture.bytes;
}

void Capturer::before_dispatch(Recording& recording, const Dispatch& dispatch) {
  static std::atomic<uint64_t> dispatch_count = 0;
  const uint64_t index = dispatch_count++;
  auto& ours = static_cast<CapturedRecording&>(recording);
  ours.is_capturing = false;
  if (!choose(index, static_cast<CapturedKernel&>(*ours.kernel))) return;

  Capture& capture = ours.captures.emplace_back(index, ours.kernel->name);
  try {
    prepare(capture, ours, dispatch);
    capture.staging->record_copies(ours.handle, Moment::Before);
    ours.is_capturing = true;
  } catch (const NotReplayable& reason) {
    std::fputs(fmt::format("genvk capture: dispatch {} ({}) is left out: {}\n", index,
                           tools::printable(capture.kernel_name), reason.what())
                   .c_str(),
               stderr);
    ours.captures.pop_back();
  }
}

void Capturer::after_dispatch(Recording& recording) {
  const auto& ours = static_cast<CapturedRecording&>(recording);
  if (ours.is_capturing) ours.captures.back().staging->record_copies(ours.handle, Moment::After);
}

void Capturer::save(const Capture& capture) const {
  tools::Script script = capture.plan.script;
  std::vector<std::span<const uint8_t>> after;
  for (size_t i = 0; i < capture.plan.sources.size(); ++i) {
    set_contents(script.buffers[i], capture.plan.sources[i],
                 capture.staging->contents(i, Moment::Before));
    after.push_back(capture.staging->contents(i, Moment::After));
  }
  const std::string comment =
      fmt::format("Dispatch {} of \"{}\" on {}, whose subgroup size is {}.{}", capture.index,
                  capture.kernel_name, device_name_, subgroup_size_,
                  capture.program_requires_size ? "" : " The program required no size.");
  tools::create_folder(settings_.folder);
  tools::write_file(
      fmt::format("{}/{:06}-{}.amber", settings_.folder, capture.index, script.shaders[0].name),
      write_script(script, tools::printable(comment), capture.staging->groups(), after));
}

void Capturer::on_finished(Recording& recording) {
  for (Capture& capture : static_cast<CapturedRecording&>(recording).captures) {
    if (std::exchange(capture.is_saved, true)) continue;
    waiting_bytes_ -= capture.bytes;
    try {
      if (!has_given_up) save(capture);
    } catch (const tools::InputError& error) {
      give_up(error.what());
    }
  }
}

void Capturer::on_discarded(Recording& recording) {
  for (const Capture& capture : static_cast<CapturedRecording&>(recording).captures) {
    if (!capture.is_saved) waiting_bytes_ -= capture.bytes;
  }
}

}  // namespace

std::unique_ptr<Device> open_device(const Link& link, const VkDeviceCreateInfo& info,
                                    const CreateDevice& create) {
  if (create(info) != VK_SUCCESS) return nullptr;
  return std::make_unique<Capturer>(link, info);
}

std::span<const Hook> layer_hooks() { return Tracker::tracking_hooks(); }

}  // namespace genvk::layers
