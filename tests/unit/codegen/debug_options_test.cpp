#include <gmock/gmock.h>

#include <algorithm>

#include "codegen/compile.h"

namespace genvk::codegen {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(DebugOptions, TakeEachKnownWordAndNameEachUnknownOne) {
  DebugWords words("simd16, spill,,asm,fast,no-such,no-schedule\r\n");
  const DebugOptions options = read_debug_options(words);
  EXPECT_EQ(options.simd_width, 16U);
  EXPECT_TRUE(options.force_spills && options.print.assembly);
  EXPECT_FALSE(options.check || options.print.ir);
  EXPECT_THAT(options.skipped_passes, ElementsAre("schedule"));
  EXPECT_THAT(words.messages(), AllOf(HasSubstr("'fast'"), HasSubstr("'no-such'")));
  EXPECT_EQ(std::ranges::count(words.messages(), '\n'), 2);
}

TEST(DebugOptions, AWordThatCannotBeObeyedSaysSo) {
  DebugWords words("no-legalize,simd8,simd32");
  const DebugOptions options = read_debug_options(words);
  EXPECT_THAT(options.skipped_passes, IsEmpty());
  EXPECT_EQ(options.simd_width, 8U);
  EXPECT_THAT(words.messages(), AllOf(HasSubstr("ignores 'no-legalize': the code would be wrong"),
                                      HasSubstr("ignores 'simd32': simd8 is given too")));
}

TEST(DebugOptions, TheHelpListsOnlyThePassesThatCanBeSkipped) {
  DebugWords words("help");
  read_debug_options(words);
  EXPECT_THAT(words.messages(), AllOf(HasSubstr("schedule"), Not(HasSubstr("legalize"))));
}

}  // namespace
}  // namespace genvk::codegen
