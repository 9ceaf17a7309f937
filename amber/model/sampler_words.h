// A script's words for a sampler's state. Each list is indexed by the matching Vulkan enumeration.
#pragma once

#include <string_view>

namespace genvk::amber {

inline constexpr std::string_view kFilters[] = {"nearest", "linear"};

inline constexpr std::string_view kAddressModes[] = {"repeat", "mirrored_repeat", "clamp_to_edge",
                                                     "clamp_to_border", "mirror_clamp_to_edge"};

inline constexpr std::string_view kBorderColors[] = {
    "float_transparent_black", "int_transparent_black", "float_opaque_black",
    "int_opaque_black",        "float_opaque_white",    "int_opaque_white"};

inline constexpr std::string_view kCompareOps[] = {
    "never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal",
    "always"};

}  // namespace genvk::amber
