#include "toolchain/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "hardware/gpu.h"

namespace genvk::toolchain {
namespace {

constexpr std::string_view kDeclaration =
    "__attribute__((__overloadable__, __convergent__)) {} intel_sub_group_{}({});\n";

std::string declare_shuffles(const std::string& type) {
  std::string text;
  for (const char* name : {"shuffle", "shuffle_xor"})
    text += fmt::format(kDeclaration, type, name, type + ", uint");
  for (const char* name : {"shuffle_down", "shuffle_up"})
    text += fmt::format(kDeclaration, type, name, type + ", " + type + ", uint");
  return text;
}

std::string declare_block_accesses(const std::string& length) {
  const std::string type = "uint" + length;
  std::string text;
  for (const char* from : {"const __global uint*", "__read_only image2d_t, int2"})
    text += fmt::format(kDeclaration, type, "block_read" + length, from);
  for (const char* to : {"__global uint*, ", "__write_only image2d_t, int2, "})
    text += fmt::format(kDeclaration, "void", "block_write" + length, to + type);
  return text;
}

}  // namespace

bool Target::has(std::string_view extension_or_feature) const {
  return std::ranges::count(extensions, extension_or_feature) != 0 ||
         std::ranges::count(features, extension_or_feature) != 0;
}

Target target_of(const hw::Gpu& gpu) {
  const hw::Traits& traits = gpu.traits;
  Target target{
      .address_bits = traits.a64_messages ? 64U : 32U,
      .extensions = {"cl_khr_byte_addressable_store", "cl_khr_global_int32_base_atomics",
                     "cl_khr_global_int32_extended_atomics", "cl_khr_local_int32_base_atomics",
                     "cl_khr_local_int32_extended_atomics", "cl_khr_3d_image_writes",
                     "cl_khr_subgroups", "cl_intel_subgroups", "cl_intel_required_subgroup_size"},
      .features = {"__opencl_c_int64", "__opencl_c_images", "__opencl_c_3d_image_writes",
                   "__opencl_c_subgroups", "__opencl_c_read_write_images",
                   "__opencl_c_generic_address_space", "__opencl_c_atomic_order_acq_rel",
                   "__opencl_c_atomic_order_seq_cst", "__opencl_c_atomic_scope_device"}};
  if (traits.doubles) {
    target.extensions.emplace_back("cl_khr_fp64");
    target.features.emplace_back("__opencl_c_fp64");
  }
  if (traits.half_floats) target.extensions.emplace_back("cl_khr_fp16");
  // cl_khr_int64_base_atomics also covers local memory, where no GPU here has 64-bit atomics.
  return target;
}

/// Intel's subgroup functions are only in clang's opencl-c.h, which takes three times as long to
/// read as a typical program takes to compile.
std::string declarations_for(const Target& target) {
  if (!target.has("cl_intel_subgroups")) return {};
  std::string text = declare_shuffles("long") + declare_shuffles("ulong");
  for (const std::string type : {"float", "int", "uint"}) {
    for (const char* length : {"", "2", "3", "4", "8", "16"})
      text += declare_shuffles(type + length);
  }
  for (const char* length : {"", "2", "4", "8"}) text += declare_block_accesses(length);
  for (const auto& [extension, type] :
       {std::pair{"cl_khr_fp16", "half"}, {"cl_khr_fp64", "double"}}) {
    if (!target.has(extension)) continue;
    text += fmt::format(
        "#pragma OPENCL EXTENSION {0} : enable\n{1}"
        "#pragma OPENCL EXTENSION {0} : disable\n",
        extension, declare_shuffles(type));
  }
  return text;
}

}  // namespace genvk::toolchain
