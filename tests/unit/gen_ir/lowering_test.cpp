#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "gen_ir/core/builder.h"
#include "gen_ir/core/evaluate.h"
#include "gen_ir/core/op_info.h"
#include "tests/unit/gen_ir/fixture.h"

namespace genvk::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum Type;

// struct { uint index; uint unused; uint table[3]; uint scale; }
constexpr std::string_view kStructReadBothWays = R"(
    %index = load_argument 0 [0, 4]
    %scaled = shl %index, 2
    %offset = iadd %scaled, 8
    %chosen = load_argument %offset [8, 12]
    %second = load_argument 12 [12, 4]
    %again = load_argument %chosen [8, 12]
    %scale = load_argument 20 [20, 4]
    store_buffer 0, 0, %chosen, %second, %again, %scale)";

std::vector<uint32_t> dwords(const Bytes& bytes) {
  std::vector<uint32_t> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

TEST(LowerArguments, OneStructIsReadAtFixedAndAtRunTimeOffsets) {
  Shader shader = parse("surface storage 0 0 0" + std::string(kStructReadBothWays));
  lower_arguments(shader, {});
  verify_lowered(shader);  // It recomputes the def-use graph and compares.
  EXPECT_THAT(shader.interface.pushed_words, ElementsAre(0, 8, 12, 16, 20));
  EXPECT_EQ(count(shader, Op::Pushed), 3);
  EXPECT_EQ(count(shader, Op::PushedIndirect), 2);

  Memory memory{.buffers = {{0, Bytes(16)}}};
  const std::array<uint32_t, 6> arguments{2, 99, 70, 71, 8, 5};
  std::memcpy(memory.push_constants.data(), arguments.data(), sizeof arguments);
  interpret(shader, memory);
  EXPECT_THAT(dwords(memory.buffers[0]), ElementsAre(8, 71, 70, 5));
}

TEST(LowerArguments, AnIndirectMoveStaysInItsArray) {
  expect_rewrite(lower_arguments, "%x = load_argument %lane [16, 8]\nkeep %x", R"(pushed_words 16 20
    %relative = isub %lane, 16
    %clamped = umin %relative, 4
    %x = pushed_indirect %clamped
    keep %x)");
}

TEST(LowerArguments, TakesEverySizeFromDwords) {
  expect_rewrite(lower_arguments, R"(
    %half = load_argument.b16 6 [6, 2]
    %wide = load_argument.b64 8 [8, 8]
    keep %half, %wide)",
                 R"(pushed_words 4 8 12
    %word = pushed [0]
    %half = unpack.b16 %word [1]
    %low = pushed [4]
    %high = pushed [8]
    %wide = pack.b64 %low, %high
    keep %half, %wide)");
}

TEST(LowerArguments, LoadsTheSurfacesSizesIfNotAllCanBePushed) {
  const auto lowered = [](uint32_t max_pushed_words) {
    Shader shader = parse(R"(
      %index = load_argument 0 [0, 4]
      %offset = iadd %index, 288
      %size = load_argument %offset [288, 16]
      %groups = load_argument 256 [256, 4]
      keep %size, %groups)");
    lower_arguments(shader, {.max_pushed_words = max_pushed_words});
    verify(shader);
    return shader;
  };
  EXPECT_THAT(lowered(6).interface.pushed_words, ElementsAre(0, 256, 288, 292, 296, 300));
  EXPECT_TRUE(lowered(6).interface.binding_table.empty());
  EXPECT_THAT(lowered(5).interface.pushed_words, ElementsAre(0, 256));
  EXPECT_THAT(to_text(lowered(5)), HasSubstr("load_buffer.read_only 0,"));
}

TEST(LowerVariables, SmallArraysBecomeSelects) {
  expect_rewrite({lower_variables, simplify}, R"(variables 16
    local_size 8 1 1
    store_variable 4, %a [0]
    store_variable 12, %b [0]
    %scaled = shl %lane, 3
    %offset = iadd %scaled, 4
    %x = load_variable %offset [0]
    keep %x)",
                 R"(local_size 8 1 1
    %scaled = shl %lane, 3
    %t = ieq %scaled, 8
    %x = select %t, %b, %a
    keep %x)");
}

TEST(LowerVariables, LargeArraysGoToScratch) {
  expect_rewrite(lower_variables,
                 "variables 400\nstore_variable 8, %a [0]\n%x = load_variable %b [0]\nkeep %x",
                 "scratch 400\nstore_scratch 8, %a\n%x = load_scratch %b\nkeep %x");
  Shader huge = shader_from("variables 4000000000\n%x = load_variable %b [0]\nkeep %x");
  EXPECT_THAT(error_of([&] { lower_variables(huge, {}); }), HasSubstr("private arrays"));
}

TEST(LowerResources, OnlyWhatIsReachedGetsAnEntry) {
  constexpr std::string_view kResources = "resource uniform 0 5 9\nresource storage 1 0 2\n";
  expect_rewrite(lower_resources, std::string(kResources) + R"(constant_data 1 2 3 4
    %fixed = descriptor 7 [0, 5]
    %indexed = descriptor %a [1, 0]
    %size = buffer_size %fixed
    %x = load_constant %b
    keep %fixed, %indexed, %size, %x)",
                 std::string(kResources) + R"(constant_data 1 2 3 4
    surface storage 1 0 0
    surface storage 1 0 1
    surface uniform 0 5 7
    surface constant 0 0 0
    %indexed = umin %a, 1
    %size = load_argument 296 [288, 16]
    %x = load_buffer.read_only 3, %b
    keep 2, %indexed, %size, %x)");
}

TEST(LowerResources, RefusesMoreThanTheTableHolds) {
  const auto error_for = [](const std::string& length) {
    Shader shader = shader_from("resource storage 0 3 " + length + "\n%x = descriptor %a [0, 3]");
    return error_of([&] { lower_resources(shader, {}); });
  };
  EXPECT_EQ(error_for("240"), "");
  EXPECT_THAT(error_for("241"), HasSubstr("more than 240"));
  EXPECT_THAT(error_for("0"), HasSubstr("no known length"));
}

TEST(LowerVaryingDescriptors, LoopsOnlyOverWhatVaries) {
  expect_unchanged(lower_varying_descriptors, "store_buffer %a, 0, 1");
  expect_rewrite(lower_varying_descriptors, "store_buffer %lane, 0, 1", R"(
    loop [dont_unroll]
      %active = ballot true
      %first = find_lsb %active
      %chosen = shuffle %lane, %first
      %t = ieq %lane, %chosen
      if %t
        store_buffer %chosen, 0, 1
        break_if true
      else
      end_if
    end_loop)");
}

TEST(LowerBuiltIns, LocalIdsAreRightForEveryShapeAndWidth) {
  for (std::string size :
       {"1 1 1", "7 1 1", "8 8 1", "32 2 2", "4 2 8", "3 5 2", "48 3 1", "1 16 3", "2 24 2"}) {
    for (uint32_t width : {8, 16, 32}) {
      Shader shader = parse("surface storage 0 0 0\nlocal_size " + size + R"(
        %index = local_index
        %offset = shl %index, 4
        %x = local_id [0]
        %y = local_id [1]
        %z = local_id [2]
        %threads = num_subgroups
        store_buffer 0, %offset, %x, %y, %z, %threads)");
      Memory expected{.buffers = {{0, Bytes(16 * shader.interface.invocations())}}};
      Memory actual = expected;
      interpret(shader, expected, {width});
      for (Pass pass : {lower_built_ins, simplify}) pass(shader, {.simd_width = width});
      verify_lowered(shader);
      interpret(shader, actual, {width});
      EXPECT_EQ(actual, expected) << size << " at " << width;
    }
  }
}

TEST(LowerBuiltIns, OneThreadNeedsNoBarrier) {
  constexpr std::string_view kBarrier = "local_size 16 1 1\ncontrol_barrier";
  expect_unchanged(lower_built_ins, kBarrier, {.simd_width = 8});
  expect_rewrite(lower_built_ins, kBarrier, "local_size 16 1 1", {.simd_width = 16});
}

TEST(LowerBuiltIns, WorkgroupIdAddsTheBase) {
  expect_rewrite(
      lower_built_ins, "%x = workgroup_id [1]\nkeep %x",
      "%x = workgroup_id [1]\n%base = load_argument 276 [276, 4]\n%y = iadd %x, %base\nkeep %y",
      {.simd_width = 8, .dispatch_base = true});
}

TEST(LowerOperations, WideAtomicsCheckTheirOwnBounds) {
  expect_rewrite(lower_operations,
                 "surface storage 0 0 0\n%x = atomic_buffer.b64 0, %a, 1:b64 [add]\nkeep %x", R"(
    surface storage 0 0 0
    %size = load_argument 288 [288, 4]
    %base = load_argument.b64 1248 [1248, 8]
    %whole = and %size, -8
    %t = ult %a, %whole
    if %t
      %offset = zero_extend.b64 %a
      %address = iadd.b64 %base, %offset
      %old = atomic_global.b64 %address, 1:b64 [add]
    else
    end_if
    %x = phi.b64 %old, 0:b64
    keep %x)");
}

/// One operation on push constants, lowered for a target.
class Lowered {
 public:
  Lowered(Op op, Type from, Type to, const Target& target = {}) : size_(size_in_bytes(to)) {
    shader_.interface.binding_table.emplace_back();
    Builder b(shader_.function);
    std::vector<Value> operands;
    for (uint32_t i = 0; i < info(op).operand_count; ++i)
      operands.push_back(b.emit(Op::LoadArgument, from, {b.u32(8 * i)}));
    b.emit(Op::StoreBuffer, Void, {b.u32(0), b.u32(0), b.emit({.op = op, .type = to}, operands)});
    for (Pass pass : {lower_operations, lower_arguments, simplify, fuse_operations, close_loops})
      pass(shader_, target);
    verify_lowered(shader_);
  }

  uint64_t operator()(uint64_t a, uint64_t b = 0) const {
    Memory memory{.buffers = {{0, Bytes(8)}}};
    std::memcpy(memory.push_constants.data(), std::array{a, b}.data(), 16);
    interpret(shader_, memory);
    uint64_t result = 0;
    std::memcpy(&result, memory.buffers[0].data(), size_);
    return result;
  }
  double operator()(double a, double b = 0) const {
    return std::bit_cast<double>((*this)(std::bit_cast<uint64_t>(a), std::bit_cast<uint64_t>(b)));
  }
  const Shader& shader() const { return shader_; }

 private:
  Shader shader_;
  size_t size_;
};

std::vector<double> telling_doubles() {
  using Limits = std::numeric_limits<double>;
  std::vector<double> numbers{0,
                              0.3,
                              0.5,
                              1,
                              1.5,
                              2.5,
                              3,
                              1e-300,
                              1e300,
                              0.49999999999999994,
                              1048576.5,
                              2097153.5,
                              4294967296.5,
                              4503599627370495.5,
                              4503599627370497,
                              Limits::max(),
                              Limits::min(),
                              Limits::denorm_min(),
                              3e-310,
                              Limits::infinity(),
                              Limits::quiet_NaN()};
  std::mt19937_64 random(1);
  for (int i = 0; i < 12; ++i)
    numbers.push_back(std::ldexp(static_cast<double>(random()), 5 * i - 70));
  for (size_t i = numbers.size(); i-- > 0;) numbers.push_back(-numbers[i]);
  return numbers;
}

void expect_close(double actual, double expected, uint64_t ulps) {
  if (std::isnan(expected)) {
    EXPECT_TRUE(std::isnan(actual));
    return;
  }
  const auto [low, high] =
      std::minmax({std::bit_cast<uint64_t>(actual), std::bit_cast<uint64_t>(expected)});
  EXPECT_LE(high - low, ulps) << actual << " should be " << expected;
}

TEST(LowerOperations, DoublesRoundExactlyAndDivideToAnUlp) {
  const auto unary = [](Op op) { return Lowered(op, B64, B64); };
  const std::array lowered{unary(Op::FTrunc),     unary(Op::FFloor), unary(Op::FCeil),
                           unary(Op::FRoundEven), unary(Op::FSqrt),  unary(Op::FRsqrt),
                           unary(Op::FDiv)};
  for (double x : telling_doubles()) {
    SCOPED_TRACE(x);
    expect_close(lowered[0](x), std::trunc(x), 0);
    expect_close(lowered[1](x), std::floor(x), 0);
    expect_close(lowered[2](x), std::ceil(x), 0);
    expect_close(lowered[3](x), std::nearbyint(x), 0);
    expect_close(lowered[4](x), std::sqrt(x), 0);
    expect_close(lowered[5](x), 1 / std::sqrt(x), 2);
    for (double y : telling_doubles()) expect_close(lowered[6](x, y), x / y, 1);
  }
}

TEST(LowerOperations, ADoubleIsRoundedToAHalfOnce) {
  const Lowered narrow(Op::FToF, B64, B16);
  EXPECT_EQ(narrow(std::bit_cast<uint64_t>(1 + 0x1p-11)), 0x3c00);
  EXPECT_EQ(narrow(std::bit_cast<uint64_t>(1 + 0x1p-11 + 0x1p-50)), 0x3c01);
}

TEST(LowerOperations, WideIntegersConvertWithoutWideHardware) {
  const Target target{.native_int64 = false};
  std::mt19937_64 random(2);
  std::vector<uint64_t> numbers{
      0, 1, 0xffffffff, 0x100000000, 0x8000008000000000, 0x8000008000000001, ~uint64_t{0}};
  for (int i = 0; i < 64; ++i) numbers.push_back(i % 2 == 0 ? random() >> i : -(random() >> i));
  const Lowered to_float(Op::UToF, B64, B32, target);
  const Lowered signed_to_float(Op::SToF, B64, B32, target);
  const Lowered signed_to_double(Op::SToF, B64, B64, target);
  const Lowered from_float(Op::FToU, B32, B64, target);
  const Lowered signed_from_double(Op::FToS, B64, B64, target);
  for (uint64_t x : numbers) {
    const auto as_signed = static_cast<int64_t>(x);
    EXPECT_EQ(to_float(x), std::bit_cast<uint32_t>(static_cast<float>(x))) << x;
    EXPECT_EQ(signed_to_float(x), std::bit_cast<uint32_t>(static_cast<float>(as_signed))) << x;
    EXPECT_EQ(signed_to_double(x), std::bit_cast<uint64_t>(static_cast<double>(as_signed))) << x;
    const float single = static_cast<float>(x) / 3;
    const double real = static_cast<double>(as_signed) / 3;
    EXPECT_EQ(from_float(uint64_t{std::bit_cast<uint32_t>(single)}), static_cast<uint64_t>(single));
    EXPECT_EQ(signed_from_double(std::bit_cast<uint64_t>(real)), static_cast<int64_t>(real));
  }
}

TEST(LowerOperations, NoWideIntegerIsLeftWithoutWideHardware) {
  for (Op op : {Op::IAdd, Op::IMul, Op::SMax, Op::SDiv, Op::UMulHigh, Op::BitReverse}) {
    Shader shader = Lowered(op, B64, B64, {.native_int64 = false}).shader();
    remove_dead_code(shader, {});
    for (Value value : shader.function)
      EXPECT_NE(shader.function.type(value), B64) << info(op).name;
  }
}

TEST(LowerOperations, HalvesAreComputedAsFloatsWithoutHalfHardware) {
  expect_rewrite(lower_operations,
                 "%h = truncate.b16 %a\n%n = fneg.b16 %h\n%x = fmul.b16 %h, %n\nkeep %x", R"(
    %h = truncate.b16 %a
    %n = xor.b16 %h, 0x8000:b16
    %left = f_to_f %h
    %right = f_to_f %n
    %product = fmul %left, %right
    %x = f_to_f.b16 %product
    keep %x)",
                 {.native_half = false});
}

}  // namespace
}  // namespace genvk::ir
