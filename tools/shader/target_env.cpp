#include "tools/shader/target_env.h"

#include <fmt/format.h>

namespace genvk::tools {
namespace {

constexpr TargetEnv kTargetEnvs[] = {
    {"spv1.0", 0, 0},    {"spv1.1", 1, 1},    {"spv1.2", 2, 1},          {"spv1.3", 3, 1},
    {"spv1.4", 4, 1},    {"spv1.5", 5, 2},    {"spv1.6", 6, 3},          {"vulkan1.0", 0, 0},
    {"vulkan1.1", 3, 1}, {"vulkan1.2", 5, 2}, {"vulkan1.1spv1.4", 4, 1}, {"vulkan1.3", 6, 3},
    {"vulkan1.4", 6, 3},
};

}  // namespace

const TargetEnv& find_target_env(std::string_view name, const Location& where) {
  std::string choices;
  for (const TargetEnv& env : kTargetEnvs) {
    if (name.empty() || env.name == name) return env;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", env.name);
  }
  throw InputError(where, fmt::format("unknown target environment '{}'; use {}", name, choices));
}

const TargetEnv& target_env_of_version(uint32_t version) {
  const std::string number = fmt::format("{}.{}", version >> 16, (version >> 8) & 0xff);
  for (const TargetEnv& env : kTargetEnvs) {
    if (env.name == "spv" + number) return env;
  }
  throw Unsupported(fmt::format("SPIR-V {} is not supported", number));
}

}  // namespace genvk::tools
