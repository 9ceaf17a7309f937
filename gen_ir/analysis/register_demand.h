// An estimate of register pressure, for choosing the SIMD width and for limiting code motion.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "gen_ir/analysis/uniformity.h"

namespace genvk::ir {

/// The bytes that live values occupy at each point of the instruction list. A pass that lengthens a
/// live range calls reserve() first.
class RegisterDemand {
 public:
  static constexpr uint32_t kRegisterBytes = 32;
  /// How many of a thread's 128 registers are left for values, after allowing for the thread's
  /// payload, message payloads and fragmentation.
  static constexpr uint32_t kUsableRegisters = 116;

  RegisterDemand(const Function& function, uint32_t lanes);

  uint32_t peak_registers() const { return (peak_bytes_ + kRegisterBytes - 1) / kRegisterBytes; }
  /// The highest pressure between two instructions, in registers. Either may come first.
  uint32_t registers_between(Value a, Value b) const;
  /// The register bytes that one component of `value` occupies.
  uint32_t bytes_of(Value value) const;
  /// Records `bytes` more as live between two instructions, unless that would raise the pressure
  /// there above `registers`. Returns whether it did.
  bool reserve(Value a, Value b, uint32_t bytes, uint32_t registers);

  const Uniformity& uniformity() const { return uniformity_; }

 private:
  /// The half-open range of buckets that covers two instructions.
  std::pair<uint32_t, uint32_t> buckets_between(Value a, Value b) const;

  const Function& function_;
  const Uniformity uniformity_;
  uint32_t lanes_;
  /// The highest pressure, in bytes, in each bucket of consecutive instructions.
  std::vector<uint32_t> buckets_;
  uint32_t peak_bytes_ = 0;
};

}  // namespace genvk::ir
