#include "gen_ir/lowering/driver_buffers.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

/// The reads of the table that two accesses need, when the second lies `distance` past the first.
uint32_t table_reads(const std::string& distance) {
  Shader shader = shader_from(R"(
    %base = pack.b64 %a, %b
    %index = zero_extend.b64 %c
    %distance = )" + distance +
                              R"(
    %second = iadd.b64 %base, %distance
    store_global %base, %c
    store_global %second, %d)");
  lower_indexed_addresses(shader, true);
  verify(shader);
  simplify(shader, {});
  remove_dead_code(shader, {});
  EXPECT_EQ(count(shader, Op::StoreBuffer), 2);
  return count(shader, Op::LoadBuffer);
}

TEST(IndexedAddresses, ShareAnEntryOnlyIfTheirDistanceCannotLeaveItsRange) {
  EXPECT_EQ(table_reads("shl.b64 %index, 4"), 1);
  EXPECT_EQ(table_reads("shl.b64 %index, 12"), 2);
  EXPECT_EQ(table_reads("imul.b64 %index, %index"), 2);
}

}  // namespace
}  // namespace genvk::ir
