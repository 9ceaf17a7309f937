// Checks the name of a requirement against the Vulkan registry and AmberScript's own names.
#include "amber/model/requirement_names.h"

#include <algorithm>
#include <span>

#include "amber/registry/tables.h"
#include "support/text.h"

namespace genvk::amber {
namespace {

constexpr SubgroupBit kSubgroupBits[] = {
    {"SubgroupSupportedOperations.basic", VK_SUBGROUP_FEATURE_BASIC_BIT, 0},
    {"SubgroupSupportedOperations.vote", VK_SUBGROUP_FEATURE_VOTE_BIT, 0},
    {"SubgroupSupportedOperations.arithmetic", VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, 0},
    {"SubgroupSupportedOperations.ballot", VK_SUBGROUP_FEATURE_BALLOT_BIT, 0},
    {"SubgroupSupportedOperations.shuffle", VK_SUBGROUP_FEATURE_SHUFFLE_BIT, 0},
    {"SubgroupSupportedOperations.shuffleRelative", VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT, 0},
    {"SubgroupSupportedOperations.clustered", VK_SUBGROUP_FEATURE_CLUSTERED_BIT, 0},
    {"SubgroupSupportedOperations.quad", VK_SUBGROUP_FEATURE_QUAD_BIT, 0},
    {"SubgroupSupportedStages.vertex", 0, VK_SHADER_STAGE_VERTEX_BIT},
    {"SubgroupSupportedStages.tessellationControl", 0, VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT},
    {"SubgroupSupportedStages.tessellationEvaluation", 0,
     VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT},
    {"SubgroupSupportedStages.geometry", 0, VK_SHADER_STAGE_GEOMETRY_BIT},
    {"SubgroupSupportedStages.fragment", 0, VK_SHADER_STAGE_FRAGMENT_BIT},
    {"SubgroupSupportedStages.compute", 0, VK_SHADER_STAGE_COMPUTE_BIT},
};

/// Features that AmberScript defines and Debian 12's vk.xml does not.
constexpr std::string_view kNewerFeatures[] = {"longVector"};

bool has_member(std::span<const registry::BooleanStruct> structs, std::string_view name) {
  return std::ranges::any_of(structs, [&](const registry::BooleanStruct& each) {
    return find_named(each.members, name) != nullptr;
  });
}

}  // namespace

const SubgroupBit* find_subgroup_bit(std::string_view name) {
  return find_named(kSubgroupBits, name);
}

bool is_requirement_name(std::string_view name) {
  const std::string_view member = member_name(name);
  return name.starts_with("VK_") || name.starts_with("cl_") || find_subgroup_bit(name) ||
         has_member(registry::feature_structs(), member) ||
         has_member(registry::property_structs(), member) ||
         std::ranges::count(kNewerFeatures, member) != 0;
}

}  // namespace genvk::amber
