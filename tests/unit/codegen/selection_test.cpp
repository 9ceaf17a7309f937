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

/// Compiles `text`, which computes %x from the varying dwords %a and %b.
abi::Kernel computing(const std::string& text, std::string_view gpu) {
  return compiled(kLane + "%v = load_shared.x2 %at\n%a = extract %v [0]\n%b = extract %v [1]\n" +
                      text + "\nkeep %x",
                  64, gpu);
}

/// The instructions that such a text takes beside its load.
uint32_t length_of(const std::string& text, std::string_view gpu) {
  return computing(text, gpu).statistics.instructions -
         (computing("%x = xor %a, %b", gpu).statistics.instructions - 1);
}

TEST(Products, TakeOneInstructionIfAFactorFitsAWord) {
  EXPECT_EQ(length_of("%s = ushr %b, 17\n%x = imul %a, %s", "hsw"), 2);
  EXPECT_EQ(length_of("%s = sshr %b, 17\n%x = imul %s, %a", "hsw"), 2);
  EXPECT_EQ(length_of("%s = ushr %a, 17\n%x = imul %s, 0x12345679", "hsw"), 2);
  EXPECT_EQ(length_of("%s = ushr %b, 15\n%x = imul %a, %s", "hsw"), 4);
  EXPECT_EQ(length_of("%x = imul %a, 0x12345679", "hsw"), 3);
}

TEST(Products, ReadBytesInPlaceWhereTheMultiplierTakesThem) {
  const std::string text = "%p = sshr %a, 24\n%q = sshr %b, 24\n%m = imul %p, %q\n%x = iadd %m, %a";
  EXPECT_EQ(length_of(text, "skl"), 2);
  EXPECT_EQ(length_of(text, "hsw"), 4);
}

TEST(Products, OfExtendedDwordsNeedNoCrossTerms) {
  const auto products = [](const std::string& left, const std::string& right) {
    return count(computing("%p = " + left + "_extend.b64 %a\n%q = " + right +
                               "_extend.b64 %b\n%x = imul.b64 %p, %q",
                           "skl"),
                 " mul ");
  };
  // Sixteen qwords take two instructions.
  EXPECT_EQ(products("zero", "zero"), 2);
  EXPECT_EQ(products("sign", "sign"), 2);
  EXPECT_EQ(products("sign", "zero"), 4);
}

TEST(Products, GiveBothTheirDwordsAtOnce) {
  const auto products = [](const std::string& factor) {
    return count(
        computing("%l = imul %a, " + factor + "\n%h = umul_high %b, %a\n%x = xor %l, %h", "skl"),
        " mul ");
  };
  EXPECT_EQ(products("%b"), 2);
  EXPECT_EQ(products("%a"), 3);
}

TEST(Sums, ConvertOnlyWhatIsExactAndCannotWrap) {
  const std::string byte = "%s = ushr %a, 24\n";
  EXPECT_EQ(length_of(byte + "%f = u_to_f %s\n%x = fadd %f, -8.0", "hsw"), 1);
  EXPECT_EQ(length_of(byte + "%f = u_to_f %s\n%x = fadd %f, -8.5", "hsw"), 2);
  EXPECT_EQ(length_of("%f = u_to_f %a\n%x = fadd %f, -8.0", "hsw"), 2);
  EXPECT_EQ(length_of(byte + "%i = iadd %s, -8\n%x = s_to_f %i", "skl"), 1);
  EXPECT_EQ(length_of(byte + "%i = iadd %s, -8\n%x = u_to_f %i", "skl"), 2);
  EXPECT_EQ(length_of("%i = iadd %a, -8\n%x = s_to_f %i", "skl"), 2);
}

TEST(Sums, TakeACarryAsAModifier) {
  const std::string test = "%c = ult %a, %b\n";
  EXPECT_EQ(length_of(test + "%k = select %c, 1, 0\n%x = iadd %a, %k", "hsw"), 2);
  EXPECT_EQ(length_of(test + "%k = select %c, 2, 0\n%x = iadd %a, %k", "hsw"), 3);
}

TEST(Remainders, GoToTheMathUnitWhereProductsAreSlow) {
  const auto remainders = [](const std::string& factor, std::string_view gpu) {
    return count(computing("%q = udiv %a, %b\n%p = imul %q, " + factor + "\n%x = isub %a, %p", gpu),
                 "irem");
  };
  EXPECT_EQ(remainders("%b", "hsw"), 2);
  EXPECT_EQ(remainders("%a", "hsw"), 0);
  EXPECT_EQ(remainders("%b", "skl"), 0);
}

TEST(Constants, FillAsFloatsOnGen7UnlessTheyCouldBeFlushed) {
  const auto float_fills = [](const std::string& bits, std::string_view gpu) {
    return count(computing("store_shared %a, " + bits + "\n%x = xor %a, %b", gpu), "<1>:f ");
  };
  EXPECT_EQ(float_fills("0", "hsw"), 1);
  EXPECT_EQ(float_fills("1", "hsw"), 0);
  EXPECT_EQ(float_fills("0x7f800001", "hsw"), 0);
  EXPECT_EQ(float_fills("0", "skl"), 0);
}

TEST(Shuffles, ByOneIndexShareTheirOffsets) {
  const auto masks = [](const std::string& index) {
    return count(
        computing("%p = shuffle %a, %b\n%q = shuffle %p, " + index + "\n%x = xor %p, %q", "skl"),
        " and ");
  };
  EXPECT_EQ(masks("%b") + 1, masks("%a"));
}

TEST(Comparisons, GetADestinationWhereThatAvoidsAThreadSwitch) {
  const std::string text = "%c = flt %a, %b\n%x = select %c, %a, %b";
  for (const auto& [gpu, switches] : {std::pair{"hsw", 0}, {"ivb", 1}}) {
    EXPECT_EQ(count(computing(text, gpu), "Switch"),
              count(computing("%x = xor %a, %b", gpu), "Switch") + switches);
  }
}

TEST(Bytes, APredicatedCopyIsLegal) {
  EXPECT_NO_THROW(computing(R"(
    %c = ult %a, %b
    %n = truncate.b8 %a
    %m = truncate.b8 %b
    if %c
      %w = pack %n, %m, %n, %n
      store_shared %at, %w
    else
    end_if
    %x = xor %a, %b)",
                            "bdw"));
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
