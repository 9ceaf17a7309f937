// What single instructions compute, with values from the manuals' definitions.
#include <cmath>

#include "simulator/core/fault.h"
#include "simulator/core/half.h"
#include "simulator/eu/semantics/math_unit.h"
#include "tests/unit/simulator/eu/fixture.h"

namespace genvk::sim::eu {
namespace {

using enum Opcode;
using enum Type;
using hw::Condition;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint32_t kNan = 0x7fc00000;
constexpr uint32_t kIntMin = 0x80000000;

constexpr uint32_t rounding(Rounding mode) {
  return static_cast<uint32_t>(mode) << cr0::kRoundingShift;
}

class Arithmetic : public testing::TestWithParam<Engine> {
 protected:
  Arithmetic() { thread.active = thread.dispatched = 0xffff; }

  void set(unsigned reg, const Dwords& values) {
    std::memcpy(thread.at(reg * hw::kRegisterBytes), values.data(), 4 * values.size());
  }
  Dwords get(unsigned reg, unsigned count) const {
    Dwords values(count);
    std::memcpy(values.data(), thread.at(reg * hw::kRegisterBytes), 4 * count);
    return values;
  }
  void run(const Instruction& instruction) {
    execute(resolve(instruction, traits), GetParam(), thread);
  }

  /// With the sources in r2, r4 and r6, gives as many dwords of r10 as there are in the first.
  Dwords compute(const Instruction& instruction, const Dwords& a, const Dwords& b = {},
                 const Dwords& c = {}) {
    for (const auto& [reg, values] : {std::pair{2, a}, {4, b}, {6, c}}) {
      if (!values.empty()) set(reg, values);
    }
    run(instruction);
    return get(10, a.size());
  }

  static Instruction on(Opcode opcode, Type type) {
    Instruction result = inst(opcode, dst(10, type), src(2, type));
    for (unsigned i = 0; i < hw::info(opcode).sources; ++i) {
      result.src[i] = src(2 + 2 * i, type);
      if (result.is_three_source()) result.src[i].region = hw::kAlign16Packed;
    }
    return result;
  }
  static Instruction conversion(Type to, Type from) {
    const auto stride = [](Type type) { return std::max(4 / hw::size_of(type), 1U); };
    return inst(Mov, dst(10, to, stride(to)), src(2, from, stride(from)));
  }

  Thread thread;
  hw::Traits traits = hw::kSkylake;
};

INSTANTIATE_TEST_SUITE_P(Engines, Arithmetic, testing::ValuesIn(engines()),
                         [](const auto& each) { return std::to_string(each.index); });

TEST_P(Arithmetic, NegationOfLogicIsBitwiseFromBroadwellOn) {
  const Instruction instruction = inst(And, dst(10, D), negated(src(2, D)), src(4, D));
  EXPECT_THAT(compute(instruction, {4}, {0xff}), ElementsAre(0xfb));
  traits = hw::kHaswell;
  EXPECT_THAT(compute(instruction, {4}, {0xff}), ElementsAre(0xfc));
}

TEST_P(Arithmetic, DwordMultiplyReadsAWordBeforeBroadwell) {
  EXPECT_THAT(compute(on(Mul, UD), {3}, {0x10002}), ElementsAre(0x30006));
  traits = hw::kIvyBridge;
  EXPECT_THAT(compute(on(Mul, UD), {3}, {0x10002}), ElementsAre(6));
}

TEST_P(Arithmetic, MulAndMachGiveBothHalvesOfAProduct) {
  Operand accumulator = hw::arf(hw::Arf::Accumulator, 0, 0, D, hw::stride(1));
  Instruction high = on(Mach, D);
  high.accumulator_write = true;
  const Dwords a{-3U, 0x7fffffff};
  const Dwords b{0x12345678, 0x7fffffff};
  EXPECT_NE(compute(high, a, b), (Dwords{~0U, 0x3fffffff})) << "the accumulator starts as garbage";
  run(inst(Mul, accumulator, src(2, D), src(4, UW, 2)));
  EXPECT_THAT(compute(high, a, b), ElementsAre(~0U, 0x3fffffff));
  accumulator.region = {8, 8, 1};
  EXPECT_THAT(compute(inst(Mov, dst(10, D), accumulator), a), ElementsAre(-3U * 0x12345678, 1));
}

TEST_P(Arithmetic, OnlyGen7HasTheFormsThatBeignetReliesOn) {
  const Instruction multiply = inst(Mul, hw::arf(hw::Arf::Accumulator, 0, 0, D, hw::stride(1)),
                                    src(2, D), hw::grf(4, 0, UW, {8, 8, 2}));
  const Instruction fetch =
      inst(Mov, dst(10, F), hw::arf(hw::Arf::Accumulator, 0, 0, F, {8, 8, 1}));
  traits = hw::kHaswell;
  set(2, {3, 5});
  set(4, {7, 11});
  run(multiply);
  run(fetch);
  EXPECT_THAT(get(10, 2), ElementsAre(21, 55));
  run(once(inst(Mov, dst(10), src(4))));
  EXPECT_THAT(get(10, 2), ElementsAre(7, 55));

  traits = hw::kBroadwell;
  run(fetch);
  EXPECT_NE(get(10, 2), (Dwords{21, 55}));
  EXPECT_THAT([&] { run(multiply); }, ThrowsMessage<Fault>(HasSubstr("single-row")));
}

TEST_P(Arithmetic, CarryAndBorrowGoToTheAccumulator) {
  const Instruction read = inst(Mov, dst(10), hw::arf(hw::Arf::Accumulator, 0, 0, UD, {8, 8, 1}));
  for (const Opcode opcode : {Addc, Subb}) {
    Instruction instruction = on(opcode, UD);
    instruction.accumulator_write = true;
    compute(instruction, {~0U, 1}, {2, 2});
    EXPECT_THAT(compute(read, {0, 0}), ElementsAre(opcode == Addc, opcode == Subb));
  }
}

TEST_P(Arithmetic, IntegersSaturateFromTheirExactValue) {
  Instruction add = on(Add, D);
  add.saturate = true;
  add.src[1].negate = true;
  EXPECT_THAT(compute(add, {0, kIntMin, 5}, {kIntMin, 1, 7}),
              ElementsAre(0x7fffffff, kIntMin, -2U));
  EXPECT_THAT(compute(on(Avg, UD), {~0U, 1}, {~0U, 2}), ElementsAre(~0U, 2));
}

TEST_P(Arithmetic, ShiftsTakeFiveBitsOfTheirCount) {
  EXPECT_THAT(compute(on(Shl, UD), {1}, {33}), ElementsAre(2));
  EXPECT_THAT(compute(on(Shr, D), {kIntMin}, {63}), ElementsAre(1));
  EXPECT_THAT(compute(on(Asr, D), {kIntMin}, {63}), ElementsAre(~0U));
  EXPECT_THAT(compute(on(Shl, UQ), {1, 0}, {33, 0}), ElementsAre(0, 2));
}

TEST_P(Arithmetic, BitOperations) {
  EXPECT_THAT(compute(on(Bfe, D), {4, 0, 8}, {4, 4, 28}, {0xf0, 0xf0, kIntMin}),
              ElementsAre(~0U, 0, -8U));
  EXPECT_THAT(compute(on(Bfe, UD), {4, 8}, {4, 28}, {0xf0, kIntMin}), ElementsAre(15, 8));
  EXPECT_THAT(compute(on(Bfi1, UD), {4, 32}, {8, 0}), ElementsAre(0xf00, 0));
  EXPECT_THAT(compute(on(Bfi2, UD), {0xf00, 0}, {0x15, 1}, {0xaaaa, 7}), ElementsAre(0xa5aa, 7));
  EXPECT_THAT(compute(on(Bfrev, UD), {3}), ElementsAre(0xc0000000));
  EXPECT_THAT(compute(on(Cbit, UD), {0xf1}), ElementsAre(5));
  EXPECT_THAT(compute(on(Lzd, UD), {0, 1}), ElementsAre(32, 31));
  EXPECT_THAT(compute(on(Fbl, UD), {0, 8}), ElementsAre(~0U, 3));
  EXPECT_THAT(compute(inst(Fbh, dst(10), src(2, D)), {0, ~0U, -2U, 1}),
              ElementsAre(~0U, ~0U, 31, 31));
}

TEST_P(Arithmetic, DivisionTruncates) {
  Instruction divide = on(Math, D);
  divide.math = hw::MathFunction::IntDivBoth;
  EXPECT_THAT(compute(divide, {-7U, 7, kIntMin}, {2, -2U, ~0U}), ElementsAre(-3U, -3U, kIntMin));
  EXPECT_THAT(get(11, 3), ElementsAre(~0U, 1, 0));
}

TEST_P(Arithmetic, FloatsConvertToIntegersByTruncatingAndClamping) {
  const Dwords floats{bits_of(-1.9F), bits_of(3e9F), bits_of(-3e9F), bits_of(5e9F), kNan};
  EXPECT_THAT(compute(conversion(D, F), floats),
              ElementsAre(~0U, 0x7fffffff, kIntMin, 0x7fffffff, 0));
  EXPECT_THAT(compute(conversion(UD, F), floats), ElementsAre(0, 3'000'000'000, 0, ~0U, 0));
}

TEST_P(Arithmetic, RoundingFollowsTheControlRegister) {
  const Dwords ones{bits_of(1), bits_of(-1)};
  const Dwords tiny{bits_of(0x1p-30F), bits_of(-0x1p-30F)};
  EXPECT_EQ(compute(on(Add, F), ones, tiny), ones);
  run(once(
      inst(Mov, hw::arf(hw::Arf::Control, 0, 0, UD, hw::stride(1)), ud(rounding(Rounding::Up)))));
  EXPECT_THAT(compute(on(Add, F), ones, tiny), ElementsAre(ones[0] + 1, ones[1]));
  EXPECT_THAT(compute(conversion(F, UD), {0x1000001}), ElementsAre(bits_of(0x1000002)));
  thread.set_dword(file::kControl, rounding(Rounding::TowardZero));
  EXPECT_THAT(compute(conversion(HF, F), {bits_of(1e6F)})[0] & 0xffff, 0x7bff);
}

TEST_P(Arithmetic, DenormalsSurviveOnlyMovesUnlessKept) {
  EXPECT_THAT(compute(on(Mul, F), {0x80000001}, {bits_of(2)}), ElementsAre(kIntMin));
  EXPECT_THAT(compute(on(Add, HF), {0x00010001}, {0x00010001}), ElementsAre(0));
  EXPECT_THAT(compute(on(Add, DF), {1, 0}, {1, 0}), ElementsAre(0, 0));
  EXPECT_THAT(compute(on(Mov, F), {1}), ElementsAre(1));
  EXPECT_THAT(compute(conversion(F, HF), {1}), ElementsAre(bits_of(0x1p-24F)));
  thread.set_dword(file::kControl, cr0::kKeepHalfDenormals | cr0::kKeepDoubleDenormals);
  EXPECT_THAT(compute(on(Add, HF), {0x00010001}, {0x00010001}), ElementsAre(0x00020002));
  EXPECT_THAT(compute(on(Add, DF), {1, 0}, {1, 0}), ElementsAre(2, 0));
  EXPECT_THAT(compute(on(Mul, F), {1}, {bits_of(2)}), ElementsAre(0));
  thread.set_dword(file::kControl, cr0::kKeepFloatDenormals);
  EXPECT_THAT(compute(on(Mul, F), {1}, {bits_of(2)}), ElementsAre(2));
}

TEST_P(Arithmetic, MadRoundsOnce) {
  const float x = 1 + 0x1p-20F;
  EXPECT_THAT(compute(on(Mad, F), {bits_of(-x * x)}, {bits_of(x)}, {bits_of(x)}),
              ElementsAre(bits_of(0x1p-40F)));
  // 1.5 * 683 is 1024.5, a tie that the least half breaks, though a float would lose it.
  thread.set_dword(file::kControl, cr0::kKeepHalfDenormals);
  EXPECT_EQ(compute(on(Mad, HF), {1}, {0x3e00}, {0x6156})[0] & 0xffff, 0x6401);
}

TEST_P(Arithmetic, MinimumPrefersANumberToANan) {
  EXPECT_THAT(compute(with(on(Sel, F), Condition::Less), {kNan, bits_of(2)}, {bits_of(3), kNan}),
              ElementsAre(bits_of(3), bits_of(2)));
}

TEST_P(Arithmetic, ComparisonWritesOnlyTheFlagsOfItsEnabledChannels) {
  Instruction compare = with(on(Cmp, F), Condition::NotEqual);
  compare.channel_offset = 8;
  compare.flag = 1;
  thread.active = 0x0700;
  thread.set_dword(file::kFlags, 0x82000001);
  EXPECT_THAT(compute(compare, {kNan, 0, bits_of(1), bits_of(1)}, {kNan, kIntMin, 0, 0}),
              ElementsAre(~0U, 0, ~0U, 0));
  EXPECT_EQ(thread.dword(file::kFlags), 0x85000001);
}

TEST_P(Arithmetic, AnyAndAllSeeDisabledChannels) {
  thread.active = 1;
  thread.set_dword(file::kFlags, 0x80);
  EXPECT_THAT(compute(predicated(on(Mov, UD), hw::Predicate::All8H), {7}), ElementsAre(0));
  EXPECT_THAT(compute(predicated(on(Mov, UD), hw::Predicate::Any4H), {7}), ElementsAre(0));
  EXPECT_THAT(compute(predicated(on(Mov, UD), hw::Predicate::Any8H), {7, 7}), ElementsAre(7, 0));
}

TEST_P(Arithmetic, Align16SwizzlesAndMasks) {
  Instruction move = on(Mov, UD);
  move.align16 = true;
  move.src[0].region = hw::kAlign16Packed;
  move.src[0].swizzle = 0b00'01'10'11;
  move.dst.write_mask = 0b1101;
  EXPECT_THAT(compute(move, {1, 2, 3, 4, 5, 6, 7, 8}), ElementsAre(4, 0, 2, 1, 8, 0, 6, 5));
}

TEST_P(Arithmetic, EachLaneCanHaveItsOwnAddress) {
  Instruction move = on(Mov, UD);
  move.src[0] = hw::grf(0, 0, UD, {hw::Region::kAddressPerRow, 1, 0});
  move.src[0].indirect = true;
  move.src[0].address_offset = 64;
  store(thread.at(file::kAddress), std::array<uint16_t, 3>{8, 0, 4});
  EXPECT_THAT(compute(move, {10, 20, 30}), ElementsAre(30, 10, 20));
}

TEST_P(Arithmetic, IvyBridgeCountsDoublesInPairs) {
  traits = hw::kIvyBridge;
  Instruction add =
      inst(Add, dst(10, DF), hw::grf(2, 0, DF, {8, 8, 1}), hw::grf(4, 0, DF, {0, 2, 1}));
  EXPECT_THAT(compute(add, {0, 0x3ff00000, 0, 0x40080000}, {0, 0x3ff00000}),
              ElementsAre(0, 0x40000000, 0, 0x40100000));
  EXPECT_THAT(get(11, 2), ElementsAre(0, 0));
  EXPECT_THAT(compute(inst(Mov, dst(10, DF), src(2, D)), {1, 2, 3, 4}),
              ElementsAre(0, 0x3ff00000, 0, 0x40080000));
}

TEST_P(Arithmetic, ChannelEnablesIncludeUndispatchedChannels) {
  thread.dispatched = 0xff;
  thread.active = 0x05;
  const Operand enables = hw::arf(hw::Arf::ChannelEnable, 0, 0, UD, hw::kScalar);
  EXPECT_THAT(compute(once(inst(Mov, dst(10), enables)), {0}), ElementsAre(0xffffff05));
}

TEST_P(Arithmetic, AVectorImmediateStepsWithItsDestination) {
  Instruction move = inst(Mov, dst(10), hw::immediate(UV, 0x76543210));
  move.exec_size = 4;
  EXPECT_THAT(compute(move, {0, 0, 0, 0}), ElementsAre(0, 2, 4, 6));
  move = inst(Add, dst(10, D), src(2, D), hw::immediate(V, 0x0f01));
  move.exec_size = 2;
  move.src[0].region = {2, 2, 1};
  EXPECT_THAT(compute(move, {10, 20}), ElementsAre(11, 19));
}

TEST_P(Arithmetic, SmovMovesTheLanesThatItsImmediateAndTheMaskEnable) {
  compute(inst(Mov, dst(10), ud(9)), {0});
  thread.active = 0xfb;
  EXPECT_THAT(compute(inst(Smov, dst(10, F), src(2, F), hw::immediate(UW, 0x0d)), {1, 2, 3, 4}),
              ElementsAre(1, 9, 9, 4));
  EXPECT_THROW(resolve(predicated(inst(Smov, dst(10), src(2), ud(1))), hw::kSkylake), Fault);
}

TEST_P(Arithmetic, FromGen8BothHalvesReadBeforeEitherWrites) {
  Instruction shift = inst(Mov, dst(3), src(2));
  shift.exec_size = 16;
  set(2, {1, 2});
  set(3, {3, 4});
  run(shift);
  EXPECT_THAT(get(3, 2), ElementsAre(1, 2));
  EXPECT_THAT(get(4, 2), ElementsAre(3, 4));
}

TEST(Resolve, RefusesAHalfThatOverwritesASourceOfTheOther) {
  Instruction add = inst(Add, dst(10), src(2), scalar(11));
  add.exec_size = 16;
  EXPECT_NO_THROW(resolve(add, hw::kHaswell));
  add.src[1] = scalar(10, 3);
  EXPECT_THAT([&] { resolve(add, hw::kHaswell); }, ThrowsMessage<Fault>(HasSubstr("first half")));
}

TEST(Half, EveryValueSurvivesTheRoundTripAndMidpointsGoToEven) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    ASSERT_EQ(to_half(-from_half(bits), Rounding::Up), bits | 0x8000);
    const double midpoint = (from_half(bits) + (bits == 0x7bff ? 65536 : from_half(bits + 1))) / 2;
    ASSERT_EQ(to_half(midpoint, Rounding::NearestEven), bits + (bits & 1));
    ASSERT_EQ(to_half(midpoint, Rounding::Up), bits + 1);
    ASSERT_EQ(to_half(midpoint, Rounding::Down), bits);
  }
}

struct Bound {
  hw::MathFunction function;
  double (*exact)(double);
  double ulps;
  double absolute;
  double relative;
};

void expect_errors_up_to(MathError error, const std::vector<Bound>& bounds) {
  for (const Bound& bound : bounds) {
    double worst = 0;
    for (int i = 1; i < 20'000; ++i) {
      const float x = 2 + i / 997.0F;
      const double exact = bound.exact(x);
      const double allowed =
          bound.absolute + bound.relative * exact + std::ldexp(bound.ulps, std::ilogb(exact) - 23);
      worst =
          std::max(worst, std::fabs(approximate(bound.function, x, 0, error) - exact) / allowed);
      ASSERT_EQ(approximate(bound.function, x, 0, MathError::None), static_cast<float>(exact));
    }
    EXPECT_THAT(worst, testing::AllOf(testing::Gt(0.8), testing::Le(1)))
        << static_cast<int>(bound.function);
  }
}

TEST(MathUnit, ErrsUpToItsBoundAndNoFurther) {
  using enum hw::MathFunction;
  const auto reciprocal_root = [](double x) { return 1 / std::sqrt(x); };
  expect_errors_up_to(MathError::Conformant, {{Inv, [](double x) { return 1 / x; }, 1},
                                              {Sqrt, std::sqrt, 1},
                                              {Rsq, reciprocal_root, 2},
                                              {Exp, std::exp2, 3},
                                              {Log, std::log2, 3},
                                              {Sin, std::sin, 0, 0x1p-11},
                                              {Cos, std::cos, 0, 0x1p-11}});
  expect_errors_up_to(MathError::Documented, {{Rsq, reciprocal_root, 3},
                                              {Log, std::log2, 0, 0, 0x1p-21},
                                              {Sin, std::sin, 0, 0.0008},
                                              {Cos, std::cos, 0, 0.0008}});
}

TEST(MathUnit, KeepsExactResultsExact) {
  using enum hw::MathFunction;
  EXPECT_EQ(approximate(Inv, -0.0F, 0, MathError::Documented), -INFINITY);
  EXPECT_EQ(approximate(Sqrt, 9, 0, MathError::Documented), 3);
  EXPECT_EQ(approximate(Exp, 5, 0, MathError::Documented), 32);
  EXPECT_EQ(approximate(Log, 1, 0, MathError::Documented), 0);
  EXPECT_EQ(approximate(Cos, 0, 0, MathError::Documented), 1);
  EXPECT_TRUE(std::isnan(approximate(Pow, 0, 0, MathError::Documented)));
}

}  // namespace
}  // namespace genvk::sim::eu
