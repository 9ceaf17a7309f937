// Chooses, for each instruction, between the reference steps and faster ones.
#pragma once

#include <cstdint>
#include <vector>

#include "simulator/eu/semantics/step.h"

namespace genvk::sim::eu {

/// How the host carries out arithmetic. All engines give the same results.
enum class Engine : uint8_t {
  Reference,  ///< One lane at a time: the definition of every instruction.
  Sse2,       ///< Host vectors where the operands allow, on any x86-64.
  Avx2,       ///< The same steps, compiled for AVX2, FMA, F16C and BMI2.
};

/// The fastest engine that this host's CPU can run.
Engine fastest_engine();

/// Appends the steps of any instruction. Those of a branch only prepare its predicate. The steps
/// point at `op`, so it must not move.
void append_steps(const Operation& op, Engine engine, std::vector<Step>& steps,
                  Observation observation = Observation::Off);

}  // namespace genvk::sim::eu
