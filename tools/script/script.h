// A parsed AmberScript file. Its parts refer to one another by their index in the script's lists.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tools/script/data_type.h"
#include "tools/script/structure.h"
#include "tools/shader/build.h"
#include "tools/shader/interface.h"

namespace genvk::tools {

struct Shader {
  std::string name;
  ShaderSource source;
};

/// Contents that a few words stand for. They get memory only once the whole script is accepted.
struct Pattern {
  size_t bytes = 0;
  Number first = 0;
  std::optional<Number> step;
};

struct Buffer {
  std::string name;
  DataType type;
  std::vector<uint8_t> bytes;  ///< The first contents; of an image, those of level 0.
  VkImageType image_type = VK_IMAGE_TYPE_2D;
  VkExtent3D extent{0, 1, 1};  ///< The width is 0 unless the buffer has an image's shape.
  uint32_t mip_levels = 1;
  std::optional<Pattern> pattern;  ///< In place of `bytes`, during parsing.

  size_t size() const { return pattern ? pattern->bytes : bytes.size(); }
};

struct Sampler {
  std::string name;
  VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .maxLod = 1};
};

struct Descriptor {
  size_t buffer = 0;
  size_t sampler = 0;
  VkDeviceSize offset = 0;
  VkDeviceSize range = VK_WHOLE_SIZE;
  uint32_t dynamic_offset = 0;
};

struct Binding {
  int line = 0;
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  uint32_t base_mip_level = 0;
  std::vector<Descriptor> descriptors;
};

struct Specialization {
  uint32_t id = 0;
  uint32_t size = 4;  ///< In bytes.
  uint64_t bits = 0;

  static Specialization of(uint32_t id, Scalar type, Number value);
};

struct SubgroupControl {
  enum class Size { Any, Exact, Smallest, Largest };

  bool fully_populated = false;
  bool varying_size = false;
  Size size = Size::Any;
  uint32_t exact_size = 0;
};

struct Pipeline {
  std::string name;
  int line = 0;
  std::optional<size_t> shader;
  std::string entry_point = "main";
  std::vector<Specialization> specializations;
  std::vector<std::string> optimizations;
  SubgroupControl subgroup;
  std::vector<Binding> bindings;  ///< By set, then binding: the order of dynamic offsets.
  std::optional<size_t> push_constants;

  /// Filled by build_shaders.
  Spirv module;
  ShaderInterface interface;

  /// Each replaces an earlier one of the same ID or slot.
  void specialize(Specialization specialization);
  void bind(Binding binding);
  const Binding* find_binding(uint32_t set, uint32_t binding) const;
  /// The invocations in a workgroup, after specialization.
  uint64_t workgroup_size() const;
};

struct Run {
  size_t pipeline = 0;
  std::array<uint32_t, 3> groups{1, 1, 1};
  bool is_timed = false;
};

struct Copy {
  size_t from = 0;
  size_t to = 0;
};

struct Tolerance {
  double amount = 0;
  bool is_percent = false;
};

enum class Comparison { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual };

struct ExpectValues {
  size_t buffer = 0;
  size_t offset = 0;  ///< In bytes.
  /// In a buffer of structures, `offset` is 0 and this is the index of the first value instead.
  size_t first_value = 0;
  Comparison comparison = Comparison::Equal;
  std::vector<Tolerance> tolerances;  ///< One for all values, or one for each component.
  std::vector<Number> values;
};

struct ExpectColor {
  size_t buffer = 0;
  VkRect2D area{{0, 0}, {1, 1}};
  std::vector<Tolerance> tolerances;
  std::vector<uint32_t> color;  ///< RGB or RGBA, from 0 to 255.
};

struct ExpectBuffer {
  enum class Measure { Bytes, RootMeanSquare, HistogramDistance };

  size_t buffer = 0;
  size_t reference = 0;
  Measure measure = Measure::Bytes;
  double tolerance = 0;
};

struct Command;

struct Repeat {
  uint32_t count = 0;
  std::vector<Command> commands;
};

struct Command {
  int line = 0;
  std::variant<Run, Copy, ExpectValues, ExpectColor, ExpectBuffer, Repeat> action;
};

struct Script {
  std::string path;
  /// The features, properties and device extensions that it asks for, as it spells them.
  std::vector<std::string> requirements;
  std::vector<std::string> instance_extensions;
  uint32_t fence_timeout_ms = 0;
  std::vector<Shader> shaders;
  std::vector<Structure> structures;
  std::vector<Buffer> buffers;
  std::vector<Sampler> samplers;
  std::vector<Pipeline> pipelines;
  std::vector<Command> commands;
};

/// A capture's second line is this text and its format's number.
inline constexpr std::string_view kCaptureMark = "# genvk capture, format ";
inline constexpr uint32_t kCaptureFormat = 1;

inline constexpr size_t kMaxScriptBufferBytes = size_t{4} << 30;

/// `path` is for messages, and for finding the files that the script names. Throws an InputError.
Script parse_script(const std::string& path, std::string_view text,
                    size_t max_buffer_bytes = kMaxScriptBufferBytes);

struct BuildOptions {
  std::string target_env;  ///< For the shaders that name none.
  bool validate = true;
  bool with_line_numbers = false;
};

/// Builds each pipeline's module, and checks its bindings against it. Throws an InputError.
void build_shaders(Script& script, const BuildOptions& options = {});

/// Reads, parses and builds a script.
Script load_script(const std::string& path, const BuildOptions& options = {});

}  // namespace genvk::tools
