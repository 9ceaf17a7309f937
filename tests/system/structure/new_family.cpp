// What someone who adds a GPU writes first. FAMILY is one of the two constants.
#include "hardware/traits.h"

namespace {

using genvk::hw::Family;

constexpr Family kBroxton = Family::Broxton;
constexpr auto kUnstated = static_cast<Family>(31);
constexpr genvk::hw::Traits kTraits{FAMILY};

}  // namespace
