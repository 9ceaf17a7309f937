// Every pass must keep what random shaders compute. The passes and their order are the real
// compiler's: the test reads the IR that codegen::compile dumps, and interprets that.

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/compile.h"
#include "hardware/gpu.h"
#include "tests/unit/gen_ir/fixture.h"
#include "tests/unit/gen_ir/random/random_shader.h"

namespace genvk::ir {
namespace {

struct Stage {
  std::string pass;
  std::string text;
};

uint32_t shader_count() {
  const char* requested = std::getenv("GENVK_TEST_SHADERS");
  return requested != nullptr ? std::stoul(requested) : 300;
}

uint32_t width_for(uint32_t seed) { return 8 << seed % 2; }

Memory results_of(const Shader& shader, uint32_t seed, bool is_final = false) {
  Memory memory = random_memory(seed);
  interpret(shader, memory, {.simd_width = width_for(seed), .scalar_uniforms = is_final});
  return memory;
}

/// Compiles a random shader up to instruction selection, with the verifier on. Appends the IR after
/// each pass to `stages`, which therefore ends with the guilty pass if the verifier throws.
void compile_to_stages(uint32_t seed, std::vector<Stage>& stages) {
  codegen::Options options{.robust_access = seed % 7 == 0};
  options.debug.simd_width = width_for(seed);
  options.debug.check = true;
  // A pass must not rely on the optimizations before it.
  std::mt19937 random(seed);
  for (std::string_view name : codegen::optional_pass_names()) {
    if (seed % 3 == 0 && random() % 2 != 0) options.debug.skipped_passes.emplace_back(name);
  }
  struct Selected {};
  options.dump = [&](std::string_view pass, std::string_view text) {
    if (pass == "select") throw Selected{};
    stages.push_back({std::string(pass), std::string(text)});
  };
  try {
    // Haswell has no 64-bit integers.
    codegen::compile(random_shader(seed), *hw::find_gpu(seed % 5 == 0 ? "hsw" : "skl"), options);
    ADD_FAILURE() << "no pass is called select";
  } catch (const Selected&) {
  }
}

/// Describes the first pass whose output is invalid or computes something else.
std::string blame(uint32_t seed, const std::vector<Stage>& stages) {
  const Shader original = random_shader(seed);
  const Memory expected = results_of(original, seed);
  std::string before = to_text(original);
  for (const Stage& stage : stages) {
    std::string problem;
    try {
      const Shader shader = parse(stage.text);
      verify(shader);
      if (results_of(shader, seed) != expected) problem = "the results differ";
    } catch (const std::exception& error) {
      problem = error.what();
    }
    if (!problem.empty())
      return stage.pass + ": " + problem + "\nbefore:\n" + before + "after:\n" + stage.text;
    before = stage.text;
  }
  return "only the final IR is wrong, with uniform values held as scalars:\n" + before;
}

TEST(Pipeline, KeepsWhatRandomShadersCompute) {
  for (uint32_t seed = 0; seed < shader_count(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Shader original = random_shader(seed);
    verify(original);
    std::vector<Stage> stages;
    bool is_right = false;
    EXPECT_NO_THROW({
      compile_to_stages(seed, stages);
      const Shader lowered = parse(stages.back().text);
      verify_lowered(lowered);
      is_right = results_of(lowered, seed, true) == results_of(original, seed);
    });
    ASSERT_TRUE(is_right) << blame(seed, stages);
  }
}

// The compiler never skips promotion, simplify or dead-code removal, so the test above cannot show
// that the other passes are right without them.
TEST(Pipeline, PassesNeedNoCleanUpBeforeThem) {
  for (uint32_t seed = 0; seed < shader_count(); seed += 3) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::vector<Pass> passes{
        promote_variables, simplify,         simplify_control_flow, unroll_loops,
        merge_branches,    rotate_loops,     combine_accesses,      share_addresses,
        reassociate,       hoist_invariants, reduce_strength,       fuse_operations,
        remove_barriers,   remove_dead_code, narrow_integers,       extract_fields};
    std::mt19937 random(seed);
    std::ranges::shuffle(passes, random);
    passes.resize(passes.size() / 2);
    // The lowering passes go in between, each after those that it needs.
    size_t position = 0;
    for (Pass lowering :
         {lower_variables, lower_resources, lower_operations, lower_built_ins, lower_arguments}) {
      position = std::min<size_t>(position + random() % 3, passes.size());
      passes.insert(passes.begin() + position++, lowering);
    }
    passes.insert(passes.end(), {lower_varying_descriptors, close_loops});

    Shader shader = random_shader(seed);
    const Memory expected = results_of(shader, seed);
    Target target{.unaligned_loads = true, .native_int64 = seed % 5 != 0};
    for (Pass pass : passes) {
      if (pass == lower_built_ins) target.simd_width = width_for(seed);
      pass(shader, target);
      verify(shader);
    }
    ASSERT_TRUE(results_of(shader, seed, true) == expected);
  }
}

TEST(Pipeline, TextSurvivesParsingAndPrinting) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::vector<Stage> stages;
    compile_to_stages(seed, stages);
    for (const Stage& stage : stages) ASSERT_EQ(to_text(parse(stage.text)), stage.text);
  }
}

}  // namespace
}  // namespace genvk::ir
