// What whole shaders, written in Gen IR, compile to.
#include <gtest/gtest.h>

#include "codegen/compile.h"
#include "gen_ir/passes.h"
#include "hardware/gpu.h"

namespace genvk::codegen {
namespace {

abi::Kernel compiled(const std::string& text, uint32_t invocations = 64,
                     std::string_view gpu = "skl") {
  ir::Shader shader = ir::parse(text);
  shader.interface.local_size[0] = invocations;
  shader.interface.shared_bytes = 1024;
  shader.interface.binding_table.resize(2);
  return compile(std::move(shader), *hw::find_gpu(gpu),
                 {.keep_text = true, .debug = {.simd_width = 16, .check = true}});
}

size_t count(const abi::Kernel& kernel, std::string_view words) {
  size_t found = 0;
  for (size_t at = 0; (at = kernel.assembly.find(words, at)) != std::string::npos; ++at) ++found;
  return found;
}

const std::string kLane = "%lane = lane_id.b32\n%at = shl.b32 %lane, 2\n";

size_t fences(const std::string& before, int kinds, const std::string& after,
              uint32_t invocations = 64) {
  return count(
      compiled(kLane + before + "\nmemory_barrier [" + std::to_string(kinds) + "]\n" + after,
               invocations),
      "fence");
}

TEST(Fences, SharedMemoryNeedsNoneBeforeABarrierOrInOneThread) {
  const std::string store = "store_shared %at, %lane";
  EXPECT_EQ(fences(store, ir::kSharedMemory, "control_barrier"), 0);
  const std::string signal = "%old = atomic_buffer.b32 0, 0, 1 [add]";
  EXPECT_EQ(fences(store, ir::kSharedMemory, signal), 1);
  EXPECT_EQ(fences(store, ir::kSharedMemory, signal, 16), 0);
  EXPECT_EQ(fences(store, ir::kSharedMemory, "store_buffer 0, 0, 1"), 0);
}

TEST(Fences, ASecondIsSentOnlyAfterAnotherAccess) {
  const std::string store = "store_buffer 0, %at, %lane\n";
  EXPECT_EQ(fences(store, ir::kBufferMemory, "memory_barrier [1]"), 1);
  EXPECT_EQ(fences(store, ir::kBufferMemory, store + "memory_barrier [1]"), 2);
}

TEST(Payload, BringsTheLocalIndexAndTheConstantsThatCannotBeImmediates) {
  const abi::Kernel kernel = compiled(R"(
    %index = local_index.b32
    %y = ffma.b32 %index, 0x40490fdb, 0x402df854
    store_buffer 0, %index, %y)",
                                      64);
  EXPECT_EQ(kernel.constants, (std::vector<uint32_t>{0x402df854, 0x40490fdb}));
  EXPECT_EQ(count(kernel, "add "), 0);
}

TEST(Fences, ABufferNeedsOneOnlyAfterAnAccessThatItOrders) {
  const std::string store = "store_buffer 0, %at, %lane";
  EXPECT_EQ(fences(store, ir::kBufferMemory, "control_barrier"), 1);
  EXPECT_EQ(fences("", ir::kBufferMemory, "control_barrier\n" + store), 0);
  EXPECT_EQ(fences("%x = atomic_shared.b32 %at, 1 [add]", ir::kBufferMemory, store), 1);
  EXPECT_EQ(
      fences("loop", ir::kBufferMemory, store + "\n%c = ieq.bool %lane, 3\nbreak_if %c\nend_loop"),
      1);
}

std::string uniform_loads(const std::string& between, int second_offset) {
  return kLane + "%id = workgroup_id.b32 [0]\n%base = shl.b32 %id, 8\n" +
         "%next = iadd.b32 %base, " + std::to_string(second_offset) +
         "\n%a = load_shared.b32 %base\n" + between + "\n%b = load_shared.b32 %next\nkeep %a, %b";
}

TEST(UniformLoads, NeighboursShareAMessageUnlessAStoreComesBetween) {
  EXPECT_EQ(count(compiled(uniform_loads("", 60)), "untyped read"), 1);
  EXPECT_EQ(count(compiled(uniform_loads("", 64)), "untyped read"), 2);
  EXPECT_EQ(count(compiled(uniform_loads("store_buffer 0, %at, 1", 60)), "untyped read"), 1);
  EXPECT_EQ(count(compiled(uniform_loads("store_shared %at, 1", 60)), "untyped read"), 2);
}

TEST(Halves, AFactorIsPackedOnceHoweverOftenItIsUsed) {
  const auto moves = [](int products) {
    std::string text =
        kLane + "%w = load_shared.b32 %at\n%x = unpack.b16 %w [1]\n" + "%s0 = unpack.b16 %w [0]\n";
    for (int i = 0; i < products; ++i) {
      text += "%s" + std::to_string(i + 1) + " = ffma.b16 %x, %x, %s" + std::to_string(i) + "\n";
    }
    return count(compiled(text + "keep %s" + std::to_string(products)), " mov ");
  };
  EXPECT_EQ(moves(6), moves(1));
}

TEST(Halves, BroadwellSpreadsAScalarFactorOnce) {
  const auto moves = [](int products, std::string_view gpu) {
    std::string text = kLane + "%w = load_shared.b32 %at\n%s0 = unpack.b16 %w [0]\n" +
                       "%id = workgroup_id.b32 [0]\n%x = unpack.b16 %id [0]\n";
    for (int i = 0; i < products; ++i) {
      const std::string sum = "%s" + std::to_string(i);
      text += "%s" + std::to_string(i + 1) + " = ffma.b16 %x, " + sum + ", " + sum + "\n";
    }
    return count(compiled(text + "keep %s" + std::to_string(products), 64, gpu), " mov ");
  };
  EXPECT_GT(moves(1, "bdw"), moves(1, "chv"));
  EXPECT_EQ(moves(6, "bdw"), moves(1, "bdw"));
}

TEST(Barriers, Gen9ClearsN0BeforeEach) {
  const std::string text = kLane + R"(
    store_shared %at, %lane
    control_barrier
    %x = load_shared.b32 8
    control_barrier
    store_shared %at, %x)";
  // Each `wait` names n0.0 too.
  EXPECT_EQ(count(compiled(text, 64, "bdw"), "n0.0"), 2);
  EXPECT_EQ(count(compiled(text, 64, "skl"), "n0.0"), 4);
}

}  // namespace
}  // namespace genvk::codegen
