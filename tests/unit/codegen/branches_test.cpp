#include "tests/unit/codegen/fixture.h"

namespace genvk::codegen {
namespace {

const std::string kPhi = "value %2 size=32 align=32 phi masked\n";

std::string branch(const std::string& first, const std::string& second = "") {
  return kPhi + "if(8) flag=9 if divergent\n" + first + "\nelse(8) divergent\n" + second +
         "\nendif(8) divergent";
}

TEST(PredicateBranches, SendsAndPhisObeyTheFlagAndTemporariesDoNot) {
  expect_rewrite(predicate_branches,
                 branch(R"(
    shl(8) %3:ud, %1:ud, 2:ud
    send(8) %2[32]:ud, %3[32]:ud reads=1)",
                        "mov(8) %2:ud, 0:ud"),
                 kPhi + R"(
    shl(8) %3:ud, %1:ud, 2:ud
    send(8) %2[32]:ud, %3[32]:ud reads=1 flag=9 if
    mov(8) %2:ud, 0:ud flag=9 unless)");
}

TEST(PredicateBranches, WhatCannotObeyAFlagKeepsItsBranch) {
  for (const char* body : {"sel(8) %2:ud, %1:ud, 7:ud lt", "mov(1) %2<0>:ud, 0:ud nomask",
                           "send(1) %3[32]:ud, %1[32]:ud nomask reads=1", "break(8)"}) {
    expect_unchanged(predicate_branches, "loop(8)\n" + branch(body) + "\nendloop(8)");
  }
}

TEST(PredicateBranches, LongArithmeticIsStillSkipped) {
  std::string body;
  for (int i = 0; i < 20; ++i) body += "add(8) %2:d, %2:d, 1:d\n";
  expect_unchanged(predicate_branches, branch(body));
}

}  // namespace
}  // namespace genvk::codegen
