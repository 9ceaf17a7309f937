// The passes that choose the size in which a value is computed.
#include <string>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

/// The values of this size that are left after the pass, of one operation.
uint32_t count_after(Pass pass, const std::string& text, Op op, Type type,
                     const Target& target = {}) {
  Shader shader = shader_from(text);
  pass(shader, target);
  verify(shader);
  remove_dead_code(shader, target);
  uint32_t total = 0;
  for (Value value : shader.function)
    total += shader.function.op(value) == op && shader.function.type(value) == type ? 1 : 0;
  return total;
}

uint32_t wide_phis(const std::string& before, const std::string& test, const std::string& step,
                   const std::string& use) {
  return count_after(narrow_integers,
                     before + "\nloop\n%i = phi.b64 0:b64, %next\n%done = " + test +
                         "\nbreak_if %done\n" + use + "\n%next = iadd.b64 %i, " + step +
                         "\nend_loop",
                     Op::Phi, Type::B64);
}

TEST(NarrowIntegers, ACounterBelowADwordIsNarrow) {
  const std::string zero = "%n = zero_extend.b64 %a";
  const std::string sign = "%n = sign_extend.b64 %a";
  EXPECT_EQ(wide_phis(zero, "uge %i, %n", "1:b64", "keep %i"), 0);
  EXPECT_EQ(wide_phis(sign, "sge %i, %n", "4:b64", "keep %i"), 0);
  // Each of these may reach 2^32.
  EXPECT_EQ(wide_phis(zero, "uge %i, %n", "2:b64", "keep %i"), 1);
  EXPECT_EQ(wide_phis(zero, "ult %n, %i", "1:b64", "keep %i"), 1);
  EXPECT_EQ(wide_phis(sign, "uge %i, %n", "1:b64", "keep %i"), 1);
  EXPECT_EQ(wide_phis(zero, "ult %i, %n", "1:b64", "keep %i"), 1);
}

TEST(NarrowIntegers, APhiIsNarrowIfOnlyItsLowDwordIsRead) {
  const std::string stride = "%s = pack.b64 %a, %b";
  const auto use = [](const std::string& count, const std::string& part) {
    return "%o = shl.b64 %i, " + count + "\n%x = unpack %o [" + part + "]\nkeep %x";
  };
  EXPECT_EQ(wide_phis(stride, "ieq %c, 0", "%s", use("2", "0")), 0);
  EXPECT_EQ(wide_phis(stride, "ieq %c, 0", "%s", use("2", "1")), 1);
  EXPECT_EQ(wide_phis(stride, "ieq %c, 0", "%s", use("%d", "0")), 1);
}

TEST(NarrowIntegers, ASharedSubexpressionIsComputedOnce) {
  expect_rewrite(narrow_integers, R"(
    %p = zero_extend.b64 %a
    %q = sign_extend.b64 %b
    %row = imul.b64 %p, %q
    %next = iadd.b64 %row, 1:b64
    %x = truncate %row
    %y = truncate %next
    %z = imul %a, %b
    keep %x, %y, %z)",
                 "%x = imul %a, %b \n %y = iadd %x, 1 \n keep %x, %y, %x");
}

TEST(ExtractFields, ReadsBytesAndWordsInPlace) {
  expect_rewrite(extract_fields, "%s = ushr %a, 16 \n %x = and %s, 255 \n keep %x",
                 "%p = unpack.b8 %a [2] \n %x = zero_extend %p \n keep %x");
  expect_rewrite(extract_fields, "%m = and %a, 0xff00 \n %x = ushr %m, 8 \n keep %x",
                 "%p = unpack.b8 %a [1] \n %x = zero_extend %p \n keep %x");
  expect_rewrite(extract_fields, "%s = shl %a, 16 \n %x = sshr %s, 24 \n keep %x",
                 "%p = unpack.b8 %a [1] \n %x = sign_extend %p \n keep %x");
  expect_rewrite(extract_fields, "%s = ushr %a, 12 \n %x = and %s, 15 \n keep %x",
                 "%p = unpack.b8 %a [1] \n %w = zero_extend %p \n %x = ushr %w, 4 \n keep %x");
  expect_unchanged(extract_fields, "%s = ushr %a, 13 \n %x = and %s, 255 \n keep %x");
  expect_unchanged(extract_fields, "%s = shl %a, 12 \n %x = sshr %s, 24 \n keep %x");
}

TEST(ExtractFields, KeepsTheCopiesOfASign) {
  const std::string extended = "%n = unpack.b8 %a [1] \n %w = sign_extend %n \n";
  expect_unchanged(extract_fields, extended + "%x = ushr %w, 4 \n keep %x");
  expect_unchanged(extract_fields, extended + "%x = and %w, 0xfff \n keep %x");
}

TEST(ExtractFields, SharesAMaskBetweenBytes) {
  expect_rewrite(extract_fields, R"(
    %x = and %a, 15
    %word = unpack.b16 %a [1]
    %wide = zero_extend %word
    %s = ushr %wide, 8
    %y = and %s, 15
    keep %x, %y)",
                 R"(
    %bytes = and %a, 0x0f0f0f0f
    %p = unpack.b8 %bytes [0]
    %x = zero_extend %p
    %q = unpack.b8 %bytes [3]
    %y = zero_extend %q
    keep %x, %y)");
  expect_unchanged(extract_fields,
                   "%x = and %a, 15 \n %y = and %b, 15 \n %z = ushr %a, 28 \n"
                   "keep %x, %y, %z");
}

TEST(Fuse, TakesOutAFactorOnlyIfTheSumIsShared) {
  const std::string first = "%p = fmul %a, %c \n %x = ffma %b, %c, %p \n";
  const std::string second = "%q = ffma %d, %b, %lane \n %y = ffma %a, %d, %q \n keep %x, %y";
  expect_rewrite(fuse_operations, first + second,
                 "%s = fadd %a, %b \n %x = fmul %s, %c \n %y = ffma %s, %d, %lane \n keep %x, %y");
  expect_unchanged(fuse_operations, first + "keep %x");
  expect_unchanged(fuse_operations,
                   "%p = ffma %c, 0xc0490fdb, %a \n %x = ffma %c, 0x33bbbd2e, %p \n"
                   "%q = ffma %d, 0xc0490fdb, %a \n %y = ffma %d, 0x33bbbd2e, %q \n keep %x, %y");
  expect_unchanged(fuse_operations, first + second + ", %q");
  expect_unchanged(fuse_operations, "float_controls 0 0 4 0 \n" + first + second);
  expect_unchanged(fuse_operations,
                   first + "%q = fmul %d, %b \n %y = ffma.exact %a, %d, %q \n keep %x, %y");
}

constexpr Target kNoHalves{.native_half = false};
const std::string kHalves = "%g = unpack.b16 %a [0] \n %h = unpack.b16 %a [1] \n";

TEST(WidenHalves, RoundsAChainOnlyAtItsEnd) {
  const std::string chain = kHalves + "%p = fmul.b16 %g, %h \n %x = fadd.b16 %p, %h \n keep %x";
  expect_rewrite(widen_halves, chain,
                 kHalves + "%u = f_to_f %g \n %v = f_to_f %h \n %p = fmul %u, %v \n" +
                     "%s = fadd %p, %v \n %x = f_to_f.b16 %s \n keep %x",
                 kNoHalves);
  expect_unchanged(widen_halves, chain);
  for (const std::string controls : {"0 2 0 0", "0 0 2 0", "0 0 0 2"})
    expect_unchanged(widen_halves, "float_controls " + controls + "\n" + chain, kNoHalves);
}

TEST(WidenHalves, OnlyInexactArithmeticSeesExtraPrecision) {
  const auto roundings = [](const std::string& use) {
    return count_after(widen_halves, kHalves + "%p = fmul.b16 %g, %h \n" + use + "\nkeep %x",
                       Op::FToF, Type::B16, kNoHalves);
  };
  EXPECT_EQ(roundings("%w = f_to_f %p \n %x = fadd %w, %b"), 0);
  EXPECT_EQ(roundings("%w = f_to_f %p \n %x = fadd.exact %w, %b"), 1);
  EXPECT_EQ(roundings("%x = f_to_f %p"), 1);
  EXPECT_EQ(roundings("%x = flt %p, %h"), 1);
  EXPECT_EQ(roundings("%x = f_to_s %p"), 1);
  EXPECT_EQ(roundings("%x = and.b16 %p, %h"), 1);
  // These are left for lower_operations, with a rounded operand.
  EXPECT_EQ(roundings("%x = fadd.b16.exact %p, %h"), 1);
  EXPECT_EQ(roundings("%x = ffloor.b16 %p"), 1);
  EXPECT_EQ(count_after(widen_halves, kHalves + "%x = fadd.b16 %g, 1536.0:b16 \n keep %x", Op::FAdd,
                        Type::B16, kNoHalves),
            1);
}

TEST(WidenHalves, ConvertsOnlyASmallIntegerWithoutRounding) {
  const auto rounded = [](const std::string& mask) {
    return count_after(widen_halves,
                       kHalves + "%i = and %b, " + mask +
                           "\n%f = u_to_f.b16 %i \n %x = fmul.b16 %f, %h \n keep %x",
                       Op::UToF, Type::B16, kNoHalves);
  };
  EXPECT_EQ(rounded("2047"), 0);
  EXPECT_EQ(rounded("4095"), 1);
}

TEST(WidenHalves, ALoopCarriesAFloatAndBoxesOnlyBitsThatMayPassThrough) {
  const auto after = [](const std::string& start, const std::string& use, Op op, Type type) {
    return count_after(widen_halves, kHalves + "loop \n %sum = phi.b16 " + start + R"(, %next
      %done = ieq %b, 0
      break_if %done
      %next = ffma.b16 %g, %h, %sum
    end_loop
    )" + use,
                       op, type, kNoHalves);
  };
  EXPECT_EQ(after("0:b16", "keep %sum", Op::Phi, Type::B32), 1);
  EXPECT_EQ(after("%g", "keep %sum", Op::Phi, Type::B32), 1);
  EXPECT_EQ(after("0:b16", "keep %sum", Op::Select, Type::B16), 0);
  EXPECT_EQ(after("%g", "%x = f_to_f %sum \n keep %x", Op::Select, Type::B32), 0);
  EXPECT_EQ(after("%g", "keep %sum", Op::Select, Type::B16), 1);
}

TEST(WidenHalves, LeavesWebsThatNoArithmeticFeeds) {
  expect_unchanged(widen_halves,
                   kHalves + "%t = ieq %b, 0 \n %s = select.b16 %t, %g, %h \n" +
                       "%x = fneg.b16 %g \n keep %s, %x",
                   kNoHalves);
}

}  // namespace
}  // namespace genvk::ir
