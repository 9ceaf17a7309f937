// Runs hand-written kernels under the timing model.
#pragma once

#include "simulator/timing/timeline.h"
#include "tests/unit/simulator/eu/fixture.h"

namespace genvk::sim::eu {

using timing::Cycle;
using timing::Unit;
using timing::Wait;

inline constexpr timing::Latencies kLatency;
inline constexpr unsigned kLane = 2;  // The register with the lane numbers.

inline Program times(unsigned count, const Program& part) {
  Program program;
  for (unsigned i = 0; i < count; ++i) program.insert(program.end(), part.begin(), part.end());
  return program;
}

inline Instruction wide(Instruction instruction) {
  instruction.exec_size = 16;
  return instruction;
}

inline Instruction set(unsigned reg, uint32_t value) {
  return inst(Opcode::Mov, dst(reg), ud(value));
}

/// Each lane's byte offset, `stride` from its neighbour's.
inline Program offsets(unsigned reg, unsigned stride, unsigned first = 0) {
  return {inst(Opcode::Mul, dst(reg), src(kLane), hw::immediate(Type::UW, stride)),
          inst(Opcode::Add, dst(reg), src(reg), ud(first))};
}

/// Repeats `body`, counting in r90.
inline Program loop(unsigned rounds, const Program& body) {
  Program program{set(90, rounds)};
  program.insert(program.end(), body.begin(), body.end());
  program.push_back(
      with(inst(Opcode::Add, dst(90, Type::D), src(90, Type::D), hw::immediate(Type::D, ~0U)),
           hw::Condition::NotEqual));
  program.push_back(
      predicated({.opcode = Opcode::While, .exec_size = 8, .jip = -16 * (int(body.size()) + 1)}));
  return program;
}

class TimedGpu : public TestGpu {
 public:
  explicit TimedGpu(std::string_view name = "skl", double latency_scale = 1)
      : TestGpu(name), timeline(gpu(), latency_scale) {}

  void set_groups(unsigned count) { dispatch.walker.group_end[0] = count; }

  /// With the caches as earlier runs have left them.
  const timing::Report& time(const std::vector<Program>& parts) {
    EXPECT_EQ(run(parts), "");
    return report;
  }

  /// With the code and the data in the caches.
  const timing::Report& time_warm(const std::vector<Program>& parts) {
    time(parts);
    return time(parts);
  }

  /// The cycles that `part` adds each time that it is repeated.
  double cycles_each(const Program& part, const Program& before = {}) {
    constexpr unsigned kCount = 32;
    const Cycle once = time_warm({before, times(kCount, part)}).cycles;
    return double(time_warm({before, times(2 * kCount, part)}).cycles - once) / kCount;
  }

  timing::Timeline timeline;
  timing::Report report;

 private:
  DispatchResult launch() override {
    timing::TimedResult timed = timeline.run(*this, dispatch);
    report = std::move(timed.report);
    return timed.result;
  }
};

}  // namespace genvk::sim::eu
