// The passes that lengthen live ranges in loops, and the model of register pressure that they ask.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "gen_ir/analysis/register_demand.h"
#include "gen_ir/core/edits.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

const Target kSimd16{.simd_width = 16};

/// Keeps `count` varying dwords live across `text`. At SIMD16 each takes two registers.
std::string crowded(int count, const std::string& text) {
  std::string before;
  std::string after;
  for (int i = 0; i < count; ++i) {
    before += fmt::format("%v{0} = xor %lane, {0} \n", i);
    after += fmt::format("keep %v{} \n", i);
  }
  return before + text + "\n" + after;
}

uint32_t count_after(Pass pass, const std::string& text, Op op) {
  Shader shader = shader_from(text);
  pass(shader, kSimd16);
  verify(shader);
  return count(shader, op);
}

TEST(RegisterDemand, AgreesWithAPlainArrayOfPressures) {
  std::string text;
  for (int i = 0; i < 70; ++i) text += "keep 0 \n";
  const Shader shader = parse(text);
  const std::vector<Value> list = find_all(shader.function, [](Value) { return true; });
  RegisterDemand demand(shader.function, 16);
  const int32_t empty = demand.room(list.front(), list.back(), Saving::Message);
  std::vector<int32_t> pressures(list.size());
  std::mt19937 random;
  for (int turn = 0; turn < 500; ++turn) {
    const size_t from = random() % (list.size() - 1);
    const size_t to = from + 1 + random() % (list.size() - 1 - from);
    const int32_t highest = *std::max_element(&pressures[from], &pressures[to]);
    ASSERT_EQ(demand.room(list[from], list[to], Saving::Message), empty - highest);
    const auto bytes = static_cast<int32_t>(random() % 40);
    if (!demand.reserve(list[from], list[to], bytes, Saving::Message)) {
      ASSERT_GT(highest + bytes, empty);
      continue;
    }
    for (size_t i = from; i < to; ++i) pressures[i] += bytes;
  }
}

TEST(RegisterDemand, CountsAVectorFromItsLoadAndAnInvariantAroundItsLoop) {
  const auto peak = [](const std::string& text) {
    return RegisterDemand(parse("%lane = lane_id \n" + text).function, 16).peak_registers();
  };
  EXPECT_EQ(peak("%v = load_shared.x2 %lane \n %x = extract %v [0] \n keep %x \n"
                 "%y = extract %v [1] \n keep %y"),
            4);
  const std::string body = "%x = ineg %lane \n keep %x \n";
  EXPECT_EQ(peak(body), 2);
  EXPECT_EQ(peak("loop \n" + body + "end_loop"), 4);
}

/// The number of instructions inside the loop after hoisting.
size_t left_in_loop(int live, const std::string& body) {
  Shader shader = shader_from(crowded(live, "loop \n" + body + "end_loop \n keep %lane"));
  hoist_invariants(shader, kSimd16);
  const Structure structure(shader.function);
  return find_all(shader.function, [&](Value x) { return bool{structure.loop_of(x)}; }).size();
}

TEST(Hoist, TakesOnlyTheRegistersThatItsSavingIsWorth) {
  const std::string cheap = "%x = xor %lane, %a \n keep %x \n";
  const std::string slow = "%x = udiv %lane, %a \n keep %x \n";
  EXPECT_EQ(left_in_loop(30, cheap), 1);
  EXPECT_EQ(left_in_loop(48, cheap), 2);
  EXPECT_EQ(left_in_loop(48, slow), 1);
  EXPECT_EQ(left_in_loop(60, slow), 2);
  EXPECT_EQ(left_in_loop(60, "%x = xor %b, %a \n keep %x \n"), 1);
}

TEST(Hoist, TakesAllOffsetsOrNone) {
  std::string body;
  for (int i = 1; i <= 8; ++i) body += fmt::format("%x{0} = iadd %lane, {0} \n keep %x{0} \n", i);
  EXPECT_EQ(left_in_loop(20, body), 8);
  EXPECT_EQ(left_in_loop(40, body), 16);
}

/// A loop from %a by `step`, whose exit test `test` reads %i or %next, and %b.
std::string counting(const std::string& step, const std::string& test, const std::string& body) {
  return fmt::format(R"(
    loop
      %i = phi %a, %next
      %sum = phi 0, %more
      %column = and %i, 63
      %index = iadd %column, %lane
      %at = shl %index, 2
      {}
      %triple = imul %sum, 3
      %more = iadd %triple, %x
      %next = iadd %i, {}
      %done = {}
      break_if %done
    end_loop
    %own = shl %lane, 3
    store_buffer 0, %own, %more, %i)",
                     body, step, test);
}
const std::string kLoad = "%x = load_buffer.read_only 1, %at";

TEST(ReduceStrength, MakesNoPhiUnderHighPressure) {
  std::string body = "%s = iadd %i, %lane \n %x = shl %s, 2 \n";
  for (int i = 0; i < 20; ++i) body += "keep %lane \n";
  const std::string loop = counting("1", "uge %next, %b", body);
  EXPECT_EQ(count_after(reduce_strength, crowded(20, loop), Op::Phi), 3);
  EXPECT_EQ(count_after(reduce_strength, crowded(50, loop), Op::Phi), 2);
}

TEST(ShareAddresses, GivesUpAnAnchorThatWouldBeSpilled) {
  std::string text = "%first = shl %lane, 2 \n store_shared %first, 0 \n";
  for (int i = 0; i < 30; ++i) text += "keep 0 \n";
  text += "%j = iadd %lane, 5 \n %second = shl %j, 2 \n store_shared %second, 0";
  EXPECT_EQ(count_after(share_addresses, crowded(20, text), Op::Shl), 1);
  EXPECT_EQ(count_after(share_addresses, crowded(60, text), Op::Shl), 2);
}

TEST(OverlapLoads, TheLoadsOfFourIterationsComeFirst) {
  Shader shader = shader_from(counting("1", "uge %next, %b", kLoad));
  overlap_loads(shader, kSimd16);
  std::string order;
  for (Value value : shader.function) {
    const Op op = shader.function.op(value);
    order += op == Op::Loop ? "(" : op == Op::EndLoop ? ")" : op == Op::LoadBuffer ? "L" : "";
    if (op == Op::IMul) order += '*';
  }
  EXPECT_EQ(order, "(LLLL****)(L*)");
}

TEST(OverlapLoads, LeavesWhatItCannotCountOrMove) {
  const auto loads = [](const std::string& text) {
    return count_after(overlap_loads, text, Op::LoadBuffer);
  };
  const std::string test = "uge %next, %b";
  EXPECT_EQ(loads(counting("1", "uge %next, %x", kLoad)), 1);
  EXPECT_EQ(loads(counting("1", test, "%x = load_buffer.read_only 1, %sum")), 1);
  EXPECT_EQ(loads(counting("1", test, "%x = load_buffer 1, %at \n store_buffer 0, %at, 0")), 1);
  EXPECT_EQ(loads(counting("1", test, kLoad + "\n store_buffer 0, %at, 0")), 5);
  EXPECT_EQ(loads(counting("1", test, kLoad + "\n control_barrier")), 1);
  EXPECT_EQ(loads(crowded(48, counting("1", test, kLoad))), 3);
  EXPECT_EQ(loads(crowded(54, counting("1", test, kLoad))), 1);
}

/// The output of one thread, with %a, %b and %c set to `arguments`.
Bytes result_of(const Shader& shader, const std::array<uint32_t, 3>& arguments) {
  Memory memory;
  memory.buffers[0].resize(64);
  for (uint32_t i = 0; i < 512; ++i) memory.buffers[16].push_back(i * 37 + i / 4);
  std::memcpy(memory.push_constants.data(), arguments.data(), sizeof arguments);
  interpret(shader, memory);
  return memory.buffers[0];
}

TEST(OverlapLoads, EveryCountGivesTheSameResultEvenWhereTheBoundWouldWrap) {
  struct Form {
    const char* step;
    const char* test;
    int32_t change;
    /// The first value of the counter's type in the loop's direction.
    uint32_t edge;
    /// Whether the loop also runs with its counter at the bound.
    bool is_inclusive = false;
  };
  for (const Form& form : {Form{"3", "uge %next, %b", 3, 0},
                           {"%c", "sge %next, %b", 3, 0x80000000},
                           {"%c", "uge %i, %b", 3, 0},
                           {"1", "slt %b, %next", 1, 0x80000000, true},
                           {"-2", "sge %b, %next", -2, 0x7fffffff},
                           {"%c", "uge %b, %i", -2, 0xffffffff},
                           {"2", "ieq %next, %b", 2, 0xfffffff8},
                           {"-1", "ieq %b, %next", -1, 5}}) {
    SCOPED_TRACE(form.test);
    const std::string text =
        "local_size 8 1 1 \n pushed_words 0 4 8 12 \n surface storage 0 0 0 \n"
        "surface storage 0 1 0 \n" +
        counting(form.step, form.test, kLoad);
    const Shader original = shader_from(text);
    Shader unrolled = shader_from(text);
    overlap_loads(unrolled, kSimd16);
    verify(unrolled);
    ASSERT_EQ(count(unrolled, Op::Loop), 2);
    for (int32_t steps = 1; steps <= 10; ++steps) {
      // The loop starts at the type's first value, ends at its last, or lies far from both.
      const uint32_t last = form.edge - (form.change > 0 ? 1 : -1) * (form.is_inclusive ? 2 : 1);
      for (const uint32_t start : {form.edge, last - steps * form.change, 1000U}) {
        const std::array arguments{start, start + steps * form.change, uint32_t(form.change)};
        ASSERT_EQ(result_of(unrolled, arguments), result_of(original, arguments)) << steps;
      }
    }
  }
}

}  // namespace
}  // namespace genvk::ir
