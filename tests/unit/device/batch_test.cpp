// The contents of batches, with no GPU.
#include "device/batch/batch.h"

#include <gmock/gmock.h>

#include "hardware/traits.h"

namespace genvk::device {
namespace {

using testing::ElementsAre;

// From the manuals' command reference.
constexpr uint32_t kLoadRegisterImm = 0x11000001;
constexpr uint32_t kBatchBufferEnd = 0x05000000;
constexpr uint32_t kNoop = 0;

Batch empty_batch() { return Batch(hw::kSkylake.gen); }

TEST(Batch, EndsOnAQword) {
  Batch odd = empty_batch();
  odd.load_register(0x2400, 7);
  odd.end();
  EXPECT_THAT(odd.dwords(), ElementsAre(kLoadRegisterImm, 0x2400, 7, kBatchBufferEnd));

  Batch even = empty_batch();
  even.end();
  EXPECT_THAT(even.dwords(), ElementsAre(kBatchBufferEnd, kNoop));
}

TEST(Batch, AppendsOnlyTheGivenDwordsOfAnother) {
  Batch source = empty_batch();
  for (const uint32_t value : {1, 2, 3}) source.load_register(0x2400, value);
  Batch batch = empty_batch();
  batch.load_register(0x2404, 9);
  batch.append(source, 3, 6);
  EXPECT_THAT(batch.dwords(),
              ElementsAre(kLoadRegisterImm, 0x2404, 9, kLoadRegisterImm, 0x2400, 2));
}

TEST(Batch, KeepsItsCommandsAsItGrows) {
  constexpr uint32_t kCommands = 1000;
  Batch batch = empty_batch();
  for (uint32_t i = 0; i < kCommands; ++i) batch.load_register(0x2400, i);
  ASSERT_EQ(batch.dwords().size(), 3 * kCommands);
  for (uint32_t i = 0; i < kCommands; ++i) ASSERT_EQ(batch.dwords()[3 * i + 2], i);
  batch.clear();
  EXPECT_TRUE(batch.dwords().empty());
}

}  // namespace
}  // namespace genvk::device
