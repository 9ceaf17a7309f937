#include "codegen/schedule/schedule.h"

#include <string>

#include "tests/unit/codegen/fixture.h"

namespace genvk::codegen {
namespace {

TEST(Schedule, ALoadOfAnInputOvertakesAStoreButNotABarrierAndIsNotOvertaken) {
  const std::string load = "send(8) %4[32]:ud, %1[32]:ud reads=8\n";
  const std::string sum = "add(8) %3:d, %2:d, 1:d\n";
  const std::string store = "send(8) _:ud, %3[32]:ud reads=1 writes=1\n";
  const std::string use = "keep(8) _:ud, %3:ud, %4:ud\n";
  expect_rewrite(schedule, sum + store + load + use, load + sum + store + use);
  expect_unchanged(schedule, sum + "send(8) _:ud, %3[32]:ud writes=15\n" + load + use);
  expect_unchanged(schedule, sum + "send(8) %4[32]:ud, %3[32]:ud reads=8\n" +
                                 "send(8) _:ud, %1[32]:ud reads=1 writes=1\n" + use);
}

TEST(Schedule, ALoadOvertakesArithmeticButNotAStoreToItsMemory) {
  const std::string load = "send(8) %4[32]:ud, %1[32]:ud reads=1\n";
  const std::string sum = "add(8) %3:d, %2:d, 1:d\n";
  const std::string use = "keep(8) _:ud, %3:ud, %4:ud\n";
  expect_rewrite(schedule, sum + load + use, load + sum + use);
  const std::string store = "send(8) _:ud, %3[32]:ud reads=1 writes=1\n";
  expect_unchanged(schedule, sum + store + load + use);
}

}  // namespace
}  // namespace genvk::codegen
