// Every command and state with its fields, for code that treats them all alike.
#pragma once

#include <span>
#include <vector>

#include "hardware/commands/packet.h"

namespace genvk::hw::cmd {

struct Description {
  const Layout* layout;
  std::vector<const Field*> fields;
};

std::span<const Description> all_commands();
std::span<const Description> all_states();

}  // namespace genvk::hw::cmd
