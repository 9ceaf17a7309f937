// Instructions that GLSL cannot reach, and what a shader's results cannot show.

#include <fmt/format.h>

#include <bit>

#include "tests/unit/spirv_frontend/fixture.h"

namespace genvk::spirv {
namespace {

using ir::Op;
using testing::ElementsAre;

constexpr uint32_t kNan = 0x7fc00000;
uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

/// Runs `code`, which makes the dword %y from %x, or from the same bits as the float %f.
Words results_of(const std::string& code, const Words& inputs, Source source = {}) {
  source.body = "%f = OpBitcast %float %x\n" + code + "\nOpStore %cell %y\nOpReturn";
  source.declarations += "\n%one = OpConstant %float 1";
  source.modes = fmt::format("OpExecutionMode %main LocalSize {} 1 1", inputs.size());
  return run(compile(source), inputs);
}

Words float_results_of(const std::string& operation, const Words& inputs) {
  return results_of("%g = " + operation + "\n%y = OpBitcast %uint %g", inputs);
}

TEST(Instructions, FloatComparisonsAreOrderedOrNot) {
  const std::pair<const char*, Words> relations[] = {
      {"Equal", {0, 1, 0}},       {"NotEqual", {1, 0, 1}},      {"LessThan", {1, 0, 0}},
      {"GreaterThan", {0, 0, 1}}, {"LessThanEqual", {1, 1, 0}}, {"GreaterThanEqual", {0, 1, 1}}};
  for (const auto& [relation, of_numbers] : relations) {
    for (const bool is_unordered : {false, true}) {
      const std::string op = fmt::format("OpF{}{}", is_unordered ? "Unord" : "Ord", relation);
      Words expected = of_numbers;
      expected.push_back(is_unordered);
      EXPECT_EQ(results_of("%c = " + op + " %bool %f %one\n%y = OpSelect %uint %c %u1 %u0",
                           {bits(0), bits(1), bits(2), kNan}),
                expected)
          << op;
    }
  }
}

TEST(Instructions, RemaindersTakeTheSignThatTheirNameSays) {
  const Words inputs{7, -7U, -6U};
  EXPECT_THAT(results_of("%y = OpSRem %uint %x %u3", inputs), ElementsAre(1, -1U, 0));
  EXPECT_THAT(results_of("%y = OpSMod %uint %x %u3", inputs), ElementsAre(1, 2, 0));
  EXPECT_THAT(results_of("%m = OpSNegate %uint %u3\n%y = OpSMod %uint %x %m", inputs),
              ElementsAre(-2U, -1U, 0));
  EXPECT_THAT(float_results_of("OpFRem %float %f %one", {bits(-1.25)}), ElementsAre(bits(-0.25)));
  EXPECT_THAT(float_results_of("OpFMod %float %f %one", {bits(-1.25)}), ElementsAre(bits(0.75)));
}

TEST(Instructions, NMinAndNMaxPreferTheNumber) {
  const Words inputs{kNan, bits(2)};
  EXPECT_THAT(float_results_of("OpExtInst %float %glsl NMin %f %one", inputs),
              ElementsAre(bits(1), bits(1)));
  EXPECT_THAT(float_results_of("OpExtInst %float %glsl NMax %one %f", inputs),
              ElementsAre(bits(1), bits(2)));
}

TEST(Instructions, FrexpWritesThroughItsPointerAndTakesDenormals) {
  EXPECT_THAT(results_of("%g = OpExtInst %float %glsl Frexp %f %e\n%y = OpLoad %uint %e",
                         {bits(8), 0, 1}, {.variables = "%e = OpVariable %local_ptr Function"}),
              ElementsAre(4, 0, -148U));
}

TEST(Instructions, TheRoundingModeRulesSpecializationConstants) {
  Source source{.body = "%y = OpBitcast %uint %narrow\nOpStore %cell %y\nOpReturn",
                .declarations = R"(%wide_type = OpTypeFloat 64
                                   %wide = OpSpecConstant %wide_type 0x1.000001fp0
                                   %narrow = OpSpecConstantOp %float FConvert %wide)",
                .capabilities = "OpCapability Float64\nOpCapability RoundingModeRTZ",
                .modes = "OpExecutionMode %main LocalSize 1 1 1"};
  EXPECT_THAT(run(compile(source), {0}), ElementsAre(bits(1) + 1));
  source.modes += "\nOpExecutionMode %main RoundingModeRTZ 32";
  EXPECT_THAT(run(compile(source), {0}), ElementsAre(bits(1)));
}

TEST(Instructions, APrivatePointerMayStartAtASharedVariable) {
  const Source source{.declarations = R"(%to_shared = OpTypePointer Workgroup %uint
                                         %to_pointer = OpTypePointer Private %to_shared
                                         %target = OpVariable %to_shared Workgroup
                                         %holder = OpVariable %to_pointer Private %target)"};
  EXPECT_THAT(results_of("OpStore %target %x\n%p = OpLoad %to_shared %holder\n%y = OpLoad %uint %p",
                         {7}, source),
              ElementsAre(7));
}

TEST(Instructions, QuantizingFlushesWhatAHalfCannotHoldNormally) {
  EXPECT_THAT(
      float_results_of("OpQuantizeToF16 %float %f", {bits(1.0003F), bits(-3e-5F), bits(1e6F)}),
      ElementsAre(bits(1), bits(-0.0F), 0x7f800000));
}

TEST(Instructions, NarrowingObeysItsRoundingMode) {
  const std::pair<std::string, Words> modes[] = {{"RTE", {0x3c01, 0xbc00, 0x7c00, 0x3c00}},
                                                 {"RTZ", {0x3c00, 0xbc00, 0x7bff, 0x3c00}},
                                                 {"RTP", {0x3c01, 0xbc00, 0x7c00, 0x3c00}},
                                                 {"RTN", {0x3c00, 0xbc01, 0x7bff, 0x3c00}}};
  for (const auto& [mode, expected] : modes) {
    EXPECT_EQ(
        results_of("%h = OpFConvert %half %f\n%s = OpBitcast %ushort %h\n%y = OpUConvert %uint %s",
                   {bits(1.0009F), bits(-1.0001F), bits(1e6F), bits(1)},
                   {.annotations = "OpDecorate %h FPRoundingMode " + mode}),
        expected)
        << mode;
  }
}

TEST(Instructions, IntegerDotProductsExtendAndSaturate) {
  const Source source{.declarations = R"(%top = OpConstant %uint 0x7ffffffe
                                         %all = OpConstant %uint 0xfffffffe
                                         %low = OpConstant %uint 0x80000001
                                         %w = OpConstant %uint 0xff000002)"};
  const auto dot = [&](const char* op, const char* accumulator) {
    return results_of(
        fmt::format("%y = {} %uint %x %w {} PackedVectorFormat4x8Bit", op, accumulator),
        {0xfe000003}, source)[0];
  };
  EXPECT_EQ(dot("OpSDot", ""), 8);
  EXPECT_EQ(dot("OpUDot", ""), 254 * 255 + 6);
  EXPECT_EQ(dot("OpSUDot", ""), -504U);
  EXPECT_EQ(dot("OpSDotAccSat", "%u1"), 9);
  EXPECT_EQ(dot("OpSDotAccSat", "%top"), 0x7fffffff);
  EXPECT_EQ(dot("OpUDotAccSat", "%all"), 0xffffffff);
  EXPECT_EQ(dot("OpSUDotAccSat", "%low"), 0x80000000);
}

TEST(Instructions, RotationStaysInItsCluster) {
  EXPECT_THAT(
      results_of("%y = OpGroupNonUniformRotateKHR %uint %u3 %x %u1 %u4", {0, 1, 2, 3, 4, 5, 6, 7}),
      ElementsAre(1, 2, 3, 0, 5, 6, 7, 4));
}

TEST(Instructions, HintsAndNonSemanticInstructionsChangeNothing) {
  const ir::Shader shader = compile({.body = R"(OpLine %file 12 0
                  OpAssumeTrueKHR %true
                  %note = OpExtInst %void %notes 7 %x
                  %y = OpExpectKHR %uint %id %u0
                  OpStore %cell %y
                  OpReturn)",
                                     .annotations = R"(%file = OpString "a.comp")",
                                     .capabilities = R"(OpCapability ExpectAssumeKHR
                          %notes = OpExtInstImport "NonSemantic.Notes")"});
  EXPECT_THAT(run(shader, {9, 9, 9}), ElementsAre(0, 1, 2));
  EXPECT_EQ(shader.function[shader.function.last()].line, 12);
}

TEST(Constants, SpecializationReachesOperationsArraysAndTheWorkgroupSize) {
  const Source source{.body = R"(%last = OpAccessChain %shared_ptr %tile %u1
                                 %h = OpBitcast %ushort %narrow
                                 %y = OpUConvert %uint %h
                                 OpStore %cell %y
                                 OpReturn)",
                      .declarations = R"(%n = OpSpecConstant %uint 1
                                         %scale = OpSpecConstant %float 1
                                         %thrice = OpSpecConstantOp %uint IMul %n %u3
                                         %narrow = OpSpecConstantOp %half FConvert %scale
                                         %tile_type = OpTypeArray %uint %thrice
                                         %tile_ptr = OpTypePointer Workgroup %tile_type
                                         %shared_ptr = OpTypePointer Workgroup %uint
                                         %tile = OpVariable %tile_ptr Workgroup
                                         %unused = OpVariable %tile_ptr Workgroup)",
                      .annotations = "OpDecorate %n SpecId 7\nOpDecorate %scale SpecId 2",
                      .modes = "OpExecutionModeId %main LocalSizeId %n %u1 %u2"};
  const Specialization values[] = {{7, 5}, {2, bits(-2)}, {99, 1}};
  const ir::Shader shader = compile(source, {.specializations = values});
  EXPECT_THAT(shader.interface.local_size, ElementsAre(5, 1, 2));
  EXPECT_EQ(shader.interface.shared_bytes, 60);
  EXPECT_THAT(run(shader, {0}), ElementsAre(0xc000));
}

TEST(Pointers, EachLaneMayChooseItsBufferAndStepThroughIt) {
  const Source source{
      .declarations = "%f_type = OpTypeFunction %ptr %ptr\n%null = OpConstantNull %ptr",
      .functions = R"(%advance = OpFunction %ptr None %f_type
                                      %p = OpFunctionParameter %ptr
                                      %start = OpLabel
                                      %q = OpPtrAccessChain %ptr %p %u2
                                      OpReturnValue %q
                                      OpFunctionEnd)"};
  const std::string choose = R"(%mine = OpAccessChain %ptr %data %u0 %u0
                                %theirs = OpAccessChain %ptr %other %u0 %id
                                %is_zero = OpIEqual %bool %x %u0
                                %chosen = OpSelect %ptr %is_zero %mine %theirs
                                %moved = OpFunctionCall %ptr %advance %chosen
                                )";
  EXPECT_THAT(results_of(choose + "%y = OpLoad %uint %moved", {0, 1, 7}, source),
              ElementsAre(7, 103, 104));
  EXPECT_THAT(results_of(choose + "%y = OpPtrDiff %uint %chosen %moved", {0}, source),
              ElementsAre(-2U));
  const std::string as_number = "\n%y = OpSelect %uint %c %u1 %u0";
  EXPECT_THAT(
      results_of(choose + "%c = OpPtrEqual %bool %chosen %mine" + as_number, {1, 0}, source),
      ElementsAre(0, 1));
  EXPECT_THAT(results_of(choose + "%c = OpPtrNotEqual %bool %mine %null" + as_number, {0}, source),
              ElementsAre(1));
}

TEST(Pointers, ADifferenceWithoutAStrideCountsWholeElements) {
  const Source source{.declarations = R"(%pair = OpTypeVector %ulong 2
                                         %pairs = OpTypeRuntimeArray %pair
                                         %table_type = OpTypeStruct %pairs
                                         %table_ptr = OpTypePointer StorageBuffer %table_type
                                         %pair_ptr = OpTypePointer StorageBuffer %pair
                                         %table = OpVariable %table_ptr StorageBuffer)",
                      .annotations = R"(OpDecorate %pairs ArrayStride 16
                                        OpDecorate %table_type Block
                                        OpMemberDecorate %table_type 0 Offset 0
                                        OpDecorate %table DescriptorSet 0
                                        OpDecorate %table Binding 2)"};
  EXPECT_THAT(results_of(R"(%at_x = OpAccessChain %pair_ptr %table %u0 %x
                            %at_3 = OpAccessChain %pair_ptr %table %u0 %u3
                            %y = OpPtrDiff %uint %at_x %at_3)",
                         {8, 3, 1}, source),
              ElementsAre(5, 0, -2U));
}

TEST(Pointers, APhiMayNameABufferFromAnEmptyFirstBlock) {
  const Source source{.functions = R"(%second = OpFunction %void None %action
                                      %empty = OpLabel
                                      OpBranch %next
                                      %next = OpLabel
                                      %p = OpPhi %block_ptr %data %empty
                                      %q = OpPhi %block_ptr %data %empty
                                      %first = OpAccessChain %ptr %q %u0 %u0
                                      OpStore %first %u7
                                      OpReturn
                                      OpFunctionEnd)",
                      .modes = R"(OpEntryPoint GLCompute %second "second"
                                  OpExecutionMode %second LocalSize 1 1 1)"};
  EXPECT_THAT(run(compile(source, {.entry_point = "second"}), {0}), ElementsAre(7));
}

const char* const kTables = R"(%row = OpTypeArray %uint %u3
                               %row_ptr = OpTypePointer Function %row
                               %primes = OpConstantComposite %row %u2 %u3 %u5)";
const char* const kReadTables = R"(%in_a = OpAccessChain %local_ptr %a %x
                                   %in_b = OpAccessChain %local_ptr %b %x
                                   %from_a = OpLoad %uint %in_a
                                   %from_b = OpLoad %uint %in_b
                                   %y = OpIMul %uint %from_a %from_b
                                   OpStore %cell %y
                                   OpReturn)";

ir::Shader with_tables(const std::string& writes) {
  return compile({.body = "OpStore %b %primes\n" + writes + "\n" + kReadTables,
                  .declarations = kTables,
                  .variables = "%a = OpVariable %row_ptr Function %primes\n"
                               "%b = OpVariable %row_ptr Function"});
}

TEST(Variables, ATableThatIsNeverChangedIsKeptOnce) {
  const ir::Shader shader = with_tables("");
  EXPECT_EQ(shader.interface.constant_data.size(), 12);
  EXPECT_EQ(count(shader, Op::StoreVariable), 0);
  EXPECT_THAT(run(shader, {2, 0, 1}), ElementsAre(25, 4, 9));
}

TEST(Variables, ATableThatIsChangedStaysPrivate) {
  const ir::Shader shader =
      with_tables("%first = OpAccessChain %local_ptr %b %u0\nOpStore %first %u7");
  EXPECT_THAT(run(shader, {2, 0, 1}), ElementsAre(25, 14, 9));
}

std::vector<ir::Instruction> all_of(const ir::Shader& shader, Op op) {
  std::vector<ir::Instruction> found;
  for (const ir::Value value : shader.function) {
    if (shader.function.op(value) == op) found.push_back(shader.function[value]);
  }
  return found;
}

TEST(Variables, APushConstantReadNamesWhatItCanReach) {
  const ir::Shader shader = compile({.body = R"(%p = OpAccessChain %member_ptr %pushed %u0
                                                %q = OpAccessChain %member_ptr %pushed %u1 %x
                                                %a = OpLoad %uint %p
                                                %b = OpLoad %uint %q
                                                OpReturn)",
                                     .declarations = R"(%row = OpTypeArray %uint %u3
                                                        %s = OpTypeStruct %uint %row %uint
                                                        %s_ptr = OpTypePointer PushConstant %s
                                                        %member_ptr = OpTypePointer PushConstant %uint
                                                        %pushed = OpVariable %s_ptr PushConstant)",
                                     .annotations = R"(OpDecorate %row ArrayStride 4
                                                       OpMemberDecorate %s 0 Offset 8
                                                       OpMemberDecorate %s 1 Offset 16
                                                       OpMemberDecorate %s 2 Offset 28)"});
  const std::vector<ir::Instruction> loads = all_of(shader, Op::LoadArgument);
  ASSERT_EQ(loads.size(), 2);
  EXPECT_EQ(loads[0].immediate, 8ULL << 32 | 4);
  EXPECT_EQ(loads[1].immediate, 16ULL << 32 | 12);
}

TEST(Variables, ALoadIsReadOnlyOnlyWhereNothingCanAlias) {
  const auto flags = [](const std::string& annotations) {
    return all_of(compile({.annotations = annotations}), Op::LoadBuffer).at(0).flags;
  };
  EXPECT_EQ(flags("OpDecorate %data NonWritable"), ir::kNonWritable);
  EXPECT_EQ(flags("OpMemberDecorate %block 0 NonWritable\nOpDecorate %data Restrict"),
            ir::kReadOnly);
  EXPECT_EQ(
      flags("%group = OpDecorationGroup\nOpDecorate %group Coherent\nOpGroupDecorate %group %data"),
      ir::kVolatile);
}

TEST(Variables, AnUnusedSharedBlockClearsThoseThatItOverlays) {
  const Source source{.declarations = R"(%s = OpTypeStruct %uint
                                         %s_ptr = OpTypePointer Workgroup %s
                                         %member_ptr = OpTypePointer Workgroup %uint
                                         %null = OpConstantNull %s
                                         %unused = OpVariable %s_ptr Workgroup %null
                                         %used = OpVariable %s_ptr Workgroup)",
                      .annotations = "OpDecorate %s Block\nOpMemberDecorate %s 0 Offset 8"};
  Source reading = source;
  reading.body = "%p = OpAccessChain %member_ptr %used %u0\n%y = OpLoad %uint %p\nOpReturn";
  const ir::Shader shader = compile(reading);
  EXPECT_EQ(shader.interface.shared_bytes, 12);
  EXPECT_EQ(count(shader, Op::StoreShared), 1);
  EXPECT_EQ(count(compile(source), Op::StoreShared), 0);
}

TEST(Atomics, ReleaseFencesBeforeAndAcquireAfter) {
  const auto effects = [](uint32_t semantics) {
    const ir::Shader shader =
        compile({.body = "%old = OpAtomicIIncrement %uint %cell %u1 %semantics\nOpReturn",
                 .declarations = fmt::format("%semantics = OpConstant %uint {}", semantics)});
    std::vector<Op> ops;
    for (const ir::Value value : shader.function) {
      const Op op = shader.function.op(value);
      if (op == Op::AtomicBuffer || op == Op::MemoryBarrier) ops.push_back(op);
    }
    return ops;
  };
  EXPECT_THAT(effects(0), ElementsAre(Op::AtomicBuffer));
  EXPECT_THAT(effects(0x42), ElementsAre(Op::AtomicBuffer, Op::MemoryBarrier));
  EXPECT_THAT(effects(0x44), ElementsAre(Op::MemoryBarrier, Op::AtomicBuffer));
}

}  // namespace
}  // namespace genvk::spirv
