#include <fmt/format.h>

#include <algorithm>

#include "tests/unit/spirv_frontend/fixture.h"

namespace genvk::spirv {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Options kMain{.entry_point = "main"};
constexpr Options kSecond{.entry_point = "second"};

/// Adds an entry point %second of that model, with that body.
Source with_second(Source source, const std::string& model, const std::string& body) {
  source.modes = fmt::format("OpEntryPoint {} %second \"second\"\n{}\n", model, source.modes);
  if (model == "GLCompute") source.modes += "OpExecutionMode %second LocalSize 2 1 1";
  source.functions += fmt::format(
      "%second = OpFunction %void None %action\n%start = OpLabel\n{}\nOpReturn\nOpFunctionEnd",
      body);
  return source;
}

TEST(EntryPoints, EachHasItsOwnSharedLayoutAndInitialization) {
  const Source source = with_second({.body = "OpStore %a %x\nOpStore %b %x\nOpReturn",
                                     .declarations = R"(
      %tile_type = OpTypeStruct %uint
      %tile_ptr = OpTypePointer Workgroup %tile_type
      %word_ptr = OpTypePointer Workgroup %uint
      %null = OpConstantNull %tile_type
      %tile = OpVariable %tile_ptr Workgroup %null
      %a = OpVariable %word_ptr Workgroup
      %b = OpVariable %word_ptr Workgroup)",
                                     .annotations = R"(OpDecorate %tile_type Block
                                                       OpMemberDecorate %tile_type 0 Offset 0
                                                       OpDecorate %tile Aliased)"},
                                    "GLCompute", "%t = OpLoad %tile_type %tile");
  const ir::Shader first = compile(source, kMain);
  EXPECT_EQ(first.interface.shared_bytes, 8);
  EXPECT_EQ(count(first, ir::Op::ControlBarrier), 0);
  EXPECT_TRUE(first.has_distinct_bindings);
  const ir::Shader second = compile(source, kSecond);
  EXPECT_EQ(second.interface.shared_bytes, 4);
  EXPECT_EQ(count(second, ir::Op::ControlBarrier), 1);
  EXPECT_FALSE(second.has_distinct_bindings);
}

TEST(EntryPoints, WhatOnlyAnotherStageUsesIsLeftAlone) {
  const Source source =
      with_second({.declarations = R"(%wide = OpTypeVector %float 8
                                                        %out_ptr = OpTypePointer Output %wide
                                                        %out = OpVariable %out_ptr Output)",
                   .capabilities = R"(OpCapability MultiView
                                                        OpCapability ClipDistance
                                                        OpCapability DemoteToHelperInvocation)"},
                  "Fragment", "%v = OpLoad %wide %out\nOpDemoteToHelperInvocation");
  EXPECT_EQ(refusal(assemble(source)), "(accepted)");
}

TEST(EntryPoints, EachTakesItsOwnWorkgroupSizeConstant) {
  Source source{.declarations = R"(%uvec3 = OpTypeVector %uint 3
                                   %eight = OpConstantComposite %uvec3 %u8 %u1 %u1
                                   %six = OpConstantComposite %uvec3 %u6 %u1 %u1)",
                .annotations = R"(OpDecorate %eight BuiltIn WorkgroupSize
                                  OpDecorate %six BuiltIn WorkgroupSize)"};
  source = with_second(source, "GLCompute", "%n = OpCompositeExtract %uint %six 0");
  EXPECT_THAT(compile(source, kMain).interface.local_size, ElementsAre(8, 1, 1));
  EXPECT_THAT(compile(source, kSecond).interface.local_size, ElementsAre(6, 1, 1));
}

TEST(EntryPoints, SharedVariablesMayFillTheLimitToTheByte) {
  const ir::Shader shader = compile({.body = R"(%p = OpAccessChain %byte_ptr %many %x
                                                %y = OpLoad %uchar %p
                                                OpStore %one %y
                                                OpReturn)",
                                     .declarations = R"(%n = OpConstant %uint 65535
                                                        %bytes = OpTypeArray %uchar %n
                                                        %bytes_ptr = OpTypePointer Workgroup %bytes
                                                        %byte_ptr = OpTypePointer Workgroup %uchar
                                                        %many = OpVariable %bytes_ptr Workgroup
                                                        %one = OpVariable %byte_ptr Workgroup)"});
  EXPECT_EQ(shader.interface.shared_bytes, 65536);
}

TEST(NewerModules, DebugInformationIsSkipped) {
  Words words = assemble(Source{.body = "%note = OpExtInst %void %set 77 %x\nOpReturn",
                                .capabilities = R"(%set = OpExtInstImport "NonSemantic.Future")",
                                .modes = "OpExecutionMode %main LocalSize 8 1 1\nOpSource !99 1"});
  constexpr uint32_t kExtInstOfSixWords = 6 << 16 | 12;
  const auto note = std::ranges::find(words, kExtInstOfSixWords);
  ASSERT_NE(note, words.end());
  *note = 6 << 16 | 4433;
  EXPECT_EQ(refusal(words), "(accepted)");
}

TEST(NewerModules, AnUnknownCapabilityIsCalledUnsupportedWithItsExtension) {
  EXPECT_THAT(refusal(assemble(Source{.capabilities = R"(OpCapability !60000
                                                         OpExtension "SPV_KHR_future")"})),
              AllOf(HasSubstr("not supported"), HasSubstr("SPV_KHR_future")));
}

TEST(OpaqueValues, AreCopiedAndTakenFromArrays) {
  const ir::Shader shader = compile({.body = R"(
      %all = OpLoad %pair %images
      %same = OpCopyObject %pair %all
      %one = OpCompositeExtract %image %same 1
      %again = OpCopyObject %image %one
      %read = OpImageRead %uvec4 %again %x
      %p = OpAccessChain %image_ptr %images %u0
      %q = OpCopyObject %image_ptr %p
      %texel = OpImageTexelPointer %texel_ptr %q %x %u0
      %copy = OpCopyObject %texel_ptr %texel
      %old = OpAtomicIAdd %uint %copy %u1 %u0 %u1
      OpReturn)",
                                     .declarations = R"(
      %image = OpTypeImage %uint 1D 0 0 0 2 R32ui
      %pair = OpTypeArray %image %u2
      %pair_ptr = OpTypePointer UniformConstant %pair
      %image_ptr = OpTypePointer UniformConstant %image
      %texel_ptr = OpTypePointer Image %uint
      %images = OpVariable %pair_ptr UniformConstant)",
                                     .annotations = "OpDecorate %images Binding 2"});
  const ir::Function& function = shader.function;
  std::vector<uint64_t> elements;
  for (const ir::Value value : function) {
    if (function.op(value) != ir::Op::LoadImage && function.op(value) != ir::Op::AtomicImage)
      continue;
    elements.push_back(function[function.operand(function.operand(value, 0), 0)].immediate);
  }
  EXPECT_THAT(elements, ElementsAre(1, 0));
}

}  // namespace
}  // namespace genvk::spirv
