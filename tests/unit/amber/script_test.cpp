#include "amber/parse/load.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "amber/model/expectations.h"

namespace genvk::amber {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Script parse(const std::string& body) { return parse_script("t.amber", "#!amber\n" + body); }

std::string error_of(const std::string& body) {
  try {
    Script script = parse(body);
    build_shaders(script);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

template <typename T>
std::vector<T> contents_of(const std::string& declaration) {
  const std::vector<uint8_t> bytes = parse("BUFFER b " + declaration).buffers[0].bytes;
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

/// The failure of the script's one expectation, on its buffers as they start.
std::string failure_of(const std::string& body,
                       const std::vector<Tolerance>& extra_tolerances = {}) {
  const Script script = parse(body);
  const Buffer& first = script.buffers[0];
  const auto& action = script.commands[0].action;
  if (const auto* color = std::get_if<ExpectColor>(&action))
    return check(*color, first, first.bytes).failure;
  if (const auto* values = std::get_if<ExpectValues>(&action))
    return check(*values, first, first.bytes, extra_tolerances).failure;
  return check(std::get<ExpectBuffer>(action), first, first.bytes, script.buffers[1].bytes,
               extra_tolerances)
      .failure;
}

// Lines 2 to 6.
constexpr char kShader[] = R"(SHADER compute s GLSL
#version 450
layout(binding = 1) buffer B { uint data[]; };
void main() { data[0] = 1; }
END
)";

TEST(DataTypes, FollowTheirLayout) {
  EXPECT_THAT(contents_of<int16_t>("DATA_TYPE vec3<int16> DATA 1 2 3 4 5 -6 END"),
              ElementsAre(1, 2, 3, 0, 4, 5, -6, 0));
  EXPECT_THAT(contents_of<float>("DATA_TYPE mat2x2<float> DATA 1 2 3 4 END"),
              ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(contents_of<float>("DATA_TYPE mat2x2<float> STD140 DATA 1 2 3 4 END"),
              ElementsAre(1, 2, 0, 0, 3, 4, 0, 0));
  EXPECT_THAT(contents_of<int>("DATA_TYPE int32[] STD140 DATA 7 END"), ElementsAre(7, 0, 0, 0));
  EXPECT_THAT(contents_of<int8_t>("DATA_TYPE R8G8B8_SNORM DATA 1 -2 3 END"), ElementsAre(1, -2, 3));
}

TEST(DataTypes, KeepEveryBitOfLargeIntegers) {
  EXPECT_THAT(
      contents_of<uint64_t>("DATA_TYPE uint64 DATA 18446744073709551615 0x8000000000000001 -2 END"),
      ElementsAre(UINT64_MAX, 0x8000000000000001, UINT64_MAX - 1));
  EXPECT_THAT(contents_of<uint8_t>("DATA_TYPE uint8 SIZE 3 SERIES_FROM 1 INC_BY -1"),
              ElementsAre(1, 0, 255));
}

TEST(DataTypes, EveryHalfFloatSurvivesItsText) {
  const Scalar half{Scalar::Kind::Float, 2};
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const Number value = half.load(reinterpret_cast<const uint8_t*>(&bits));
    ASSERT_EQ(std::isnan(value), (bits & 0x7fff) > 0x7c00);
    uint32_t stored = 0;
    half.store(*half.parse(half.text(value)), reinterpret_cast<uint8_t*>(&stored));
    ASSERT_TRUE(std::isnan(value) || stored == bits) << bits;
  }
  EXPECT_THAT(contents_of<uint16_t>("DATA_TYPE float16 DATA 1 -2.5 65504 1e9 6e-8 END"),
              ElementsAre(0x3c00, 0xc100, 0x7bff, 0x7c00, 1));
}

TEST(Structures, TakeOffsetsAndStrides) {
  const Script script = parse(R"(STRUCT inner STRIDE 12
      int32 a OFFSET 4
    END
    STRUCT outer
      inner b
      mat2x2<int32> c MATRIX_STRIDE 12 OFFSET 12
      int32[] d ARRAY_STRIDE 8
      int32 e
    END
    BUFFER b DATA_TYPE outer SIZE 1 SERIES_FROM 1 INC_BY 1)");
  std::vector<int> words(script.buffers[0].bytes.size() / sizeof(int));
  std::memcpy(words.data(), script.buffers[0].bytes.data(), script.buffers[0].bytes.size());
  EXPECT_THAT(words, ElementsAre(0, 1, 0, 2, 3, 0, 4, 5, 0, 6, 0, 7));
}

TEST(Structures, AreComparedMemberByMember) {
  const std::string start =
      "STRUCT s\nint8 a\nfloat b\nEND\nBUFFER x DATA_TYPE s DATA -1 0.5 2 1.5 END\n"
      "BUFFER y DATA_TYPE s SIZE 2 FILL -1\nEXPECT x ";
  EXPECT_EQ(failure_of(start + "IDX 4 EQ 0.5 2 1.5"), "");
  EXPECT_EQ(failure_of(start + "IDX 8 EQ 2 2.5"), "x[3] (IDX 12): expected 2.5, actual 1.5");
  EXPECT_THAT(failure_of(start + "EQ_BUFFER y"),
              StartsWith("x[1] (IDX 4): expected -1, actual 0.5"));
  EXPECT_THAT(error_of(start + "IDX 2 EQ 0"), HasSubstr("no member of the structure starts at"));
}

TEST(Structures, ThatCannotBeLaidOutAreRefused) {
  const std::pair<std::string, std::string> cases[] = {
      {"STRUCT s\nEND", "needs a member"},
      {"STRUCT s\ns again\nEND", "unknown data type 's'"},
      {"STRUCT s\nfloat a\nfloat a\nEND", "already a member named 'a'"},
      {"STRUCT s\nfloat a MATRIX_STRIDE 16\nEND", "is for a matrix"},
      {"STRUCT s STRIDE 4\ndouble a\nEND", "its STRIDE is 4, but its members take 8"},
      {"STRUCT s\ndouble a\nfloat b OFFSET 4\nEND", "the member before it ends at 8"},
      {"STRUCT s\nfloat a\nint32 b\nEND", "expected a number of type int32"},
  };
  for (const auto& [body, error] : cases)
    EXPECT_THAT(error_of(body + "\nBUFFER b DATA_TYPE s SIZE 1 FILL 0.5"), HasSubstr(error));
}

TEST(Parser, JoinsContinuedLinesAndDropsComments) {
  EXPECT_THAT(contents_of<int>("DATA_TYPE \\\n int32\\\n\tDATA 1# 2\n\n3 END # 4"),
              ElementsAre(1, 3));
}

TEST(Parser, NamesTheLineAndTheCause) {
  const std::string buffer = "BUFFER b DATA_TYPE int32 DATA 1 2 END\n";
  const std::pair<std::string, std::string> cases[] = {
      {"\nDRAW", "t.amber:3: expected a statement"},
      {"BUFFER b DATA_TYPE vec5<float> SIZE 1", "t.amber:2: unknown data type 'vec5<float>'"},
      {"BUFFER b DATA_TYPE uint8 DATA 1\n256 END",
       "t.amber:3: expected a number of type uint8, found '256'"},
      {"BUFFER b DATA_TYPE int32 DATA 1.5 END", "t.amber:2: expected a number of type int32"},
      {"BUFFER b DATA_TYPE float DATA 1,5 END", "t.amber:2: expected a number of type float"},
      {"BUFFER b DATA_TYPE int32 DATA 1\n2\n", "t.amber:2: this DATA has no END"},
      {"BUFFER b DATA_TYPE double SIZE 4000000000 FILL 0", "t.amber:2: the limit on a buffer"},
      {"BUFFER b DATA_TYPE int32 SIZE -1 FILL 0",
       "t.amber:2: expected a number that is not negative"},
      {"BUFFER b DATA_TYPE int32 FILE TEXT none.txt", "t.amber:2: none.txt: cannot read"},
      {"IMAGE b FORMAT R8_UINT DIM_2D WIDTH 2 HEIGHT 2 DATA 1 END",
       "t.amber:2: the image is 2 x 2 x 1"},
      {buffer + buffer, "t.amber:3: there is already a buffer named 'b'"},
      {buffer + "EXPECT c IDX 0 EQ 1", "t.amber:3: unknown buffer 'c'"},
      {buffer + "EXPECT b IDX 4 EQ 1 2", "t.amber:3: the values end at byte 12"},
      {buffer + "EXPECT b IDX 0 EQ", "t.amber:3: expected a number of type int32 before the end"},
      {"DEVICE_FEATURE shaderInt65", "t.amber:2: expected the name of a Vulkan feature"},
      {"PIPELINE graphics p\nEND", "t.amber:2: expected 'compute'"},
      {"# genvk capture, format 2\n", "t.amber:2: this capture has format 2"},
      {"SHADER compute s GLSL\n#version 450\n\nvoid main() { x; }\nEND",
       "t.amber:5: 'x' : undeclared"},
      {"SHADER compute s SPIRV-ASM\nOpCapability Shader\nOpNonsense\nEND",
       "t.amber:4: Invalid Opcode name"},
      {"SHADER compute s SPIRV-HEX\n01 02 03 04\nEND", "t.amber:3: not a SPIR-V module"},
  };
  for (const auto& [body, error] : cases) EXPECT_THAT(error_of(body), StartsWith(error));
}

TEST(Parser, ChecksBindingsAgainstTheShader) {
  const std::string start =
      std::string(kShader) + "BUFFER b DATA_TYPE int32 SIZE 4\nPIPELINE compute p\nATTACH s";
  const std::string slot = " DESCRIPTOR_SET 0 BINDING 1";
  EXPECT_EQ(error_of(start + "\nBIND BUFFER b AS storage" + slot + "\nEND"), "no error");
  EXPECT_THAT(error_of(start + "\nEND"), HasSubstr(":8: the shader uses" + slot + ", but nothing"));
  EXPECT_THAT(error_of(start + "\nBIND BUFFER b AS uniform" + slot + "\nEND"),
              HasSubstr("as storage, not uniform"));
  EXPECT_THAT(error_of(start + "\nBIND BUFFER b AS storage" + slot + " DESCRIPTOR_RANGE 20\nEND"),
              HasSubstr(":10: the range is empty or outside"));
  EXPECT_THAT(error_of(start + " ENTRY_POINT other\nEND"), HasSubstr("no entry point 'other'"));
}

TEST(Parser, ADerivedPipelineReplacesWhatItRepeats) {
  Script script = parse(R"(SHADER compute s GLSL
    #version 450
    layout(local_size_x_id = 3, local_size_y = 2) in;
    void main() {}
    END
    PIPELINE compute a
      ATTACH s SPECIALIZE 3 AS uint32 5
    END
    DERIVE_PIPELINE b FROM a
      ATTACH s SPECIALIZE 3 AS uint32 7
    END)");
  build_shaders(script);
  EXPECT_EQ(script.pipelines[0].workgroup_size(), 10);
  EXPECT_EQ(script.pipelines[1].workgroup_size(), 14);
}

TEST(Expectations, NameTheFirstWrongValue) {
  const std::string buffer = "BUFFER b DATA_TYPE int16 DATA 1 -2 3 4 END\n";
  EXPECT_EQ(failure_of(buffer + "EXPECT b IDX 2 EQ -2 3"), "");
  EXPECT_EQ(failure_of(buffer + "EXPECT b IDX 2 EQ -2 5 6"),
            "b[2] (IDX 4): expected 5, actual 3 (2 of 3 values are wrong)");
  for (const char* holds : {"NE 0", "LT 2", "LE 1", "GT 0", "GE 1"}) {
    EXPECT_EQ(failure_of(buffer + "EXPECT b IDX 0 " + holds), "");
  }
  for (const char* fails : {"NE 1", "LT 1", "LE 0", "GT 1", "GE 2"}) {
    EXPECT_NE(failure_of(buffer + "EXPECT b IDX 0 " + fails), "");
  }
}

TEST(Expectations, ApplyTolerances) {
  const std::string buffer =
      "BUFFER b DATA_TYPE vec2<float> DATA 100 200 nan inf END\nEXPECT b IDX ";
  EXPECT_EQ(failure_of(buffer + "0 TOLERANCE 1% EQ 101 199"), "");
  EXPECT_NE(failure_of(buffer + "0 TOLERANCE 1% EQ 102"), "");
  EXPECT_EQ(failure_of(buffer + "0 TOLERANCE 0 5 EQ 100 205"), "");
  EXPECT_NE(failure_of(buffer + "0 TOLERANCE 0 5 EQ 101 200"), "");
  EXPECT_EQ(failure_of(buffer + "0 EQ 101", {{1, false}}), "");
  EXPECT_EQ(failure_of(buffer + "8 EQ nan inf"), "");
  EXPECT_NE(failure_of(buffer + "8 TOLERANCE 1e30 EQ 0"), "");
  EXPECT_NE(failure_of(buffer + "0 TOLERANCE 1% EQ inf"), "");
  EXPECT_NE(failure_of("BUFFER b DATA_TYPE int32 DATA 1 END\nEXPECT b IDX 0 EQ 2", {{5, false}}),
            "");
}

TEST(Expectations, CompareBuffersAndColours) {
  const std::string images =
      "IMAGE a FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1 DATA 10 20 30 255 END\n"
      "IMAGE b FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1 DATA 10 20 94 255 END\nEXPECT a ";
  EXPECT_EQ(failure_of(images + "EQ_BUFFER b"), "a[2] (IDX 2): expected 94, actual 30");
  EXPECT_EQ(failure_of(images + "RMSE_BUFFER b TOLERANCE 32"), "");
  EXPECT_NE(failure_of(images + "RMSE_BUFFER b TOLERANCE 31"), "");
  EXPECT_EQ(failure_of(images + "EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.25"), "");
  EXPECT_NE(failure_of(images + "EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.24"), "");
  EXPECT_EQ(failure_of(images + "IDX 0 0 SIZE 1 1 EQ_RGBA 30 20 10 255"), "");
  EXPECT_EQ(failure_of(images + "IDX 0 0 SIZE 1 1 EQ_RGB 30 21 10"),
            "a at 0, 0: expected G 21, actual 20");
}

}  // namespace
}  // namespace genvk::amber
