// Prints each statement of a capture. Users keep captures, so a change that an older genvk could
// not read needs a new kCaptureFormat.
#include "layers/capture/script_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <spirv-tools/libspirv.hpp>

#include "amber/model/descriptor_kinds.h"
#include "amber/model/sampler_words.h"
#include "amber/registry/tables.h"
#include "support/text.h"

namespace genvk::layers {
namespace {

using namespace amber;

constexpr size_t kValuesPerLine = 16;

/// How AmberScript names a feature that comes from an extension. Google's Amber needs these lines;
/// `genvk run` infers most of them from the module's capabilities.
struct FeatureSpelling {
  std::string_view name;
  std::string_view group;
  std::string_view extension;
};

constexpr FeatureSpelling kFeatureSpellings[] = {
    {"shaderFloat16", "Float16Int8Features", "VK_KHR_shader_float16_int8"},
    {"shaderInt8", "Float16Int8Features", "VK_KHR_shader_float16_int8"},
    {"storageBuffer8BitAccess", "Storage8BitFeatures", "VK_KHR_8bit_storage"},
    {"uniformAndStorageBuffer8BitAccess", "Storage8BitFeatures", "VK_KHR_8bit_storage"},
    {"storagePushConstant8", "Storage8BitFeatures", "VK_KHR_8bit_storage"},
    {"storageBuffer16BitAccess", "Storage16BitFeatures", "VK_KHR_16bit_storage"},
    {"uniformAndStorageBuffer16BitAccess", "Storage16BitFeatures", "VK_KHR_16bit_storage"},
    {"storagePushConstant16", "Storage16BitFeatures", "VK_KHR_16bit_storage"},
    {"variablePointers", "VariablePointerFeatures", "VK_KHR_variable_pointers"},
    {"variablePointersStorageBuffer", "VariablePointerFeatures", "VK_KHR_variable_pointers"},
    {"vulkanMemoryModel", "VulkanMemoryModelFeatures", "VK_KHR_vulkan_memory_model"},
    {"subgroupSizeControl", "SubgroupSizeControl", "VK_EXT_subgroup_size_control"},
    {"computeFullSubgroups", "SubgroupSizeControl", "VK_EXT_subgroup_size_control"},
};

/// Prints a DEVICE_FEATURE line for each feature that the script or a capability certainly needs.
std::string write_requirements(const Script& script) {
  const Pipeline& pipeline = script.pipelines[0];
  std::vector<std::string_view> features(script.requirements.begin(), script.requirements.end());
  for (const registry::SpirvRequirement& each : registry::spirv_capabilities()) {
    if (each.allowed_by.size() == 1 &&
        std::ranges::count(pipeline.interface.capabilities, each.capability) != 0) {
      features.emplace_back(each.allowed_by[0]);
    }
  }
  const SubgroupControl& subgroup = pipeline.subgroup;
  if (subgroup.exact_size != 0 || subgroup.varying_size)
    features.emplace_back("subgroupSizeControl");
  if (subgroup.fully_populated) features.emplace_back("computeFullSubgroups");

  std::set<std::string> lines;
  for (const std::string_view feature : features) {
    if (const FeatureSpelling* spelling = find_named(kFeatureSpellings, feature)) {
      lines.insert(fmt::format("DEVICE_FEATURE {}.{}\n", spelling->group, feature));
      lines.insert(fmt::format("DEVICE_EXTENSION {}\n", spelling->extension));
    } else if (find_named(registry::feature_structs()[0].members, feature)) {
      lines.insert(fmt::format("DEVICE_FEATURE {}\n", feature));
    }
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

std::string write_hex_shader(const std::string& name, const Spirv& module) {
  constexpr size_t kBytesPerLine = 32;
  const std::span bytes(reinterpret_cast<const uint8_t*>(module.data()),
                        module.size() * sizeof(uint32_t));
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += kBytesPerLine) {
    const auto line = bytes.subspan(at, std::min(kBytesPerLine, bytes.size() - at));
    text += fmt::format("{:02x}\n", fmt::join(line, " "));
  }
  return fmt::format("\nSHADER compute {} SPIRV-HEX\n{}END\n\n", name, text);
}

/// Prints the module as assembly, or in hexadecimal if the installed disassembler cannot read it.
std::string write_shader(const std::string& name, const Pipeline& pipeline) {
  std::string assembly;
  if (!spvtools::SpirvTools(SPV_ENV_UNIVERSAL_1_6)
           .Disassemble(pipeline.module, &assembly, SPV_BINARY_TO_TEXT_OPTION_NO_HEADER)) {
    return write_hex_shader(name, pipeline.module);
  }
  // "END" could close the SHADER block early. Those letters can occur only in a string literal,
  // where the assembler reads "E\ND" as the same text.
  for (size_t at = assembly.find("END"); at != assembly.npos; at = assembly.find("END", at)) {
    assembly.insert(at + 1, "\\");
  }
  return fmt::format("\nSHADER compute {} SPIRV-ASM TARGET_ENV spv1.{}\n{}END\n\n", name,
                     pipeline.interface.spirv_minor, assembly);
}

std::string number_text(Scalar scalar, const uint8_t* memory) {
  const Number value = scalar.load(memory);
  if (scalar.kind != Scalar::Kind::Float) return scalar.text(value);
  if (std::isnan(value)) return "nan";
  // Google's Amber has no word for infinity, so a number that overflows a float is written. It also
  // reads a number without a decimal point as an integer.
  if (std::isinf(value) && scalar.bytes < sizeof(double)) return value < 0 ? "-1.0e39" : "1.0e39";
  std::string text = scalar.text(value);
  if (!std::isinf(value) && text.find('.') == text.npos)
    text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

/// Prints the values, up to 16 a line. Each line starts with `prefix(byte offset)` and holds whole
/// elements.
template <typename Prefix>
std::string write_values(const DataType& type, std::span<const uint8_t> bytes,
                         const Prefix& prefix) {
  const size_t per_line = kValuesPerLine - kValuesPerLine % type.offsets.size();
  const size_t count = type.value_count(bytes.size());
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    if (i % per_line == 0) text += prefix(type.offset_of(i));
    text += ' ' + number_text(type.scalar, &bytes[type.offset_of(i)]);
    if ((i + 1) % per_line == 0 || i + 1 == count) text += '\n';
  }
  return text;
}

std::string write_buffer(const Buffer& buffer) {
  const auto format =
      std::ranges::find(registry::formats(), buffer.type.format, &registry::Format::format);
  const bool is_texels = format != registry::formats().end();
  const std::string type = is_texels ? std::string(format->name) : buffer.type.scalar.name();
  std::string text = fmt::format("BUFFER {} DATA_TYPE {}", buffer.name, type);
  if (const auto [width, height, depth] = buffer.extent; width != 0) {
    text = fmt::format("IMAGE {} FORMAT {} DIM_{}D WIDTH {}", buffer.name, type,
                       buffer.image_type + 1, width);
    if (buffer.image_type != VK_IMAGE_TYPE_1D) text += fmt::format(" HEIGHT {}", height);
    if (buffer.image_type == VK_IMAGE_TYPE_3D) text += fmt::format(" DEPTH {}", depth);
  }
  return text + " DATA\n" + write_values(buffer.type, buffer.bytes, [](size_t) { return " "; }) +
         "END\n";
}

std::string write_sampler(const Sampler& sampler) {
  const VkSamplerCreateInfo& info = sampler.info;
  std::string text = fmt::format(
      "SAMPLER {} MAG_FILTER {} MIN_FILTER {} ADDRESS_MODE_U {} ADDRESS_MODE_V {} ADDRESS_MODE_W "
      "{} "
      "BORDER_COLOR {} MIN_LOD {:f} MAX_LOD {:f}",
      sampler.name, kFilters[info.magFilter], kFilters[info.minFilter],
      kAddressModes[info.addressModeU], kAddressModes[info.addressModeV],
      kAddressModes[info.addressModeW], kBorderColors[info.borderColor], info.minLod, info.maxLod);
  if (info.unnormalizedCoordinates) text += " UNNORMALIZED_COORDS";
  if (info.compareEnable)
    text += fmt::format(" COMPARE on COMPARE_OP {}", kCompareOps[info.compareOp]);
  return text + "\n";
}

std::string write_binding(const Script& script, const Binding& binding) {
  const DescriptorKind& kind = kind_of(binding.type);
  const bool is_sampler = binding.type == VK_DESCRIPTOR_TYPE_SAMPLER;
  std::string text = fmt::format("  BIND {}{}", is_sampler ? "SAMPLER" : "BUFFER",
                                 binding.descriptors.size() > 1 ? "_ARRAY" : "");
  std::string offsets;
  std::string ranges;
  bool is_partial = false;
  for (const Descriptor& each : binding.descriptors) {
    text +=
        ' ' + (is_sampler ? script.samplers[each.sampler].name : script.buffers[each.buffer].name);
    offsets += fmt::format(" {}", each.offset);
    ranges += fmt::format(" {}", each.range);
    is_partial |= kind.buffer_usage && each.range != script.buffers[each.buffer].bytes.size();
  }
  if (!is_sampler) text += fmt::format(" AS {}", kind.name);
  if (!is_sampler && kind.has_sampler())
    text += " SAMPLER " + script.samplers[binding.descriptors[0].sampler].name;
  text += fmt::format(" DESCRIPTOR_SET {} BINDING {}", binding.set, binding.binding);
  if (is_partial) text += fmt::format(" DESCRIPTOR_OFFSET{} DESCRIPTOR_RANGE{}", offsets, ranges);
  return text + "\n";
}

std::string write_pipeline(const Script& script) {
  const Pipeline& pipeline = script.pipelines[0];
  const std::string& shader = script.shaders[0].name;
  std::string text = fmt::format("\nPIPELINE compute {}\n  ATTACH {} ENTRY_POINT {}", pipeline.name,
                                 shader, pipeline.entry_point);
  for (const Specialization& each : pipeline.specializations) {
    text += fmt::format(" SPECIALIZE {} AS uint{} {}", each.id, each.size * 8, each.bits);
  }
  text += "\n";
  std::string subgroup;
  if (pipeline.subgroup.fully_populated) subgroup += "    FULLY_POPULATED on\n";
  if (pipeline.subgroup.varying_size) subgroup += "    VARYING_SIZE on\n";
  if (pipeline.subgroup.exact_size != 0)
    subgroup += fmt::format("    REQUIRED_SIZE {}\n", pipeline.subgroup.exact_size);
  if (!subgroup.empty()) text += fmt::format("  SUBGROUP {}\n{}  END\n", shader, subgroup);
  for (const Binding& binding : pipeline.bindings) text += write_binding(script, binding);
  if (pipeline.push_constants) {
    text += fmt::format("  BIND BUFFER {} AS push_constant\n",
                        script.buffers[*pipeline.push_constants].name);
  }
  return text + "END\n";
}

}  // namespace

std::string write_script(const Script& script, const std::string& comment,
                         const std::array<uint32_t, 3>& groups,
                         const std::vector<std::span<const uint8_t>>& after) {
  const Pipeline& pipeline = script.pipelines[0];
  std::string text = fmt::format("#!amber\n{}{}\n# {}\n", kCaptureMark, kCaptureFormat, comment);
  text += write_requirements(script);
  text += write_shader(script.shaders[0].name, pipeline);
  for (const Buffer& buffer : script.buffers) text += write_buffer(buffer);
  for (const Sampler& sampler : script.samplers) text += write_sampler(sampler);
  text += write_pipeline(script);
  text += fmt::format("\nRUN {} {} {} {}\n\n", pipeline.name, groups[0], groups[1], groups[2]);
  for (size_t i = 0; i < after.size(); ++i) {
    const Buffer& buffer = script.buffers[i];
    text += write_values(buffer.type, after[i], [&](size_t offset) {
      return fmt::format("EXPECT {} IDX {} EQ", buffer.name, offset);
    });
  }
  return text;
}

}  // namespace genvk::layers
