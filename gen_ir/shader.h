#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "gen_ir/function.h"

namespace genvk::ir {

/// A malformed or unsupported shader, or one past a limit. The message names the cause.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A Function or Private variable, as bytes that each invocation has for itself.
struct Variable {
  uint32_t size = 0;
};

enum class ResourceKind : uint8_t {
  StorageBuffer,
  UniformBuffer,
  /// The shader's own constant data, which has no set or binding.
  ConstantData,
  /// Also a uniform texel buffer, and a combined image sampler.
  SampledImage,
  /// Also a storage texel buffer. A cube is bound as an array of its faces.
  StorageImage,
  Sampler,
};

/// Where a binding lies among its set's slots of the descriptor heap: see bindless.h.
struct HeapPlace {
  uint32_t first = 0;
  /// The slots of one element. The last of them holds its sampler, or its surface as raw bits.
  uint32_t stride = 0;
  bool has_variable_count = false;

  explicit operator bool() const { return stride != 0; }
  bool operator==(const HeapPlace&) const = default;
};

/// A descriptor binding that the shader reads.
struct Resource {
  ResourceKind kind = ResourceKind::StorageBuffer;
  uint32_t set = 0;
  uint32_t binding = 0;
  /// The length of the descriptor array; 0 where the pipeline layout must tell.
  uint32_t count = 1;
  /// The driver sets it for a binding that takes no entries in the tables.
  HeapPlace heap;
};

/// One entry of the binding table, which the driver fills with a surface state.
struct Surface {
  ResourceKind kind = ResourceKind::StorageBuffer;
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t element = 0;
  /// A second entry for a storage image, for reads: see codegen/image_reads.h.
  bool as_raw_bits = false;

  bool operator==(const Surface&) const = default;
};

/// The binding table's indices above these have special meanings.
inline constexpr uint32_t kMaxSurfaces = 240;
/// A message names its sampler in four bits.
inline constexpr uint32_t kMaxSamplers = 16;
inline constexpr uint32_t kMaxSets = 32;

/// What LoadArgument reads: byte offsets in one struct of all that a dispatch passes by value.
namespace argument {
inline constexpr uint32_t kPushConstants = 0;
inline constexpr uint32_t kNumWorkgroups = 256;  // Three dwords.
inline constexpr uint32_t kBaseWorkgroup = 272;  // Three dwords.
/// A dword for each binding table entry: a buffer's bytes, a texel buffer's texels, a sampled
/// image's swizzle, or the layout of a surface that is as_raw_bits.
inline constexpr uint32_t kSurfaceSizes = 288;
/// A qword for each binding table entry, its GPU address. Only 64-bit atomics read it.
inline constexpr uint32_t kSurfaceAddresses = kSurfaceSizes + 4 * kMaxSurfaces;
/// A dword for each descriptor set that lies in the heap: its first slot.
inline constexpr uint32_t kSetSlots = kSurfaceAddresses + 8 * kMaxSurfaces;
/// Another: the last element of its binding of variable count.
inline constexpr uint32_t kSetLastElements = kSetSlots + 4 * kMaxSets;
inline constexpr uint32_t kEnd = kSetLastElements + 4 * kMaxSets;
}  // namespace argument

/// What a compiled shader needs from the driver. Lowering fills it in.
struct Interface {
  std::array<uint32_t, 3> local_size{1, 1, 1};
  uint32_t shared_bytes = 0;
  std::vector<uint8_t> constant_data;
  std::vector<Surface> binding_table;
  std::vector<Surface> sampler_table;
  /// For each dword of the pushed registers, the argument offset that it comes from.
  std::vector<uint16_t> pushed_words;

  uint32_t invocations() const { return local_size[0] * local_size[1] * local_size[2]; }
};

struct Shader {
  std::string name;
  Function function;
  Interface interface;
  std::vector<Variable> variables;
  std::vector<Resource> resources;
  /// What LoadScratch and StoreScratch reach, for each invocation.
  uint32_t scratch_bytes = 0;
  /// Whether the SPIR-V version lets the subgroup size vary without the pipeline's flag.
  bool subgroup_size_may_vary = false;
  /// Whether a barrier, fence or atomic has the scope Subgroup, which the IR does not record.
  bool has_subgroup_scope = false;
  /// Whether it promises, as SPIR-V does unless it says Aliased, that no two bindings overlap.
  bool has_distinct_bindings = false;
  /// Float controls, each a set of size_in_bytes() bits.
  uint8_t preserve_denormals = 0;
  uint8_t flush_denormals = 0;
  uint8_t preserve_signed_zero_inf_nan = 0;
  uint8_t round_toward_zero = 0;
};

}  // namespace genvk::ir
