#include "layers/settings/settings.h"

#include <gmock/gmock.h>

namespace genvk::layers {
namespace {

TEST(IndexRange, TakesOneManyOrTheRest) {
  EXPECT_EQ(parse_index_range("5").last, 5);
  EXPECT_EQ(parse_index_range("5-9").last, 9);
  EXPECT_EQ(parse_index_range("5-").last, UINT64_MAX);
  for (const char* bad : {"", "-5", "9-5", "5-x", "5,6"})
    EXPECT_THROW(parse_index_range(bad), InputError) << bad;
}

}  // namespace
}  // namespace genvk::layers
