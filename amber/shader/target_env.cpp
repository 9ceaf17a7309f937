#include "amber/shader/target_env.h"

#include <fmt/format.h>
#include "support/text.h"

namespace genvk::amber {
namespace {

/// "vulkan1.4" builds as Vulkan 1.3, which has the same SPIR-V version, since an older glslang or
/// SPIRV-Tools does not know 1.4.
constexpr TargetEnv kTargetEnvs[] = {
    {"spv1.0", 0, 0},    {"spv1.1", 1, 1},    {"spv1.2", 2, 1},          {"spv1.3", 3, 1},
    {"spv1.4", 4, 1},    {"spv1.5", 5, 2},    {"spv1.6", 6, 3},          {"vulkan1.0", 0, 0},
    {"vulkan1.1", 3, 1}, {"vulkan1.2", 5, 2}, {"vulkan1.1spv1.4", 4, 1}, {"vulkan1.3", 6, 3},
    {"vulkan1.4", 6, 3},
};

}  // namespace

const TargetEnv& find_target_env(std::string_view name, const Location& where) {
  if (const TargetEnv* env = find_named(kTargetEnvs, name.empty() ? "spv1.0" : name)) return *env;
  throw InputError(
      where, fmt::format("unknown target environment '{}'; use {}", name, join_names(kTargetEnvs)));
}

const TargetEnv& target_env_of_version(uint32_t version) {
  const std::string number = fmt::format("{}.{}", version >> 16, (version >> 8) & 0xff);
  if (const TargetEnv* env = find_named(kTargetEnvs, "spv" + number)) return *env;
  throw Unsupported(fmt::format("SPIR-V {} is not supported", number));
}

}  // namespace genvk::amber
