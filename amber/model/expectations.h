// Evaluates EXPECT commands: compares a buffer's contents with what a script expects.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "amber/model/script.h"

namespace genvk::amber {

using Bytes = std::span<const uint8_t>;

/// The outcome of one EXPECT.
struct Verdict {
  size_t values_checked = 0;
  /// Describes the first wrong value and counts the others. Empty if the expectation holds.
  std::string failure;
};

/// Parses an absolute tolerance such as "0.01", or a relative one such as "1%".
std::optional<Tolerance> parse_tolerance(std::string_view text);

/// Checks `contents`, the current bytes of `buffer`. A float that should equal another also passes
/// if it is within any of `extra_tolerances`, which come from the user rather than the script.
Verdict check(const ExpectValues& expect, const Buffer& buffer, Bytes contents,
              std::span<const Tolerance> extra_tolerances = {});
Verdict check(const ExpectBuffer& expect, const Buffer& buffer, Bytes contents, Bytes reference,
              std::span<const Tolerance> extra_tolerances = {});
Verdict check(const ExpectColor& expect, const Buffer& image, Bytes contents);

}  // namespace genvk::amber
