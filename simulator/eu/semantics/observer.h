// Reports to the timing model what only execution reveals: addresses and enabled lanes.
#pragma once

#include <cstdint>
#include <span>

#include "simulator/shared_functions/message/memory.h"
#include "simulator/shared_functions/message/request.h"

namespace genvk::sim::eu {

/// Follows one thread through a kernel that was decoded with `Observation::On`.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Each send calls one of these: `sent` if it has an enabled lane, and `skipped` if not.
  virtual void sent(const Request& request, uint32_t lanes, std::span<const ByteRange> touched) = 0;
  virtual void skipped() = 0;
  /// Called for each instruction with an indirect operand, with the range of general registers that
  /// it reaches.
  virtual void addressed(unsigned first, unsigned count) = 0;

  /// What the thread reads from its timestamp register.
  virtual uint64_t cycle() const = 0;
};

}  // namespace genvk::sim::eu
