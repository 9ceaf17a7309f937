#include <cstring>
#include <random>
#include <string>

#include "gen_ir/core/op_info.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

/// Each text leaves its result in %x.
struct Rule {
  std::string before;
  std::string after;
};

void expect_rules(std::initializer_list<Rule> rules, const std::string& header = "") {
  const std::string prologue = "local_size 64 1 1\n" + header + "\n";
  for (const Rule& rule : rules) {
    const bool is_operand = rule.after.find('=') == std::string::npos;
    expect_rewrite(simplify, prologue + rule.before + "\nkeep %x",
                   prologue + (is_operand ? "keep " + rule.after : rule.after + "\nkeep %x"),
                   {.simd_width = 16});
  }
}

Rule kept(const std::string& text) { return {text, text}; }

TEST(Algebra, Integers) {
  expect_rules({
      {"%s = iadd 3, %a \n %x = isub %s, 1", "%x = iadd %a, 2"},
      {"%s = iadd %a, %b \n %x = isub %s, %b", "%a"},
      {"%s = iadd %a, 1 \n %m = imul %s, 8 \n %x = iadd %m, 4",
       "%m = shl %a, 3 \n %x = iadd %m, 12"},
      {"%p = imul %a, 3 \n keep %p \n %s = iadd %a, 2 \n %x = imul %s, 3",
       "%p = imul %a, 3 \n keep %p \n %x = iadd %p, 6"},
      {"%x = urem %a, 16", "%x = and %a, 15"},
      {"%n = and %b, 31 \n %x = shl %a, %n", "%x = shl %a, %b"},
      {"%s = shl %a, 8 \n %x = ushr %s, 8", "%x = and %a, 0xffffff"},
      {"%h = ushr %a, 1 \n %s = iadd %h, 3 \n %x = shl %s, 1",
       "%e = and %a, -2 \n %x = iadd %e, 6"},
      kept("%h = ushr %a, 2 \n %s = iadd %h, 3 \n %x = shl %s, 1"),
      kept("%n = and %b, 15 \n %x = shl %a, %n"),
      kept("%s = shl %a, 8 \n %x = sshr %s, 8"),
  });
}

TEST(Algebra, SelectsThatArithmeticCanDo) {
  const auto reduced = [](const std::string& test) {
    return "%t = " + test + "\n %r = iadd %a, -7 \n %x = select %t, %r, %a";
  };
  const auto scaled = [](const std::string& mask) {
    return "%m = and %a, " + mask + "\n %t = ine %m, 0 \n %x = select %t, 77, 0";
  };
  expect_rules({
      {reduced("uge %a, 7"), "%r = iadd %a, -7 \n %x = umin %r, %a"},
      {scaled("1"), "%m = and %a, 1 \n %x = imul %m, 77"},
      kept(reduced("uge %a, 8")),
      kept(reduced("sge %a, 7")),
      kept(scaled("2")),
  });
}

TEST(Algebra, AShiftIgnoresTheHighBitsOfAScaledCount) {
  const auto byte_at = [](const std::string& mask) {
    return "%m = and %b, " + mask + "\n %n = shl %m, 3 \n %x = ushr %a, %n";
  };
  expect_rules({{byte_at("3"), "%n = shl %b, 3 \n %x = ushr %a, %n"}, kept(byte_at("1"))});
}

TEST(Algebra, ARemainderKeepsItsRangeWhenItIsExpanded) {
  expect_rules({{"%r = urem %a, 100 \n %x = ult %r, 100", "true"}});
  Shader shader = shader_from("%r = urem %a, 100 \n %x = udiv %r, 10 \n keep %x");
  simplify(shader, {.simd_width = 16});
  EXPECT_EQ(count(shader, Op::UMulHigh), 1);
}

TEST(Algebra, FactorsMasks) {
  const std::string masked = "%p = and %a, %b \n %q = and %c, %a \n %x = or %p, %q";
  const std::string chosen = "%p = and %a, %b \n %n = not %a \n %q = and %n, %c \n %x = xor %p, %q";
  expect_rules({
      {masked, "%e = or %b, %c \n %x = and %a, %e"},
      {chosen, "%e = xor %b, %c \n %m = and %a, %e \n %x = xor %c, %m"},
      kept(masked + "\n keep %q"),
      kept(chosen + "\n keep %n"),
      kept("%p = and %a, %b \n %q = and %c, %a \n %x = iadd %p, %q"),
  });
}

TEST(Algebra, UsesRanges) {
  expect_rules({
      {"%x = and %lane, 15", "%lane"},
      {"%e = shl %a, 1 \n %m = and %e, 31 \n %x = and %m, -2", "%e = shl %a, 1 \n %x = and %e, 31"},
      {"%x = ult %lane, 16", "true"},
      {"%x = sdiv %lane, 4", "%x = ushr %lane, 2"},
      {"%h = shl %a, 4 \n %s = iadd %h, %lane \n %x = and %s, 15", "%lane"},
      {"%x = udiv %lane, 3", "%m = imul %lane, 11 \n %x = ushr %m, 5"},
      kept("%x = and %lane, 7"),
      kept("%x = ult %lane, 15"),
  });
}

TEST(Algebra, UsesSignedRanges) {
  const std::string small = "%s = iadd %lane, -8 \n";
  expect_rules({
      {small + "%x = slt %s, 8", "true"},
      {small + "%x = smax %s, -8", "%x = iadd %lane, -8"},
      {small + "%n = truncate.b8 %s \n %x = sign_extend %n", "%x = iadd %lane, -8"},
      {"%l = smin %a, 255 \n %m = smax %l, 0 \n %x = and %m, 255",
       "%l = smin %a, 255 \n %x = smax %l, 0"},
      kept(small + "%x = slt %s, 7"),
      kept(small + "%x = smax %s, -7"),
      kept("%s = iadd %lane, 120 \n %n = truncate.b8 %s \n %x = sign_extend %n"),
  });
}

TEST(Algebra, WideIntegersThatFitDwords) {
  const std::string zero = "%p = zero_extend.b64 %a \n %q = zero_extend.b64 %b \n";
  const std::string sign = "%p = sign_extend.b64 %a \n %q = sign_extend.b64 %b \n";
  expect_rules({
      {zero + "%x = udiv.b64 %p, %q", "%n = udiv %a, %b \n %x = zero_extend.b64 %n"},
      {zero + "%x = xor.b64 %p, %q", "%n = xor %a, %b \n %x = zero_extend.b64 %n"},
      {zero + "%x = slt %p, %q", "%x = ult %a, %b"},
      {zero + "%x = s_to_f %p", "%x = u_to_f %a"},
      {sign + "%x = smin.b64 %p, %q", "%n = smin %a, %b \n %x = sign_extend.b64 %n"},
      {sign + "%x = ult %p, %q", "%x = ult %a, %b"},
      {"%p = zero_extend.b64 %a \n %q = sign_extend.b64 %b \n %x = ult %p, %q",
       "%u = ult %a, %b \n %n = slt %b, 0 \n %x = or.bool %n, %u"},
      kept(zero + "%x = iadd.b64 %p, %q"),
      kept(sign + "%x = sdiv.b64 %p, %q"),
      kept(sign + "%x = udiv.b64 %p, %q"),
      kept("%p = sign_extend.b64 %a \n %x = u_to_f %p"),
      kept("%p = zero_extend.b64 %a \n %x = ushr.b64 %p, %b"),
  });
}

TEST(Algebra, ConstantFactorsMeetAcrossAProduct) {
  const auto product = [](const std::string& factor, const std::string& flags = "") {
    return "%m = fmul %a, 0.5 \n %p = fmul" + flags + " %m, %b \n %x = fmul %p, " + factor;
  };
  expect_rules({
      {product("3.0"), "%m = fmul %a, 1.5 \n %x = fmul %m, %b"},
      {"%m = fmul %a, 0.5 \n %n = fmul %b, 3.0 \n %x = fmul %m, %n",
       "%n = fmul %b, 1.5 \n %x = fmul %n, %a"},
      kept(product("1e20")),
      kept(product("3.0", ".exact")),
  });
}

TEST(Algebra, ConditionsAndSelects) {
  expect_rules({
      {"%t = slt %a, %b \n %x = not.bool %t", "%x = sge %a, %b"},
      {"%t = slt %a, %b \n %x = select %t, %b, %a", "%x = smax %b, %a"},
      {"%t = flt %a, %b \n %s = select %t, 1, 0 \n %x = ine %s, 0", "%x = flt %a, %b"},
      {"%t = flt %a, %b \n %u = flt %c, %d \n %x = select.bool %t, %u, false",
       "%t = flt %a, %b \n %u = flt %c, %d \n %x = and.bool %t, %u"},
      // With a NaN, !(a < b) is not a >= b, and the select is not a minimum.
      kept("%t = flt %a, %b \n %x = not.bool %t"),
      kept("%t = flt %a, %b \n %x = select %t, %a, %b"),
  });
}

TEST(Algebra, Sizes) {
  expect_rules({
      {"%w = pack.b64 %a, %b \n %x = unpack %w [1]", "%b"},
      {"%w = zero_extend.b64 %a \n %s = iadd.b64 %w, 5:b64 \n %x = truncate %s", "%x = iadd %a, 5"},
      kept("%n = truncate.b8 %a \n %w = zero_extend %n \n %x = zero_extend.b64 %w"),
  });
}

TEST(Algebra, FloatsRespectExactnessAndControls) {
  expect_rules({
      {"%x = fadd 1.5, 2.0", "3.5"},
      {"%x = fadd %a, 0.0", "%a"},
      {"%x = fmul %a, 0.0", "0"},
      {"%s = fsqrt %a \n %x = frcp %s", "%x = frsqrt %a"},
      {"%m = fmax %a, 0.0 \n %x = fmin %m, 1.0", "%x = fsaturate %a"},
      kept("%x = fadd.exact %a, 0.0"),
      kept("%m = fmin %a, 1.0 \n %x = fmax %m, 0.0"),
      kept("%m = fmul %a, 1e30 \n %x = fmul %m, 1e30"),
      kept("%s = fadd %a, 12582912.0 \n %x = fadd %s, -12582912.0"),
  });
  expect_rules({kept("%x = fmul %a, 0.0"), {"%x = fadd %a, -0.0", "%a"}}, "float_controls 0 0 4 0");
  expect_rules({kept("%x = fmul %a, 1.0"), kept("%x = fmul 1e-20, 1e-20")},
               "float_controls 0 4 0 0");
  expect_rules({kept("%x = fmul 0.1, 0.1")}, "float_controls 0 0 0 4");
}

template <typename Integer>
void expect_right_division(std::mt19937_64& random) {
  constexpr bool kSigned = std::is_signed_v<Integer>;
  const std::string type = sizeof(Integer) == 8 ? "b64" : "b32";
  for (int round = 0; round < 160; ++round) {
    const auto divisor = static_cast<Integer>(round < 40 ? round - 20 : random() >> (round % 62));
    if (divisor == 0 || divisor == Integer(-1)) continue;
    Shader shader = parse("surface storage 0 0 0\n%n = load_argument." + type +
                          " 0\n%q = " + (kSigned ? "sdiv." : "udiv.") + type + " %n, " +
                          std::to_string(divisor) + ":" + type + "\nstore_buffer 0, 0, %q");
    simplify(shader, {.simd_width = 8});
    ASSERT_EQ(count(shader, Op::UDiv) + count(shader, Op::SDiv), 0);
    // The error of a reciprocal is greatest just below the largest multiples.
    using Limits = std::numeric_limits<Integer>;
    const Integer top = Limits::max() / divisor * divisor;
    const Integer bottom = Limits::min() / divisor * divisor;
    for (Integer dividend :
         {Integer{0}, Integer(-1), Limits::min(), Limits::max(), top, Integer(top - 1), bottom,
          Integer(bottom + 1), divisor, static_cast<Integer>(random())}) {
      Memory memory{.buffers = {{0, Bytes(8)}}};
      std::memcpy(memory.push_constants.data(), &dividend, sizeof dividend);
      interpret(shader, memory);
      Integer quotient = 0;
      std::memcpy(&quotient, memory.buffers[0].data(), sizeof quotient);
      ASSERT_EQ(quotient, dividend / divisor) << dividend << " / " << divisor;
    }
  }
}

TEST(Algebra, DivisionByConstantsAgreesWithTheHost) {
  std::mt19937_64 random(3);
  expect_right_division<uint32_t>(random);
  expect_right_division<int32_t>(random);
  expect_right_division<uint64_t>(random);
  expect_right_division<int64_t>(random);
}

TEST(ValueNumbering, MergesWhatDominates) {
  expect_rewrite(simplify, "%x = imul %a, %b \n %y = imul %b, %a \n keep %x, %y",
                 "%x = imul %a, %b \n keep %x, %x");
  expect_unchanged(simplify, R"(
    %t = ieq %a, 0
    if %t
      %x = imul %a, %b
      keep %x
    else
      %y = imul %a, %b
      keep %y
    end_if)");
}

TEST(ValueNumbering, ALoadLastsUntilItsMemoryMayChange) {
  const auto loads_around = [](const std::string& between,
                               const std::string& load = "load_shared %a") {
    Shader shader =
        shader_from("%x = " + load + "\n" + between + "\n%y = " + load + "\nkeep %x, %y");
    simplify(shader, {});
    return count(shader, Op::LoadShared) + count(shader, Op::LoadBuffer);
  };
  EXPECT_EQ(loads_around("store_buffer 0, 0, 0"), 1);
  EXPECT_EQ(loads_around("store_shared %b, 0"), 2);
  EXPECT_EQ(loads_around("control_barrier"), 2);
  EXPECT_EQ(loads_around("%t = ieq %b, 0 \n if %t \n store_shared %b, 0 \n else \n end_if"), 2);
  EXPECT_EQ(loads_around("", "load_shared.volatile %a"), 2);
  EXPECT_EQ(loads_around("store_buffer 1, 0, 0", "load_buffer 0, %a"), 2);
  EXPECT_EQ(loads_around("store_buffer 1, 0, 0", "load_buffer.read_only 0, %a"), 1);
}

TEST(ValueNumbering, ABallotBelongsToItsLanes) {
  expect_unchanged(simplify, R"(local_size 8 1 1
    %t = ult %lane, %a
    %u = ult %lane, %b
    %outer = ballot %t
    if %u
      %inner = ballot %t
      %first = first_lane
      keep %outer, %inner, %first
    else
    end_if)");
  expect_rules({{"%x = ballot true", "0xffff"}, {"%x = first_lane", "0"}});
}

TEST(Simplify, KnowsAConditionInsideItsArms) {
  expect_rewrite(simplify,
                 "%t = ieq %a, 0 \n if %t \n else \n %x = select %t, %b, %c \n keep %x \n end_if",
                 "%t = ieq %a, 0 \n if %t \n else \n keep %c \n end_if");
}

TEST(Simplify, ReadsConstantDataAtFixedOffsets) {
  expect_rules({{"%x = load_constant.b16 2", "0x0403:b16"}, kept("%x = load_constant %a")},
               "constant_data 1 2 3 4");
}

TEST(DeadCode, RemovesPhiCyclesAndIdleControlFlow) {
  Shader shader = shader_from(R"(
    %t = ieq %a, 0
    loop
      %i = phi 0, %next
      %next = iadd %i, 1
      if %t
        %unread = load_shared %i
      else
      end_if
      break_if %t
    end_loop
    %watched = load_shared.volatile 0
    %unused = atomic_shared 0, 1 [add])");
  remove_dead_code(shader, {});
  EXPECT_EQ(to_text(shader), "%1 = load_shared.volatile 0\n%2 = atomic_shared 0, 1 [add]\n");
}

TEST(Fuse, MultiplyAdds) {
  expect_rewrite(fuse_operations, "%p = fmul %a, %b \n %n = fneg %p \n %x = fadd %c, %n \n keep %x",
                 "%n = fneg %b \n %x = ffma %a, %n, %c \n keep %x");
  expect_rewrite(
      fuse_operations,
      "%p = fmul %a, %a \n %q = fmul %b, %b \n %s = fadd %p, %q \n %x = fadd %s, %c \n keep %x",
      "%p = ffma %a, %a, %c \n %x = ffma %b, %b, %p \n keep %x");
  expect_unchanged(fuse_operations, "%p = fmul.exact %a, %b \n %x = fadd %p, %c \n keep %x");
  expect_unchanged(fuse_operations, "%p = fmul %a, %b \n %x = fadd.exact %p, %c \n keep %x");
  expect_unchanged(fuse_operations, "%p = fmul %a, %b \n %x = fadd %p, %c \n keep %x, %p");
}

}  // namespace
}  // namespace genvk::ir
