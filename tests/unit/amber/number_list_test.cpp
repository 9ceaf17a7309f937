#include "amber/data/number_list.h"

#include <gmock/gmock.h>

#include <utility>

namespace genvk::amber {
namespace {

/// The cells between bars, or the error.
std::string read(std::string_view text, bool may_have_fractions = true) {
  std::string cells;
  try {
    read_number_table("n.csv", text, may_have_fractions,
                      [&](const std::string& cell, const Location&) {
                        cells += (cells.empty() ? "" : "|") + cell;
                      });
  } catch (const InputError& error) {
    return error.what();
  }
  return cells;
}

TEST(NumberTable, ReadsWhatPeopleAndSpreadsheetsWrite) {
  for (const char* text : {
           "1.5 -2\n3 4.25",
           "1.5\n\n-2\n  3\t\n4.25 # the last\n",
           "1.5,-2\n3,4.25\n,\n",
           "1.5, -2, 3,\n4.25\n",
           "1.5\t-2\n3\t4.25\n",
           "\"1.5\",\"-2\"\n\"3\",\"4.25\"\n",
           ",1.5,-2,,\n,3,4.25,,\n",
           "sep=;\nx;y\n1,5;-2\n3;4,25\n",
           "1,5\t-2\n3\t4,25\n",
           "\"1,5\",-2\n3,\"4,25\"\n",
           "Samples of May 2024\n\nleft,right\n1.5,\u22122\n3\u00a0,4.25\n",
       }) {
    EXPECT_EQ(read(text), "1.5|-2|3|4.25") << text;
  }
  EXPECT_EQ(read("1,2,3,4"), "1|2|3|4");
  EXPECT_EQ(read("1,2\n3,4", false), "1|2|3|4");
  EXPECT_EQ(read("a,b\n1,2\n3,4"), "1|2|3|4");
}

TEST(NumberTable, RefusesWhatHasTwoMeaningsOrIsMissing) {
  const std::pair<const char*, const char*> cases[] = {
      {"1,5\n2,5\n", "n.csv:1: in '1,5', a comma may separate numbers or mark decimals"},
      {"1,5 2,5", "or be part of one"},
      {"12.5\n1,234.5\n", "n.csv:2: in '1,234.5', a comma may separate numbers or group"},
      {"1.234,5\n", "or mark decimals"},
      {"\"1,234\",5,6\n", "may mark decimals or group thousands"},
      {"1,5;2\n1.234;3\n", "may mark decimals or group thousands"},
      {"1,2,3\n4,,6\n", "n.csv:2: column 2 has no value"},
      {"1,2,\n4,5,6\n", "n.csv:1: column 3 has no value"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(read(text), testing::HasSubstr(error));
}

TEST(NumberTable, ReplacesLookalikesAlongOneLongLine) {
  std::string text;
  std::string cells = "0";
  for (int i = 0; i < 20'000; ++i) {
    text += " \u00a0\u22121";
    cells += "|-1";
  }
  EXPECT_TRUE(read("0" + text) == cells);
  EXPECT_EQ(read("1\u00a0234 5"), "1\u00a0234|5");
}

TEST(NumberTable, DropsNothingThatStandsForAValue) {
  EXPECT_EQ(read("N/A\n1\n#DIV/0!\n#N/A\ntotal\n"), "N/A|1|#DIV/0!|#N/A|total");
  EXPECT_EQ(read("1.5x\n2\n"), "1.5x|2");
  EXPECT_EQ(read("1 234;5\n"), "1 234|5");
}

}  // namespace
}  // namespace genvk::amber
