// The keywords of the text form. Each list is in the order of its enumeration or of its flag bits.
#pragma once

#include <array>
#include <string_view>

namespace genvk::ir {

inline constexpr std::array<std::string_view, 6> kTypeNames{"void", "bool", "b8",
                                                            "b16",  "b32",  "b64"};
inline constexpr std::array<std::string_view, 7> kFlagNames{
    "exact", "read_only", "volatile", "bindless", "bindless_sampler", "non_writable", "unwritten"};
inline constexpr std::array<std::string_view, 3> kUnrollHintNames{"none", "unroll", "dont_unroll"};
inline constexpr std::array<std::string_view, 6> kResourceKindNames{
    "storage", "uniform", "constant", "sampled_image", "storage_image", "sampler"};
inline constexpr std::array<std::string_view, 16> kAtomicOpNames{
    "add", "sub", "increment", "decrement",        "smin", "smax", "umin", "umax", "and",
    "or",  "xor", "exchange",  "compare_exchange", "fmin", "fmax", "fadd"};

}  // namespace genvk::ir
