// The unit of execution. An instruction becomes one step, or a few that pass values on.
#pragma once

#include <array>
#include <cstdint>

#include "simulator/core/thread.h"
#include "simulator/eu/semantics/operation.h"

namespace genvk::sim::eu {

/// A source operand: dwords of `Thread::file`, each read as `(dword & keep) ^ flip`. That one form
/// covers float and logic modifiers, zero extension and immediates. For example, -|x| has keep =
/// 0x7fffffff and flip = 0x80000000, and the immediate 5 has keep = 0 and flip = 5.
struct Source {
  uint16_t offset = 0;
  bool broadcast = true;  ///< One dword for all lanes, rather than one each.
  uint32_t keep = 0;
  uint32_t flip = 0;
};

struct Step;
using Handler = void (*)(Lockstep, const Step&);
using ThreadHandler = void (*)(Thread&, const Step&);

struct Step {
  Handler run = nullptr;
  const Operation* operation = nullptr;
  LaneMask mask;
  uint16_t dst = 0;
  uint8_t operand = 0;  ///< Which source a gathering step reads.
  std::array<Source, 3> src;
};

/// Whether steps report to `Thread::observer`. It is fixed when a kernel is decoded, so an untimed
/// run pays nothing for it.
enum class Observation : uint8_t { Off, On };

}  // namespace genvk::sim::eu
