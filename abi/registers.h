// The one statement of how many registers a kernel's values may take. The register allocator, the
// scheduler and the Gen IR's model of register pressure all count from it.
#pragma once

#include <cstdint>

namespace genvk::abi {

/// A thread's general registers, of 32 bytes each.
inline constexpr uint32_t kThreadRegisters = 128;

/// The pressure, in registers, up to which a pass may lengthen live ranges. It counts everything
/// that is live: the thread's payload and the messages' too. The rest is lost to alignment and
/// fragmentation, so code above it may be spilled.
inline constexpr uint32_t kPressureBudget = kThreadRegisters - 6;

}  // namespace genvk::abi
