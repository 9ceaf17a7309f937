// Tries the fast steps for an instruction, and falls back on the reference step.
#include "simulator/eu/fast/engine.h"

#include "simulator/eu/fast/vector_plan.h"
#include "simulator/eu/semantics/reference_steps.h"

namespace genvk::sim::eu {

Engine fastest_engine() {
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("f16c");
  return has_avx2 ? Engine::Avx2 : Engine::Sse2;
}

void append_steps(const Operation& op, Engine engine, std::vector<Step>& steps,
                  Observation observation) {
  append_setup_steps(op, observation, steps);
  const bool is_plain_arithmetic = op.sources != 0 && !op.touches_thread_state();
  if (engine == Engine::Reference || !is_plain_arithmetic ||
      !append_vector_steps(op, engine, steps))
    append_reference_step(op, observation, steps);
}

}  // namespace genvk::sim::eu
