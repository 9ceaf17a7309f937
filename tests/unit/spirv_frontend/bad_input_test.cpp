#include <fmt/format.h>

#include <fstream>
#include <random>
#include <sstream>

#include "gen_ir/passes.h"
#include "tests/unit/spirv_frontend/fixture.h"
#include "tests/unit/spirv_frontend/random_flow.h"

namespace genvk::spirv {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal_of(const Source& source) { return refusal(assemble(source)); }

Words with_word(size_t index, uint32_t word) {
  Words words = assemble(Source{});
  words.at(index) = word;
  return words;
}

TEST(BadInput, TheHeaderAndTheFramingAreChecked) {
  EXPECT_THAT(refusal({}), HasSubstr("shorter than the header"));
  EXPECT_THAT(refusal(with_word(0, 0x03022307)), HasSubstr("magic number"));
  EXPECT_THAT(refusal(with_word(1, 0x00010700)), HasSubstr("SPIR-V 1.7"));
  EXPECT_THAT(refusal(with_word(3, 4)), HasSubstr("id bound"));
  EXPECT_THAT(refusal(with_word(3, ~0U)), HasSubstr("limit of 4194304 ids"));
  EXPECT_THAT(refusal(with_word(5, 17)), HasSubstr("OpCapability at word 5: its length is 0"));
  EXPECT_THAT(refusal(with_word(5, 0xffff0011)), HasSubstr("past the end"));
}

TEST(BadInput, WhatIsUnsupportedIsNamed) {
  EXPECT_EQ(refusal_of({.capabilities = "OpCapability Geometry"}),
            "capability Geometry is not supported");
  EXPECT_THAT(refusal_of({.body = "%y = OpDPdx %uint %x\nOpReturn"}), HasSubstr("OpDPdx"));
  EXPECT_THAT(refusal_of({.body = "OpKill"}), HasSubstr("OpKill"));
  EXPECT_THAT(refusal_of({.annotations = "OpDecorate %index BuiltIn FragCoord"}),
              HasSubstr("FragCoord"));
  EXPECT_THAT(refusal_of({.modes = R"(OpEntryPoint Kernel %main "k")"}), HasSubstr("clspv"));
}

TEST(BadInput, EntryPointsAreChosenByName) {
  const Words words = assemble(Source{.modes = R"(OpEntryPoint GLCompute %main "second"
                                                  OpEntryPoint Vertex %main "draw"
                                                  OpExecutionMode %main LocalSize 1 1 1)"});
  EXPECT_THAT(list_entry_points(words), ElementsAre("main", "second"));
  EXPECT_EQ(translate(words, {.entry_point = "second"}).name, "second");
  EXPECT_THAT(refusal(words), HasSubstr(R"(choose one of "main", "second")"));
  EXPECT_THAT(refusal(words, {.entry_point = "draw"}),
              HasSubstr(R"(no compute entry point "draw")"));
}

TEST(BadInput, OperandsAreChecked) {
  EXPECT_THAT(refusal_of({.body = "%y = OpFAdd %float %x %x\nOpReturn"}),
              AllOf(HasSubstr("OpFAdd"), HasSubstr("floats")));
  EXPECT_THAT(refusal_of({.body = "%y = OpIAdd %ulong %x %x\nOpReturn"}), HasSubstr("wrong type"));
  EXPECT_THAT(refusal_of({.body = "%y = OpIAdd %uint %y %x\nOpReturn"}),
              HasSubstr("defined before"));
  EXPECT_THAT(refusal_of({.body = "%y = OpCompositeExtract %uint %x 0\nOpReturn"}),
              HasSubstr("range"));
  EXPECT_THAT(refusal_of({.body = "OpStore %index %x\nOpReturn"}), HasSubstr("read-only"));
  EXPECT_THAT(refusal_of({.body = "%y = OpLoad %block %data\nOpReturn"}),
              HasSubstr("run-time array"));
}

TEST(BadInput, AnExplicitLayoutMustBeAligned) {
  EXPECT_THAT(refusal_of({.annotations = "OpMemberDecorate %block 0 Offset 2"}),
              HasSubstr("misaligned"));
  EXPECT_THAT(refusal_of({.annotations = "OpDecorate %dwords ArrayStride 6"}),
              HasSubstr("misaligned"));
}

TEST(BadInput, ControlFlowIsChecked) {
  const std::string split = R"(%c = OpIEqual %bool %x %u0
                               OpBranchConditional %c %a %b
                               %a = OpLabel
                               %y = OpIAdd %uint %x %x
                               OpBranch %b
                               %b = OpLabel
                               )";
  EXPECT_THAT(refusal_of({.body = split + "OpStore %cell %y\nOpReturn"}),
              HasSubstr("not dominate"));
  EXPECT_THAT(refusal_of({.body = split + "%z = OpPhi %uint %y %a\nOpReturn"}),
              HasSubstr("lacks a value"));
  EXPECT_THAT(refusal_of({.body = split + "OpBranch %a"}), HasSubstr("goes back"));
  EXPECT_THAT(refusal_of({.body = split}), HasSubstr("no terminator"));
  EXPECT_THAT(refusal_of({.body = "%y = OpFunctionCall %void %main\nOpReturn"}),
              HasSubstr("recursion"));
}

/// Functions that each call the next `calls` times.
Source call_tree(int depth, int calls) {
  Source source{.body = "%y = OpFunctionCall %void %f0\nOpReturn"};
  for (int level = 0; level <= depth; ++level) {
    source.functions +=
        fmt::format("%f{0} = OpFunction %void None %action\n%l{0} = OpLabel\n", level);
    for (int call = 0; call < calls && level < depth; ++call) {
      source.functions +=
          fmt::format("%c{}_{} = OpFunctionCall %void %f{}\n", level, call, level + 1);
    }
    source.functions += "OpReturn\nOpFunctionEnd\n";
  }
  return source;
}

Source with_array(const std::string& storage, uint32_t length) {
  return {.body = "%y = OpLoad %array %v\nOpReturn",
          .declarations = fmt::format(R"(%n = OpConstant %uint {1}
                                         %array = OpTypeArray %uint %n
                                         %array_ptr = OpTypePointer {0} %array
                                         %v = OpVariable %array_ptr {0})",
                                      storage, length)};
}

TEST(Limits, EachIsNamed) {
  EXPECT_EQ(refusal_of(call_tree(100, 1)), "(accepted)");
  EXPECT_THAT(refusal_of(call_tree(200, 1)), HasSubstr("limit of 128 nested calls"));
  EXPECT_THAT(refusal_of(call_tree(60, 2)), HasSubstr("inlining"));
  EXPECT_THAT(refusal_of(with_array("Private", 1U << 30)), HasSubstr("Private variable"));
  EXPECT_THAT(refusal_of(with_array("Workgroup", 16385)),
              HasSubstr("65536 bytes of shared memory"));
  EXPECT_THAT(refusal_of({.modes = "OpExecutionMode %main LocalSize 65536 65536 1"}),
              HasSubstr("1024 invocations"));

  Source deep_type{.declarations = "%t0 = OpTypeStruct %uint\n"};
  for (int i = 0; i < 300; ++i)
    deep_type.declarations += fmt::format("%t{} = OpTypeStruct %t{}\n", i + 1, i);
  EXPECT_THAT(refusal_of(deep_type), HasSubstr("255 levels"));

  Source deep_branches{.body = "%c = OpIEqual %bool %x %u0\n"};
  for (int i = 0; i < 5000; ++i) {
    deep_branches.body += fmt::format("OpBranchConditional %c %b{0} %end\n%b{0} = OpLabel\n", i);
  }
  deep_branches.body += "OpBranch %end\n%end = OpLabel\nOpReturn";
  EXPECT_THAT(refusal_of(deep_branches), HasSubstr("4096 nested"));
}

std::vector<Words> modules_to_mutate() {
  std::vector<Words> modules;
  for (uint32_t seed = 0; seed < 10; ++seed) modules.push_back(assemble(RandomFlow(seed).source()));
  for (const char* name : {"atomics", "constant_tables", "half_arith", "image_linear", "ptr_calls",
                           "ptr_select", "struct_arg_array", "subgroups", "vec3"}) {
    std::ostringstream script;
    script << std::ifstream(fmt::format("{}/{}.amber", CLSPV_CASES, name)).rdbuf();
    const std::string text = script.str();
    const size_t start = text.find("OpCapability");
    modules.push_back(assemble(text.substr(start, text.find("\nEND", start) - start)));
  }
  return modules;
}

TEST(BadInput, AMutatedModuleIsRefusedOrGivesValidIr) {
  std::mt19937 random(2);
  int accepted = 0;
  for (const Words& module : modules_to_mutate()) {
    const std::string entry = list_entry_points(module).at(0);
    for (int round = 0; round < 1000; ++round) {
      Words words = module;
      uint32_t& word = words[random() % words.size()];
      const uint32_t choices[] = {words[random() % words.size()], word + 1, word - 1,
                                  static_cast<uint32_t>(random() % words[3]),
                                  word ^ (1U << random() % 32)};
      word = choices[random() % std::size(choices)];
      ir::Shader shader;
      try {
        shader = translate(words, {.entry_point = entry});
      } catch (const ir::CompileError&) {
        continue;
      }
      ++accepted;
      ASSERT_NO_THROW(ir::verify(shader));
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace genvk::spirv
