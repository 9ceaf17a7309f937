// The passes that take work off the data port, and the placement of private arrays.
#include <fmt/format.h>

#include <string>
#include <utility>

#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

const Target kSimd16{.simd_width = 16, .unaligned_loads = true};
const std::string kHeader = R"(
  local_size 16 1 1
  pushed_words 0 4 8 12
  surface storage 0 0 0
  surface storage 0 1 0
)";

Bytes result_of(const Shader& shader) {
  Memory memory;
  memory.buffers[0].resize(256);
  for (uint32_t i = 0; i < 512; ++i) memory.buffers[16].push_back(i * 37 + i / 7);
  interpret(shader, memory, {.simd_width = 16});
  return memory.buffers[0];
}

/// Runs the pass on `text`, which must define %x, and checks that %x keeps its value.
template <typename Run>
Shader after(const Run& pass, const std::string& text) {
  const std::string whole = kHeader + text + "\n %own = shl %lane, 2 \n store_buffer 0, %own, %x";
  Shader shader = shader_from(whole);
  pass(shader, kSimd16);
  verify(shader);
  EXPECT_EQ(result_of(shader), result_of(shader_from(whole))) << to_text(shader);
  return shader;
}

bool has_text(const Shader& shader, const std::string& part) {
  return to_text(shader).find(part) != std::string::npos;
}

TEST(WidenLoads, AByteOrAWordComesFromItsDword) {
  for (const std::string type : {"b8", "b16"}) {
    const Shader shader = after(widen_loads, "%at = imul %lane, 6 \n %y = load_buffer." + type +
                                                 " 1, %at \n %x = zero_extend %y");
    EXPECT_FALSE(has_text(shader, "load_buffer." + type));
  }
}

TEST(WidenLoads, UnalignedDwordsShareOneVector) {
  for (const int stride : {3, 6}) {
    const Shader shader = after(widen_loads, fmt::format(R"(
      %at = imul %lane, {}
      %at4 = iadd %at, 4
      %y = load_buffer.unaligned 1, %at
      %z = load_buffer.unaligned 1, %at4
      %x = isub %y, %z)",
                                                         stride));
    EXPECT_EQ(count(shader, Op::LoadBuffer), 1);
    EXPECT_TRUE(has_text(shader, "load_buffer.x3"));
  }
}

TEST(WidenLoads, AStoreEndsTheVector) {
  const Shader shader = after(widen_loads, R"(
    %at = imul %lane, 10
    %at4 = iadd %at, 4
    %y = load_buffer.unaligned 1, %at
    store_buffer 1, %at4, 7:b16
    %z = load_buffer.unaligned 1, %at4
    %x = isub %y, %z)");
  EXPECT_EQ(count(shader, Op::LoadBuffer), 2);
}

TEST(WidenLoads, LeavesWhatIsCheapAndWhereTheEusAreTheLimit) {
  const auto unchanged = [](const std::string& text) {
    expect_unchanged(widen_loads, kHeader + text + "\n keep %x", kSimd16);
  };
  unchanged("%x = load_shared.b8 %lane");
  unchanged("%x = load_buffer.b8 1, %a");
  unchanged("%x = load_buffer.b8.volatile 1, %lane");
  std::string busy = "%x = load_buffer.b8 1, %lane \n";
  for (int i = 0; i < 20; ++i) busy += fmt::format("%q{0} = udiv %lane, %a \n keep %q{0} \n", i);
  unchanged(busy);
}

/// How many of a loop's four vector loads go through the sampler.
uint32_t sampled(const std::string& flags, const std::string& in_loop = "",
                 const std::string& before = "", int shift = 4, const Target& target = kSimd16) {
  std::string text = kHeader + before + fmt::format("\n %at = shl %lane, {} \n loop \n", shift);
  for (int i = 0; i < 4; ++i) {
    text += fmt::format(R"(
      %at{0} = iadd %at, {1}
      %v{0} = load_buffer.x4{2} 1, %at{0}
      %x{0} = extract %v{0} [3]
      %y{0} = iadd %x{0}, 1
    )",
                        i, 256 * i, flags);
  }
  Shader shader = shader_from(text + in_loop + "\n end_loop");
  sample_buffers(shader, target);
  verify(shader);
  EXPECT_EQ(shader.interface.binding_table.size(), count(shader, Op::Sample) != 0 ? 3 : 2);
  return count(shader, Op::Sample);
}

TEST(SampleBuffers, TheSamplerTakesHalfOfThePortsWork) {
  EXPECT_EQ(sampled(".read_only"), 2);
  EXPECT_EQ(sampled(".non_writable.unwritten"), 2);
}

TEST(SampleBuffers, LeavesWhatMayBeWrittenOrIsNoWholeTexel) {
  const std::string input = ".non_writable.unwritten";
  EXPECT_EQ(sampled(""), 0);
  EXPECT_EQ(sampled(input, "store_buffer 0, %a, 0"), 0);
  // The store waits for the last load, and may overtake the others.
  EXPECT_EQ(sampled(input, "store_buffer 0, %a, %y3"), 1);
  EXPECT_EQ(sampled(input, "%p = ieq %a, 0 \n if %p \n store_buffer 0, %a, %y3 \n else \n end_if"),
            0);
  EXPECT_EQ(sampled(input, "", "store_buffer 0, %a, 0 \n control_barrier"), 0);
  EXPECT_EQ(sampled(".read_only", "", "", 3), 0);
  EXPECT_EQ(sampled(".read_only", "", "", 4, {.simd_width = 16, .robust_access = true}), 0);
}

TEST(SampleBuffers, AScatteredDwordIsSelectedFromItsTexel) {
  const auto gathers = [](const std::string& scale) {
    Shader shader = shader_from(kHeader + "%at = imul %lane, " + scale + R"(
      %far = iadd %at, 4096
      %x = load_buffer.read_only 1, %at
      %y = load_buffer.read_only 1, %far
      keep %x, %y)");
    sample_buffers(shader, kSimd16);
    remove_dead_code(shader, kSimd16);
    return std::pair(count(shader, Op::Sample), count(shader, Op::Select));
  };
  EXPECT_EQ(gathers("48"), std::pair(1U, 0U));
  EXPECT_EQ(gathers("56"), std::pair(1U, 1U));
  EXPECT_EQ(gathers("52"), std::pair(1U, 3U));
  EXPECT_EQ(gathers("4"), std::pair(0U, 0U));
}

/// Each lane writes `dwords` at its row of `pitch` bytes, and reads another lane's last.
std::string rows(int pitch, const std::string& dwords = "%lane") {
  return fmt::format(R"(
    shared {0}
    %row = imul %lane, {1}
    store_shared %row, {2}
    %mirror = xor %lane, 5
    %other = imul %mirror, {1}
    %x = load_shared %other)",
                     16 * pitch, pitch, dwords);
}

Shader spread(const std::string& text, uint32_t max_bytes) {
  return after([&](Shader& s, const Target& target) { spread_over_banks(s, target, max_bytes); },
               text);
}

TEST(SpreadOverBanks, PadsRowsWhereThereIsRoomAndSwizzlesElsewhere) {
  const Shader padded = spread(rows(128), 4096);
  EXPECT_EQ(padded.interface.shared_bytes, 2048 + 64);
  EXPECT_EQ(count(padded, Op::Xor), 1);
  const Shader swizzled = spread(rows(128), 2048);
  EXPECT_EQ(swizzled.interface.shared_bytes, 2048);
  EXPECT_EQ(count(swizzled, Op::Xor), 3);
}

TEST(SpreadOverBanks, KeepsAVectorWhole) {
  EXPECT_TRUE(has_text(spread(rows(128, "%lane, 1, 2, 3"), 2048), ", 48\n"));
}

TEST(SpreadOverBanks, MovesALaterArrayOutOfThePaddingsWay) {
  const Shader shader = spread(R"(
    shared 2112
    %row = shl %lane, 7
    %dword = shl %lane, 2
    %later = iadd %dword, 2048
    store_shared %later, 99
    %last = iadd %row, 124
    store_shared %last, %lane
    %y = load_shared %later
    %z = load_shared %last
    %x = iadd %y, %z)",
                               4096);
  EXPECT_GT(shader.interface.shared_bytes, 2112);
}

TEST(SpreadOverBanks, LeavesRowsThatDoNotConflict) {
  const std::string text = kHeader + rows(132) + "\n keep %x";
  expect_unchanged([](Shader& s, const Target& t) { spread_over_banks(s, t, 4096); }, text,
                   kSimd16);
}

/// An array of `size` bytes that a loop pushes to and pops from, at offsets up to `mask`.
std::string stack(int size, int mask) {
  return fmt::format(R"(
    variables {}
    %four = shl %lane, 2
    %top = and %four, {}
    loop
      store_variable %top, %lane [0]
      %y = load_variable %top [0]
      break_if true
    end_loop
    %x = phi %y)",
                     size, mask);
}

TEST(LowerVariables, TakesTheCheaperOfSelectsAndMemory) {
  EXPECT_EQ(after(lower_variables, stack(16, 12)).scratch_bytes, 0);
  EXPECT_EQ(after(lower_variables, stack(64, 60)).scratch_bytes, 64);
  EXPECT_EQ(after(lower_variables, stack(64, 12)).scratch_bytes, 0);
}

TEST(PlaceArrays, UsesSharedMemoryOnlyIfAllFits) {
  const auto within = [](uint32_t max_bytes) {
    return after(
        [&](Shader& shader, const Target& target) {
          lower_variables(shader, target);
          place_arrays(shader, target, max_bytes);
        },
        "shared 100 \n" + stack(64, 60));
  };
  EXPECT_EQ(within(1124).interface.shared_bytes, 1124);
  EXPECT_EQ(count(within(1124), Op::LoadScratch), 0);
  EXPECT_EQ(count(within(1123), Op::LoadScratch), 1);
}

}  // namespace
}  // namespace genvk::ir
