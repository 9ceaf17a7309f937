// A kernel's printf, from the call to the text.

#include "abi/printf.h"

#include <cstring>

#include "tests/unit/gen_ir/interpreter.h"
#include "tests/unit/spirv_frontend/kernel_fixture.h"

namespace genvk::spirv {
namespace {

class Printf : public KernelSource {
 protected:
  /// What one work-item prints into a buffer of that many dwords.
  std::string output_of(const std::string& statements, size_t dwords = 1024) {
    translated =
        translate_kernel(build("kernel void k() {" + statements + "}"), {.local_size = {1, 1, 1}});
    ir::lower_pointers(translated.shader, {});
    ir::lower_resources(translated.shader, {});
    ir::Memory memory{.buffers = {{0, ir::Bytes(4 * dwords)}}};
    ir::interpret(translated.shader, memory);
    buffer.resize(dwords);
    std::memcpy(buffer.data(), memory.buffers[0].data(), 4 * dwords);
    return abi::format_printf_buffer(buffer, translated.printf_strings);
  }

  TranslatedKernel translated;
  Words buffer;
};

TEST_F(Printf, FormatsScalarsVectorsAndStrings) {
  EXPECT_EQ(output_of(R"(
    printf("%d %5u|%-4x|%#o %hhd %ld %c%%\n", -1, 2, 255, 8, 384, -(1L << 40), 'z');
    printf("%.2f %e %g %s|%5.2s\n", 1.5f, 1e10, -INFINITY, get_local_id(0) ? "no" : "yes", "abc");
    printf("%2.1v4hlf %#v2hhx %v3hd %v2lu\n", (float4)(1, 2, 3, 4), (uchar2)(250, 1),
           (short3)(-1, 0, 1), (ulong2)(-1, 0));)"),
            "-1     2|ff  |010 -128 -1099511627776 z%\n"
            "1.50 1.000000e+10 -inf yes|   ab\n"
            "1.0,2.0,3.0,4.0 0xfa,0x1 -1,0,1 18446744073709551615,0\n");
}

TEST_F(Printf, AConversionWithoutAValueOfItsKindIsPrintedAsWritten) {
  EXPECT_EQ(output_of(R"(printf("%f %n %s %d %", 1, 2);)"), "%f %n (null) %d %");
}

TEST_F(Printf, ACallThatDoesNotFitFails) {
  // A record with only a format takes four dwords.
  EXPECT_EQ(output_of(R"(printf("a"); if (printf("b") == 0) printf("%d", 1);)", 14), "ab");
  EXPECT_EQ(output_of(R"(printf("a"); if (printf("b") == 0) printf("%d", 1);)", 15), "ab1");
}

TEST_F(Printf, ADamagedBufferGivesOnlyText) {
  const std::string whole = output_of(R"(printf("%s %v4hlf\n", "a", (float4)(1));)");
  for (size_t i = 0; i < 16; ++i) {
    for (const uint32_t damage : {0U, 3U, 0x10000U, 0xffff0800U, ~0U}) {
      Words words = buffer;
      words[i] = damage;
      EXPECT_LT(abi::format_printf_buffer(words, translated.printf_strings).size(),
                10 * whole.size());
    }
  }
}

}  // namespace
}  // namespace genvk::spirv
