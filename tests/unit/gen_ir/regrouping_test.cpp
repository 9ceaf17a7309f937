// Passes that decide by what differs between lanes, bindings and iterations.
#include <string>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

constexpr Target kSimd16{.simd_width = 16};

TEST(Reassociate, AddsUniformTermsBeforeVaryingOnes) {
  expect_rewrite(reassociate, "%x = iadd %lane, %a \n %y = iadd %x, %b \n keep %y",
                 "%x = iadd %a, %b \n %y = iadd %x, %lane \n keep %y", kSimd16);
  expect_unchanged(reassociate, "%x = iadd %lane, %a \n %y = iadd %x, %b \n keep %x, %y", kSimd16);
}

TEST(Reassociate, MultipliesUniformFactorsFirstAndReusesTheirProduct) {
  const std::string size = "%s = imul %b, %a \n %x = imul %lane, %b \n %y = imul %x, %a \n";
  expect_rewrite(reassociate, size + "keep %s, %y",
                 "%s = imul %b, %a \n %y = imul %s, %lane \n keep %s, %y", kSimd16);
  expect_unchanged(reassociate, size + "keep %x, %y", kSimd16);
  expect_unchanged(reassociate, "%x = iadd %lane, %a \n %y = imul %x, %b \n keep %y", kSimd16);
}

TEST(Reassociate, AddsTheSameCheapTermsOnce) {
  const std::string first = "%v = shl %lane, 1 \n %p = iadd %lane, %a \n %x = iadd %p, %b \n";
  expect_rewrite(reassociate, first + "%q = iadd %v, %a \n %y = iadd %q, %b \n keep %x, %y",
                 "%v = shl %lane, 1 \n %s = iadd %a, %b \n %x = iadd %s, %lane \n"
                 "%y = iadd %s, %v \n keep %x, %y",
                 kSimd16);
}

TEST(Reassociate, FindsTheLocalIndexOnlyAtItsOwnWidth) {
  const char* index = "%t = subgroup_id \n %f = shl %t, 4 \n %i = iadd %lane, %f \n keep %i";
  Shader shader = shader_from(index);
  reassociate(shader, kSimd16);
  EXPECT_EQ(count(shader, Op::LocalIndex), 1);
  expect_unchanged(reassociate, index, {.simd_width = 8});
}

uint32_t loads_left(const std::string& between, bool has_distinct_bindings = true) {
  Shader shader = shader_from(
      "%in = descriptor 0 [0] \n %out = descriptor 0 [1] \n %x = load_buffer %in, %a \n" + between +
      "\n %y = load_buffer %in, %a \n keep %x, %y");
  shader.has_distinct_bindings = has_distinct_bindings;
  find_unwritten_buffers(shader, {});
  simplify(shader, {});
  return count(shader, Op::LoadBuffer);
}

TEST(FindUnwrittenBuffers, LetALoadStandAcrossAStoreToAnotherBinding) {
  EXPECT_EQ(loads_left("store_buffer %out, %b, %c"), 1);
  EXPECT_EQ(loads_left("store_buffer %out, %b, %c", /*has_distinct_bindings=*/false), 2);
  EXPECT_EQ(loads_left("store_buffer %in, %b, %c"), 2);
  EXPECT_EQ(loads_left("store_buffer %out, %b, %c \n memory_barrier [1]"), 2);
}

TEST(LowerVaryingDescriptors, BranchesBetweenTwoAndLoopsOverMore) {
  const auto loops = [](const std::string& other) {
    Shader shader = shader_from("%p = ult %lane, %a \n %which = select %p, 1, " + other +
                                "\n %x = load_buffer %which, %b \n keep %x");
    lower_varying_descriptors(shader, kSimd16);
    verify(shader);
    return std::pair(count(shader, Op::Loop), count(shader, Op::LoadBuffer));
  };
  EXPECT_EQ(loops("2"), std::pair(0U, 2U));
  EXPECT_EQ(loops("%lane"), std::pair(1U, 1U));
}

}  // namespace
}  // namespace genvk::ir
