#include "device/base/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "hardware/workaround_switches.h"

namespace genvk::device {
namespace {

/// Takes the words `with-NAME` or those `without-NAME`.
void read_workarounds(DebugWords& words, bool is_on, std::vector<WorkaroundChoice>& choices) {
  const auto is_allowed = [&](const hw::WorkaroundSwitch& each) {
    return !is_on || (each.flags & hw::WorkaroundSwitch::kPortable) != 0;
  };
  std::string help = is_on ? "add one of these workarounds:" : "leave out one of these:";
  for (const hw::WorkaroundSwitch& each : hw::kWorkaroundSwitches) {
    if (is_allowed(each)) help += fmt::format(" {}", each.name);
  }
  const std::string prefix = is_on ? "with-" : "without-";
  for (const std::string& name : words.take_all(prefix, "NAME", help)) {
    const auto* found =
        std::ranges::find(hw::kWorkaroundSwitches, name, &hw::WorkaroundSwitch::name);
    if (found != hw::kWorkaroundSwitches.end() && is_allowed(*found)) {
      choices.push_back({found->member, is_on});
    } else {
      words.refuse(prefix + name, "no workaround has that switch; GENVK_DEBUG=help lists them");
    }
  }
}

}  // namespace

Options read_options(DebugWords& words) {
  Options options{.print_batches = words.take("batch", "print each command buffer"),
                  .synchronous = words.take("sync", "wait after each dispatch and submission"),
                  .unbroken = words.take("unbroken", "do not split long work")};
  for (const bool is_on : {true, false}) read_workarounds(words, is_on, options.workarounds);
  return options;
}

}  // namespace genvk::device
