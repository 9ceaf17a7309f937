// Compares a buffer's contents with what a script expects.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tools/script/script.h"

namespace genvk::tools {

using Bytes = std::span<const uint8_t>;

struct Verdict {
  size_t values_checked = 0;
  std::string failure;  ///< The first value that is wrong, and how many more are. Empty on a pass.
};

/// Takes "0.01" or "1%".
std::optional<Tolerance> parse_tolerance(std::string_view text);

/// A float also passes if it is within any of `leeway`, whatever the script says.
Verdict check(const ExpectValues& expect, const Buffer& buffer, Bytes contents,
              std::span<const Tolerance> leeway = {});
Verdict check(const ExpectBuffer& expect, const Buffer& buffer, Bytes contents, Bytes reference,
              std::span<const Tolerance> leeway = {});
Verdict check(const ExpectColor& expect, const Buffer& image, Bytes contents);

}  // namespace genvk::tools
