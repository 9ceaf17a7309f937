#include <string>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

TEST(ControlFlow, AConstantBranchKeepsOneArm) {
  expect_rewrite(simplify_control_flow,
                 "if false \n keep 1 \n else \n keep 2 \n end_if \n %p = phi %a, %b \n keep %p",
                 "keep 2 \n keep %b");
}

TEST(ControlFlow, ASmallPureBranchBecomesSelects) {
  expect_rewrite(
      simplify_control_flow,
      "%t = ieq %a, 0 \n if %t \n %x = ineg %b \n else \n end_if \n %p = phi %x, %c \n keep %p",
      "%t = ieq %a, 0 \n %x = ineg %b \n %p = select %t, %x, %c \n keep %p");
  expect_unchanged(simplify_control_flow,
                   "%t = ieq %a, 0 \n if %t \n %x = load_shared %b \n else \n end_if \n %p = phi "
                   "%x, %c \n keep %p");
}

TEST(ControlFlow, AnArmThatOnlyBreaksBecomesAConditionalBreak) {
  expect_rewrite(simplify_control_flow, R"(
    loop
      %t = ult %lane, %a
      if %t
        keep 1
      else
        break_if true
        keep 2
      end_if
    end_loop)",
                 R"(
    loop
      %t = uge %lane, %a
      break_if %t
      keep 1
    end_loop)");
}

TEST(ControlFlow, ExitPhisFollowTheirBreaks) {
  expect_rewrite(simplify_control_flow, R"(
    %t = flt %a, %b
    %u = flt %c, %d
    loop
      break_if false
      if %t
        break_if %u
      else
        break_if true
      end_if
    end_loop
    %p = phi 1, 2, 3
    keep %p)",
                 R"(
    %t = flt %a, %b
    %u = flt %c, %d
    loop
      %n = not.bool %t
      break_if %n
      break_if %u
    end_loop
    %p = phi 3, 2
    keep %p)");
}

TEST(ControlFlow, ALoopThatRunsOnceBecomesBranches) {
  expect_rewrite(simplify_control_flow, R"(
    loop
      %t = ieq %a, 0
      break_if %t
      %x = load_shared 0
      break_if true
    end_loop
    %p = phi 7, %x
    keep %p)",
                 R"(
    %t = ine %a, 0
    if %t
      %x = load_shared 0
    else
    end_if
    %p = phi %x, 7
    keep %p)");
}

/// for (i = start; i < bound; i = step(i)) body
std::string counted(const std::string& start, const std::string& bound, const std::string& step,
                    const std::string& hint = "none", const std::string& body = "keep %i") {
  return "loop [" + hint + "]\n%i = phi " + start + ", %next\n%done = uge %i, " + bound +
         "\nbreak_if %done\n" + body + "\n%next = " + step + "\nend_loop\n";
}

TEST(Unroll, CountsAnyRecurrenceOnConstants) {
  expect_rewrite(unroll_loops, counted("1", "8", "shl %i, 1") + "keep %i",
                 "keep 1 \n keep 2 \n keep 4 \n keep 8");
  expect_unchanged(unroll_loops, counted("0", "%a", "iadd %i, 1", "unroll"));
  expect_unchanged(unroll_loops, counted("0", "2", "iadd %i, 1", "dont_unroll"));
  expect_unchanged(unroll_loops, counted("0", "8", "imul %i, 2", "unroll"));
}

TEST(Unroll, ABoundKeepsTheTestsThatItCannotDecide) {
  expect_rewrite(unroll_loops, "local_size 16 1 1\n" + counted("%lane", "20", "iadd %i, 16"),
                 R"(local_size 16 1 1
    keep %lane
    %i = iadd %lane, 16
    %t = ult %i, 20
    if %t
      keep %i
    else
    end_if)",
                 {.simd_width = 16});
}

TEST(Unroll, ALongLoopIsRepeatedUnlessHinted) {
  Shader plain = shader_from(counted("0", "200", "iadd %i, 1"));
  unroll_loops(plain, {});
  EXPECT_EQ(count(plain, Op::Keep), 4);
  EXPECT_EQ(count(plain, Op::BreakIf), 1);
  Shader hinted = shader_from(counted("0", "200", "iadd %i, 1", "unroll"));
  unroll_loops(hinted, {});
  EXPECT_EQ(count(hinted, Op::Keep), 200);
  EXPECT_EQ(count(hinted, Op::Loop), 0);
}

TEST(Unroll, PutsAnArrayInRegisters) {
  const std::string fill = counted("0", "256", "iadd %i, 4", "none", "store_variable %i, %i [0]");
  expect_rewrite(unroll_loops, "variables 256\n" + fill + "%x = load_variable 200 [0] \n keep %x",
                 "keep 200");
}

TEST(Unroll, AnOuterLoopGivesAnInnerOneItsCount) {
  const std::string inner =
      "loop\n%j = phi 0, %k\n%t = uge %j, %i\nbreak_if %t\nkeep %i, %j\n%k = iadd %j, 1\nend_loop";
  expect_rewrite(unroll_loops, counted("1", "3", "iadd %i, 1", "unroll", inner),
                 "keep 1, 0 \n keep 2, 0 \n keep 2, 1");
  const std::string with_barrier = "loop\ncontrol_barrier\n%t = uge %a, %i\nbreak_if %t\nend_loop";
  expect_unchanged(unroll_loops, counted("1", "3", "iadd %i, 1", "unroll", with_barrier));
}

TEST(Rotate, ALoopEndsInItsTest) {
  expect_rewrite({rotate_loops, simplify}, counted("%b", "%a", "iadd %i, 1") + "keep %i", R"(
    %enters = ult %b, %a
    if %enters
      loop
        %i = phi %b, %next
        keep %i
        %next = iadd %i, 1
        %done = uge %next, %a
        break_if %done
      end_loop
    else
    end_if
    %last = phi %next, %b
    keep %last)");
}

TEST(Hoist, MovesArithmeticAndLoadsThatNothingChanges) {
  expect_rewrite(hoist_invariants, R"(
    loop
      %x = imul %a, %lane
      %fixed = load_buffer 0, %x
      %changing = load_shared %x
      store_shared %b, %fixed
      %t = ieq %changing, 0
      break_if %t
      %guarded = load_global 64:b64
      store_shared %c, %guarded
    end_loop)",
                 R"(
    %x = imul %a, %lane
    %fixed = load_buffer 0, %x
    loop
      %changing = load_shared %x
      store_shared %b, %fixed
      %t = ieq %changing, 0
      break_if %t
      %guarded = load_global 64:b64
      store_shared %c, %guarded
    end_loop)");
}

TEST(Hoist, LeavesSubgroupOperations) {
  expect_unchanged(hoist_invariants, "loop\n%sum = reduce %a [iadd]\nkeep %sum\nend_loop");
}

TEST(ReduceStrength, AnAddressGetsItsOwnCounter) {
  expect_rewrite(reduce_strength,
                 counted("%lane", "%a", "iadd %i, 8", "none",
                         "%s = iadd %b, %i \n %at = shl %s, 2 \n keep %at"),
                 R"(
    %s = iadd %b, %lane
    %start = shl %s, 2
    loop
      %at = phi %start, %further
      %i = phi %lane, %next
      %done = uge %i, %a
      break_if %done
      keep %at
      %next = iadd %i, 8
      %further = iadd %at, 32
    end_loop)");
  expect_unchanged(reduce_strength,
                   counted("0", "%a", "iadd %i, 1", "none", "%at = shl %i, 2 \n keep %at"));
}

TEST(Passes, TakeDeepNestingWithoutRecursion) {
  constexpr int kDepth = 20000;
  std::string text = "variables 4\n%t = ieq %a, %lane\n";
  for (int i = 0; i < kDepth; ++i) text += "if %t\nstore_shared 0, 0\n";
  text += "store_variable 0, %b [0]\n";
  for (int i = 0; i < kDepth; ++i) text += "else\nend_if\n";
  Shader shader = shader_from("local_size 8 1 1\n" + text + "%x = load_variable 0 [0]\nkeep %x");
  for (Pass pass : {promote_variables, simplify, simplify_control_flow, remove_dead_code})
    pass(shader, {});
  verify_lowered(shader);
  EXPECT_EQ(count(shader, Op::If), 1);
}

}  // namespace
}  // namespace genvk::ir
