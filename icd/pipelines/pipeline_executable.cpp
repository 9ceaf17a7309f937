// VK_KHR_pipeline_executable_properties. A pipeline has one executable: its kernel.
#include <fmt/format.h>

#include "icd/api/structures.h"
#include "icd/pipelines/pipeline.h"

namespace genvk::icd {
namespace {

struct Statistic {
  std::string_view name;
  std::string_view description;
  uint64_t value;
};

std::vector<Statistic> statistics_of(const abi::Kernel& kernel) {
  const abi::Statistics& counts = kernel.statistics;
  return {
      {"Instruction Count", "Gen instructions in the kernel", counts.instructions},
      {"SEND Count", "Instructions that send a message to a shared function", counts.sends},
      {"Loop Count", "Loops that remain after unrolling", counts.loops},
      {"Register Count", "The most general registers in use at once", counts.registers},
      {"Spill Count", "Writes of registers to scratch space", counts.spills},
      {"Fill Count", "Reads of spilled registers from scratch space", counts.fills},
      {"Scratch Memory Size", "Bytes of scratch space for each thread", kernel.scratch_bytes},
      {"Workgroup Memory Size", "Bytes of shared memory", kernel.interface.shared_bytes},
      {"Code Size", "Bytes of machine code", kernel.code.size()},
  };
}

struct Representation {
  std::string_view name;
  std::string_view description;
  const std::string& text;
};

/// Writes one representation, or only its size. Returns false if the application's buffer holds
/// only the start of the text.
bool write_representation(const Representation& source,
                          VkPipelineExecutableInternalRepresentationKHR& out) {
  copy_text(source.name, out.name);
  copy_text(source.description, out.description);
  out.isText = VK_TRUE;
  const size_t size = source.text.size() + 1;
  if (out.pData == nullptr || out.dataSize > size) out.dataSize = size;
  if (out.pData != nullptr && out.dataSize != 0) {
    char* text = static_cast<char*>(out.pData);
    text[source.text.copy(text, out.dataSize - 1)] = '\0';
  }
  return out.dataSize == size;
}

}  // namespace

VkResult api::GetPipelineExecutablePropertiesKHR(VkDevice /*device*/, const VkPipelineInfoKHR* info,
                                                 uint32_t* count,
                                                 VkPipelineExecutablePropertiesKHR* properties) {
  const abi::Kernel& kernel = from_handle(info->pipeline)->program().kernel();
  return fill_array(1, count, properties, [&](size_t i) {
    properties[i].stages = VK_SHADER_STAGE_COMPUTE_BIT;
    properties[i].subgroupSize = kernel.simd_width;
    copy_text(fmt::format("SIMD{} compute kernel", kernel.simd_width), properties[i].name);
    copy_text(fmt::format("SIMD{}: {}", kernel.simd_width, kernel.simd_width_reason),
              properties[i].description);
  });
}

VkResult api::GetPipelineExecutableStatisticsKHR(VkDevice /*device*/,
                                                 const VkPipelineExecutableInfoKHR* info,
                                                 uint32_t* count,
                                                 VkPipelineExecutableStatisticKHR* statistics) {
  const std::vector<Statistic> list =
      statistics_of(from_handle(info->pipeline)->program().kernel());
  return fill_array(list.size(), count, statistics, [&](size_t i) {
    copy_text(list[i].name, statistics[i].name);
    copy_text(list[i].description, statistics[i].description);
    statistics[i].format = VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR;
    statistics[i].value.u64 = list[i].value;
  });
}

VkResult api::GetPipelineExecutableInternalRepresentationsKHR(
    VkDevice /*device*/, const VkPipelineExecutableInfoKHR* info, uint32_t* count,
    VkPipelineExecutableInternalRepresentationKHR* representations) {
  const abi::Kernel& kernel = from_handle(info->pipeline)->program().kernel();
  const Representation list[] = {
      {"Gen IR", "The optimized IR, before instruction selection", kernel.ir_text},
      {"Gen Assembly", "The final machine code", kernel.assembly},
  };
  bool whole = true;
  const VkResult result =
      fill_array(kernel.assembly.empty() ? 0 : std::size(list), count, representations,
                 [&](size_t i) { whole &= write_representation(list[i], representations[i]); });
  return whole ? result : VK_INCOMPLETE;
}

}  // namespace genvk::icd
