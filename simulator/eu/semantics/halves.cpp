#include "simulator/eu/semantics/halves.h"

namespace genvk::sim::eu {
namespace {

/// Whether `op` moves one register of words to dwords. Such a move may overlap its source: Beignet
/// widens lane numbers in place that way, and works on silicon.
bool widens_one_register(const Operation& op) {
  const Location& source = op.src[0];
  const int span = source.offsets[op.lanes - 1] + source.bytes - source.offsets[0];
  return op.inst.opcode == hw::Opcode::Mov && source.bytes == 2 && op.dst.bytes == 4 &&
         span == int{hw::kRegisterBytes};
}

}  // namespace

bool halves_overlap(const Operation& op) {
  const auto register_of = [&](unsigned lane) { return op.dst.offsets[lane] / hw::kRegisterBytes; };
  if (!op.inst.dst.is_grf() || op.dst.kind != Location::Kind::Register) return false;
  if (register_of(0) == register_of(op.lanes - 1) || widens_one_register(op)) return false;
  for (const Location& source : op.used_sources()) {
    if (source.kind != Location::Kind::Register) continue;
    for (unsigned reader = op.lanes / 2; reader < op.lanes; ++reader) {
      if (source.offsets[reader] / hw::kRegisterBytes != register_of(0)) continue;
      for (unsigned writer = 0; writer < op.lanes / 2U; ++writer) {
        const int distance = source.offsets[reader] - op.dst.offsets[writer];
        if (distance < op.dst.bytes && -distance < source.bytes) return true;
      }
    }
  }
  return false;
}

}  // namespace genvk::sim::eu
