// An AmberScript file in memory: shaders, buffers, pipelines, and the commands that run and check
// them. The parser, the command line and the capture layer each build one. Objects refer to one
// another by their index in the lists of Script.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "amber/data/data_type.h"
#include "amber/model/kernel_call.h"
#include "amber/reflect/interface.h"
#include "amber/shader/build.h"

namespace genvk::amber {

struct Shader {
  std::string name;
  ShaderSource source;
};

/// A STRUCT as one set of layout rules lays it out.
struct StructLayout {
  DataType type;
  uint32_t alignment = 1;  ///< In bytes.
  /// Why these rules cannot lay the structure out, or empty. It is reported only if a buffer uses
  /// the structure with these rules.
  std::string error;
};

/// A type that a STRUCT statement declares.
struct Structure {
  std::string name;
  std::array<StructLayout, 2> layouts;  ///< Indexed by Layout.

  const StructLayout& layout(Layout rules) const { return layouts[static_cast<size_t>(rules)]; }
};

/// A FILL or SERIES_FROM initializer. It is expanded into bytes only after the whole script has
/// parsed, so that a script over the size limit is refused before any large allocation.
struct Pattern {
  size_t bytes = 0;  ///< The buffer's size.
  Number first = 0;
  std::optional<Number> step;  ///< A series' increment. Without one, every value is `first`.
};

/// A BUFFER or an IMAGE.
struct Buffer {
  std::string name;
  DataType type;
  std::vector<uint8_t> bytes;  ///< The initial contents. For an image, those of mip level 0.
  VkImageType image_type = VK_IMAGE_TYPE_2D;
  VkExtent3D extent{0, 1, 1};  ///< The width is 0 unless the buffer has an image's shape.
  uint32_t mip_levels = 1;
  std::optional<Pattern> pattern;  ///< Replaces `bytes` until parsing ends.
  /// The number of layers if the image is viewed as an array. They follow one another in `bytes`.
  std::optional<uint32_t> layers;
  bool is_cube = false;  ///< Whether the image is six faces, in the order of Vulkan's layers.
  /// The index of an earlier buffer, whose device address this one holds when the script starts.
  std::optional<size_t> address_of;

  uint32_t layer_count() const { return is_cube ? 6 : layers.value_or(1); }
  size_t size() const { return pattern ? pattern->bytes : bytes.size(); }
};

struct Sampler {
  std::string name;
  VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .maxLod = 1};
};

/// One array element of a binding. The binding's type says which members apply.
struct Descriptor {
  size_t buffer = 0;        ///< An index into Script::buffers.
  size_t sampler = 0;       ///< An index into Script::samplers.
  VkDeviceSize offset = 0;  ///< In bytes, as are the two below.
  VkDeviceSize range = VK_WHOLE_SIZE;
  uint32_t dynamic_offset = 0;
};

/// A BIND statement.
struct Binding {
  int line = 0;
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  uint32_t base_mip_level = 0;
  std::vector<Descriptor> descriptors;
  VkComponentMapping swizzle{};  ///< Of the views of sampled images.
};

/// The value of one specialization constant.
struct Specialization {
  uint32_t id = 0;
  uint32_t size = 4;  ///< In bytes.
  uint64_t bits = 0;  ///< The value, in the low `size` bytes.

  static Specialization of(uint32_t id, Scalar type, Number value);
};

/// What a SUBGROUP block asks of the pipeline's subgroups.
struct SubgroupControl {
  enum class Size { Any, Exact, Smallest, Largest };

  bool fully_populated = false;
  bool varying_size = false;
  Size size = Size::Any;
  uint32_t exact_size = 0;  ///< For Size::Exact.
};

struct Pipeline {
  std::string name;
  int line = 0;
  std::optional<size_t> shader;  ///< An index into Script::shaders.
  /// Empty stands for the only kernel of an OpenCL program.
  std::string entry_point = "main";
  std::vector<Specialization> specializations;
  std::vector<std::string> optimizations;  ///< Flags of spirv-opt, from SHADER_OPTIMIZATION.
  SubgroupControl subgroup;
  std::vector<Binding> bindings;         ///< Sorted by set and binding, as dynamic offsets are.
  std::optional<size_t> push_constants;  ///< The index of the buffer that holds them.
  KernelCall call;                       ///< For OpenCL, in place of the four above.

  /// The built shader and its reflection. build_shaders fills both, unless it is in OpenCL C.
  Spirv module;
  ShaderInterface interface;

  /// These two replace any earlier entry for the same constant, or for the same set and binding.
  void specialize(Specialization specialization);
  void bind(Binding binding);
  const Binding* find_binding(uint32_t set, uint32_t binding) const;
  /// Returns the number of invocations in a workgroup, after specialization.
  uint64_t workgroup_size() const;
};

/// A RUN command, which dispatches a pipeline.
struct Run {
  size_t pipeline = 0;
  std::array<uint32_t, 3> groups{1, 1, 1};
  bool is_timed = false;
};

/// A COPY command, between two buffers of the same type and size.
struct Copy {
  size_t from = 0;
  size_t to = 0;
};

/// An allowed difference: absolute, or a percentage of the expected value.
struct Tolerance {
  double amount = 0;
  bool is_percent = false;
};

enum class Comparison { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual };

/// An EXPECT command that compares consecutive values of a buffer with listed numbers.
struct ExpectValues {
  size_t buffer = 0;
  size_t offset = 0;  ///< The byte offset of the first value.
  /// In a buffer of structures, `offset` is 0 and this is the index of the first value.
  size_t first_value = 0;
  Comparison comparison = Comparison::Equal;
  std::vector<Tolerance> tolerances;  ///< One for all values, or one for each component.
  std::vector<Number> values;
};

/// An EXPECT command that compares every texel of a rectangle with one colour.
struct ExpectColor {
  size_t buffer = 0;
  VkRect2D area{{0, 0}, {1, 1}};
  std::vector<Tolerance> tolerances;
  std::vector<uint32_t> color;  ///< RGB or RGBA, from 0 to 255.
};

/// An EXPECT command that compares one buffer with another.
struct ExpectBuffer {
  enum class Measure { Bytes, RootMeanSquare, HistogramDistance };

  size_t buffer = 0;
  size_t reference = 0;
  Measure measure = Measure::Bytes;
  double tolerance = 0;  ///< The largest distance that passes. Unused for Measure::Bytes.
};

struct Command;

struct Repeat {
  uint32_t count = 0;
  std::vector<Command> commands;
  /// Whether all iterations go into one command buffer, with no barrier. The commands are then all
  /// RUNs, and each iteration adds its number to the first dword of their push constants.
  bool is_unordered = false;
};

struct Command {
  int line = 0;
  std::variant<Run, Copy, ExpectValues, ExpectColor, ExpectBuffer, Repeat> action;
};

struct Script {
  std::string path;
  bool is_opencl = false;  ///< Whether its shaders are OpenCL's. Otherwise all are Vulkan's.
  /// The features, properties and device extensions that the script asks for, as it spells them.
  std::vector<std::string> requirements;
  std::vector<std::string> instance_extensions;
  uint32_t fence_timeout_ms = 0;  ///< The least time to wait for a dispatch, or 0.
  std::vector<Shader> shaders;
  std::vector<Structure> structures;
  std::vector<Buffer> buffers;
  std::vector<Sampler> samplers;
  std::vector<Pipeline> pipelines;
  std::vector<Command> commands;
};

/// The second line of a script from the capture layer is this text and the format's version. Every
/// released version must stay readable.
inline constexpr std::string_view kCaptureMark = "# genvk capture, format ";
inline constexpr uint32_t kCaptureFormat = 1;

}  // namespace genvk::amber
