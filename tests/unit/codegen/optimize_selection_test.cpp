#include "tests/unit/codegen/fixture.h"

namespace genvk::codegen {
namespace {

const auto kOnIvyBridge = on(hw::kIvyBridge, optimize_selection);
const auto kOnHaswell = on(hw::kHaswell, optimize_selection);
const auto kOnBroadwell = on(hw::kBroadwell, optimize_selection);
const auto kOnCherryview = on(hw::kCherryview, optimize_selection);
const auto kOnSkylake = on(hw::kSkylake, optimize_selection);
const auto kOnBroxton = on(hw::kBroxton, optimize_selection);

TEST(SelectionOptimization, NegationFoldsIntoLogicOnlyWhereModifiersAreNumeric) {
  for (const std::string op : {"and", "or", "xor"}) {
    for (const std::string modified : {"-%1:d", "|%1:d", "-|%1:d"}) {
      const std::string before =
          "mov(8) %3:d, " + modified + "\n" + op + "(8) %4:ud, %3:ud, %2:ud\nkeep(8) _:ud, %4:ud";
      const std::string after = op + "(8) %4:ud, " + modified + ", %2:ud\nkeep(8) _:ud, %4:ud";
      expect_rewrite(kOnIvyBridge, before, after);
      expect_rewrite(kOnHaswell, before, after);
      expect_unchanged(kOnBroadwell, before);  // It would invert the source.
      expect_unchanged(kOnSkylake, before);
    }
  }
}

TEST(SelectionOptimization, NegationFoldsIntoNotOnlyWhereModifiersAreNumeric) {
  constexpr std::string_view before = R"(
    mov(8) %2:d, -%1:d
    not(8) %3:ud, %2:ud
    keep(8) _:ud, %3:ud)";
  expect_rewrite(kOnHaswell, before, R"(
    not(8) %3:ud, -%1:d
    keep(8) _:ud, %3:ud)");
  expect_unchanged(kOnBroadwell, before);
}

TEST(SelectionOptimization, NotFoldsIntoLogicOnlyWhereModifiersAreLogical) {
  constexpr std::string_view before = R"(
    not(8) %3:ud, %1:ud
    and(8) %4:ud, %2:ud, %3:ud
    keep(8) _:ud, %4:ud)";
  expect_rewrite(kOnBroadwell, before, R"(
    and(8) %4:ud, %2:ud, -%1:ud
    keep(8) _:ud, %4:ud)");
  expect_unchanged(kOnHaswell, before);  // It would negate the source.
}

TEST(SelectionOptimization, AnExtensionFoldsIntoComparisonsAndRightShiftsIfItKeepsTheNumber) {
  const auto text = [](const std::string& from, const std::string& op, const std::string& source) {
    const std::string extension = "mov(8) %2:d, %1+1<4>:" + from + "\n";
    return (source.starts_with("%2") ? extension : "") + op + "(8) %3:d, " + source +
           ", 3:d\nkeep(8) _:ud, %3:ud";
  };
  for (const std::string op : {"shr", "asr", "cmp"}) {
    expect_rewrite(kOnHaswell, text("ub", op, "%2:ud"), text("ub", op, "%1+1<4>:ub"));
    expect_unchanged(kOnHaswell, text("b", op, "%2:ud"));
  }
  expect_rewrite(kOnHaswell, text("b", "asr", "%2:d"), text("b", "asr", "%1+1<4>:b"));
}

TEST(SelectionOptimization, ADwordIsAddedToAQwordInPlaceAndAsTheSecondSource) {
  constexpr std::string_view before = R"(
    mov(8) %3:q, %1:d
    add(8) %4:q, %3:q, %2:q
    keep(8) _:ud, %4:q)";
  expect_rewrite(kOnSkylake, before, R"(
    add(8) %4:q, %2:q, %1:d
    keep(8) _:ud, %4:q)");
  expect_unchanged(kOnBroxton, before);
}

TEST(SelectionOptimization, NotNeverFoldsIntoArithmetic) {
  expect_unchanged(kOnSkylake, R"(
    not(8) %3:ud, %1:ud
    add(8) %4:d, %2:d, %3:d
    keep(8) _:ud, %4:ud)");
}

TEST(SelectionOptimization, IntegerNegationFoldsIntoSumsButNotComparisons) {
  expect_rewrite(kOnSkylake, R"(
    mov(8) %3:d, -%1:d
    add(8) %4:d, %2:d, -%3:d
    sel(8) %5:d, %3:d, %2:d lt
    keep(8) _:ud, %4:ud, %5:ud)",
                 R"(
    mov(8) %3:d, -%1:d
    add(8) %4:d, %2:d, %1:d
    sel(8) %5:d, %3:d, %2:d lt
    keep(8) _:ud, %4:ud, %5:ud)");
}

TEST(SelectionOptimization, FloatModifiersComposeButNeverReachIntegerReaders) {
  expect_rewrite(kOnSkylake, R"(
    mov(8) %2:f, -%1:f
    mov(8) %3:f, |%2:f
    mad(8) %4:f, %2:f, -%3:f, -%2:f
    add(8) %5:d, %2:d, 1:d
    keep(8) _:ud, %4:ud, %5:ud)",
                 R"(
    mov(8) %2:f, -%1:f
    mad(8) %4:f, -%1:f, -|%1:f, %1:f
    add(8) %5:d, %2:d, 1:d
    keep(8) _:ud, %4:ud, %5:ud)");
}

TEST(SelectionOptimization, A64BitMoveKeepsItsQwordAlignedSourceOnAtoms) {
  constexpr std::string_view before = R"(
    mov(8) %2<8>:d, %1:d
    mov(8) %3:q, %2<8>:d
    keep(8) _:ud, %3+4<8>:ud)";
  constexpr std::string_view after = R"(
    mov(8) %3:q, %1:d
    keep(8) _:ud, %3+4<8>:ud)";
  expect_rewrite(kOnBroadwell, before, after);
  expect_rewrite(kOnSkylake, before, after);
  expect_unchanged(kOnCherryview, before);
  expect_unchanged(kOnBroxton, before);
}

TEST(SelectionOptimization, A64BitMoveKeepsItsSourceAtTheSameOffsetOnAtoms) {
  constexpr std::string_view before = R"(
    mov(8) %2<8>:f, %1+4<8>:f
    mov(8) %3:df, %2<8>:f
    keep(8) _:ud, %3:df)";
  expect_rewrite(kOnSkylake, before, R"(
    mov(8) %3:df, %1+4<8>:f
    keep(8) _:ud, %3:df)");
  expect_unchanged(kOnBroxton, before);
}

TEST(SelectionOptimization, ImmediatesGoLastAndNeverIntoThreeSourceInstructions) {
  expect_rewrite(kOnSkylake, R"(
    mov(1) %2<0>:ud, 0x40000000:ud nomask
    cmp(8) %3:f, %2<0>:f, %1:f lt flag=9
    mad(8) %4:f, %1:f, %1:f, %2<0>:f
    keep(8) _:ud, %3:ud, %4:ud)",
                 R"(
    mov(1) %2<0>:ud, 0x40000000:ud nomask
    cmp(8) %3:f, %1:f, 0x40000000:f gt flag=9
    mad(8) %4:f, %1:f, %1:f, %2<0>:f
    keep(8) _:ud, %3:ud, %4:ud)");
}

TEST(SelectionOptimization, ByteExtractionBecomesARegionOfTheConversion) {
  expect_rewrite(kOnSkylake, R"(
    mov(8) %2<4>:uw, %1+2<4>:ub
    mov(8) %3:ud, %2<4>:ub
    mov(8) %4:f, %3:ud
    keep(8) _:ud, %4:ud)",
                 R"(
    mov(8) %4:f, %1+2<4>:ub
    keep(8) _:ud, %4:ud)");
}

TEST(SelectionOptimization, ASignExtendedValueThatIsReadAsUnsignedStaysWide) {
  expect_unchanged(kOnSkylake, R"(
    mov(8) %2:d, %1<4>:w
    mov(8) %3:f, %2:ud
    keep(8) _:ud, %3:ud)");
}

TEST(SelectionOptimization, AnUnmaskedSourceIsNotReadAfterItsLoop) {
  expect_unchanged(kOnSkylake, R"(
    loop(8) divergent
      add(8) %2:d, %1:d, 1:d nomask
      mov(8) %3:d, %2:d
      break(8) flag=9 if divergent
    endloop(8) divergent
    keep(8) _:ud, %3:ud)");
}

TEST(SelectionOptimization, SaturationFoldsOnlyIntoAProducerWithNoOtherReader) {
  const std::string before = R"(
    mul(8) %2:f, %1:f, %1:f
    mov(8) %3:f, %2:f sat
    keep(8) _:ud, %3:ud)";
  expect_rewrite(kOnSkylake, before, R"(
    mul(8) %3:f, %1:f, %1:f sat
    keep(8) _:ud, %3:ud)");
  expect_unchanged(kOnSkylake, before + ", %2:ud");
}

TEST(SelectionOptimization, ATestForZeroFoldsIntoLogicButNotIntoASum) {
  const std::string test = R"(
    cmp(8) _:d, %3:d, 0:d ne flag=9
    if(8) flag=9 if
    else(8)
    endif(8))";
  expect_rewrite(kOnSkylake, "and(8) %3:ud, %1:ud, %2:ud" + test, R"(
    and(8) _:ud, %1:ud, %2:ud ne flag=9
    if(8) flag=9 if
    else(8)
    endif(8))");
  expect_unchanged(kOnSkylake, "add(8) %3:d, %1:d, %2:d" + test);
}

TEST(SelectionOptimization, AFoldedConditionSeesNo33rdBit) {
  const std::string test = "\ncmp(8) _:d, %3:d, 0:d ne flag=9";
  const std::string branch = "\nif(8) flag=9 if\nelse(8)\nendif(8)";
  expect_rewrite(kOnSkylake, "xor(8) %3:ud, -%1:ud, %2:ud" + test + branch,
                 "xor(8) _:d, -%1:d, %2:d ne flag=9" + branch);
  expect_rewrite(kOnHaswell, "not(8) %3:ud, %1:ud" + test + branch,
                 "not(8) _:d, %1:d ne flag=9" + branch);
  expect_unchanged(kOnHaswell, "xor(8) %3:ud, -%1:d, %2:ud" + test + branch);
}

TEST(Legalize, AtomsAlignTheNarrowSideOfA64BitMove) {
  constexpr std::string_view widen = "mov(8) %2:q, %1:d";
  expect_unchanged(on(hw::kSkylake, legalize), widen);
  expect_rewrite(on(hw::kCherryview, legalize), widen, R"(
    value %3 size=64 align=32 pieces masked
    mov(8) %3<8>:ud, %1:ud
    mov(8) %2:q, %3<8>:d)");
}

TEST(Legalize, ANarrowResultIsWrittenAtTheStrideOfTheOperation) {
  expect_rewrite(on(hw::kSkylake, legalize), "mov(8) %2:f, %1:df", R"(
    mov(8) %3<8>:f, %1:df
    mov(8) %2:ud, %3<8>:ud)");
}

TEST(Legalize, ADwordProductIsBuiltFromWordsWhereTheMultiplierIsNarrow) {
  constexpr std::string_view before = "mul(8) %3:d, %1:d, %2:d";
  expect_unchanged(on(hw::kSkylake, legalize), before);
  expect_rewrite(on(hw::kHaswell, legalize), before, R"(
    mul(8) %4:d, %1:d, %2+2<4>:uw
    value %3 size=32 align=32 pieces masked
    mul(8) %3:d, %1:d, %2<4>:uw
    add(8) %3+2<4>:uw, %3+2<4>:uw, %4<4>:uw)");
  expect_rewrite(on(hw::kHaswell, legalize), "mul(8) %2:d, %1:d, 0x12345678:d", R"(
    mul(8) %3:d, %1:d, 0x5678:uw
    mov(1) %5<0>:ud, 0x12340000:ud nomask
    mul(8) %4:d, %5<0>:d, %1<4>:uw
    add(8) %2:d, %3:d, %4:d)");
}

TEST(Legalize, AByteFactorIsExtendedToAWordOnGen7) {
  constexpr std::string_view before = "mul(8) %3:d, %1:d, %2+1<4>:b";
  expect_unchanged(on(hw::kSkylake, legalize), before);
  expect_rewrite(on(hw::kHaswell, legalize), before, R"(
    mov(8) %4<2>:w, %2+1<4>:b
    mul(8) %3:d, %1:d, %4<2>:w)");
}

TEST(Legalize, ConstantsOfALoopAreLoadedOnceBeforeIt) {
  expect_rewrite(on(hw::kSkylake, legalize), R"(
    loop(8)
      mad(8) %2:f, %1:f, %1:f, 0x40000000:f
      mad(8) %3:f, 0x40000000:f, %2:f, %2:f
    endloop(8))",
                 R"(
    mov(1) %4<0>:ud, 0x40000000:ud nomask
    loop(8)
      mad(8) %2:f, %1:f, %1:f, %4<0>:f
      mad(8) %3:f, %4<0>:f, %2:f, %2:f
    endloop(8))");
}

TEST(MachineText, NamesTheLineThatItCannotRead) {
  EXPECT_THROW(parse_program("frobnicate(8) %1:d"), std::invalid_argument);
  EXPECT_THROW(parse_program("mov(8) %1:d, %2:nonsense"), std::invalid_argument);
}

}  // namespace
}  // namespace genvk::codegen
