"""Denormals and rounding under each float control, from constants and from memory alike."""

import math
import struct

from command_test import CommandTest

GPUS = ["ivb", "hsw", "bdw", "skl", "bxt"]
PRESERVE, FLUSH, TOWARD_ZERO = (4459, 4464), (4460, 4465), (4463, 4468)  # Mode and capability.
CODES = {16: "e", 32: "f", 64: "d"}
NAMES = {16: "float16_t", 32: "float", 64: "double"}
SMALLEST = {16: 2.0 ** -24, 32: 2.0 ** -149, 64: 2.0 ** -1074}

SCRIPT = """#!amber
SHADER compute test GLSL TARGET_ENV spv1.3
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
{modes}
layout(binding = 0) buffer In {{ uint64_t inputs[]; }};
layout(binding = 1) buffer Out {{ uint64_t outputs[]; }};
float16_t from16(uint64_t x) {{ return uint16BitsToFloat16(uint16_t(x)); }}
float from32(uint64_t x) {{ return uintBitsToFloat(uint(x)); }}
double from64(uint64_t x) {{ return uint64BitsToDouble(x); }}
uint64_t bits(float16_t x) {{ return uint64_t(float16BitsToUint16(x)); }}
uint64_t bits(float x) {{ return uint64_t(floatBitsToUint(x)); }}
uint64_t bits(double x) {{ return doubleBitsToUint64(x); }}
uint64_t bits(bool x) {{ return x ? 1ul : 0ul; }}
void main() {{
{body}
}}
END
BUFFER inputs DATA_TYPE uint64 DATA {inputs} END
BUFFER outputs DATA_TYPE uint64 SIZE {count} FILL 7
PIPELINE compute p
  ATTACH test
  BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER outputs AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN p 1 1 1
{expectations}
"""
# GLSL cannot decorate a conversion.
NEAREST_IN_TRUNCATING_SHADER = """#!amber
SHADER compute test SPIRV-ASM TARGET_ENV spv1.4
OpCapability Shader
OpCapability Float16
OpCapability StorageBuffer16BitAccess
OpCapability RoundingModeRTZ
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id %in %out
OpExecutionMode %main LocalSize 1 1 1
OpExecutionMode %main RoundingModeRTZ 16
OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %floats ArrayStride 4
OpDecorate %halves ArrayStride 2
OpDecorate %In Block
OpDecorate %Out Block
OpMemberDecorate %In 0 Offset 0
OpMemberDecorate %Out 0 Offset 0
OpDecorate %in DescriptorSet 0
OpDecorate %in Binding 0
OpDecorate %out DescriptorSet 0
OpDecorate %out Binding 1
OpDecorate %narrow FPRoundingMode RTE
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%float = OpTypeFloat 32
%half = OpTypeFloat 16
%floats = OpTypeRuntimeArray %float
%halves = OpTypeRuntimeArray %half
%In = OpTypeStruct %floats
%Out = OpTypeStruct %halves
%to_id = OpTypePointer Input %uvec3
%to_In = OpTypePointer StorageBuffer %In
%to_Out = OpTypePointer StorageBuffer %Out
%to_float = OpTypePointer StorageBuffer %float
%to_half = OpTypePointer StorageBuffer %half
%zero = OpConstant %uint 0
%id = OpVariable %to_id Input
%in = OpVariable %to_In StorageBuffer
%out = OpVariable %to_Out StorageBuffer
%main = OpFunction %void None %signature
%entry = OpLabel
%ids = OpLoad %uvec3 %id
%i = OpCompositeExtract %uint %ids 0
%source = OpAccessChain %to_float %in %zero %i
%wide = OpLoad %float %source
%narrow = OpFConvert %half %wide
%target = OpAccessChain %to_half %out %zero %i
OpStore %target %narrow
OpReturn
OpFunctionEnd
END
BUFFER inputs DATA_TYPE uint32 DATA {inputs} END
BUFFER outputs DATA_TYPE uint16 SIZE {count} FILL 7
PIPELINE compute p
  ATTACH test
  BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER outputs AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN p {count} 1 1
EXPECT outputs IDX 0 EQ {outputs}
"""


def bits(size, value):
    return int.from_bytes(struct.pack("<" + CODES[size], value), "little")


class Denormals(CommandTest):
    def check(self, mode, size, rows, gpus=GPUS):
        """Each row is the size and the value of `x`, an expression, and the bits that it gives."""
        body, expectations = [], []
        for i, (its_size, value, expression, expected) in enumerate(rows):
            for source in (f"inputs[{i}]", f"{bits(its_size, value):#x}ul"):
                expectations.append(f"EXPECT outputs IDX {8 * len(body)} EQ {expected}")
                body.append(f"{{ {NAMES[its_size]} x = from{its_size}({source}); "
                            f"outputs[{len(body)}] = bits({expression}); }}")
        modes = mode and (f'spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], '
                          f'capabilities = [{mode[1]}], {mode[0]}, {size});')
        script = self.write("denormals.amber", SCRIPT.format(
            modes=modes or "", body="\n".join(body), count=len(body),
            inputs=" ".join(str(bits(*row[:2])) for row in rows),
            expectations="\n".join(expectations)))
        for gpu in gpus:
            with self.subTest(gpu=gpu, size=size):
                self.genvk("run", "--sim", gpu, script)

    def test_sign_agrees_with_the_comparisons_where_the_shader_sets_no_mode(self):
        rows = [(size, sign * SMALLEST[size] * 3,
                 f"bits(sign(x)) << {65 - size} == "  # The shift drops the sign bit.
                 f"(x != {name}(0) ? {bits(size, 1):#x}ul : 0ul) << {65 - size}", 1)
                for size, name in NAMES.items() for sign in (1, -1)]
        self.check(None, 0, rows)

    def test_no_result_is_a_denormal_where_floats_are_flushed(self):
        tiny = SMALLEST[32] * 3
        expressions = ["sign(x)", "abs(x)", "-(-x)", "x * 1.0", "max(x, x)", "ldexp(x, 0)",
                       "faceforward(x, 1.0, -1.0)", "length(x)", "double(x)", "sin(x)", "atan(x)",
                       "x * 1e-10 * 1e30", "mod(x, 1.0)", "fract(x)", "ceil(x)"]
        self.check(FLUSH, 32, [(32, tiny, text, 0) for text in expressions] + [
            (32, tiny, "-x", bits(32, -0.0)), (64, tiny, "float(x)", 0),
            (32, 1e-30, "x * 1e-10 * 1e30", 0)])

    def test_denormals_count_as_numbers_where_they_are_preserved(self):
        for size, gpus in ((16, ["ivb", "skl", "bxt"]), (32, GPUS[2:]), (64, GPUS)):
            tiny = SMALLEST[size] * 3
            rows = [(size, tiny, "sign(x)", bits(size, 1)),
                    (size, -tiny, "sign(x)", bits(size, -1)),
                    (size, tiny, "-x", bits(size, -tiny)), (size, tiny, "ceil(x)", bits(size, 1)),
                    (size, tiny, "ldexp(x, 1)", bits(size, 2 * tiny))]
            if size == 32:
                rows += [(32, tiny, f"abs(atan(x, x + x) - {math.atan(0.5)}) < 1e-5", 1),
                         # Rounded first to 2^-126 times it, this would end as a tie, and go to 0.
                         (32, 0.5 + 2.0 ** -24, "ldexp(x, -149)", 1)]
            self.check(PRESERVE, size, rows, gpus)

    def test_rounding_toward_zero_is_the_same_for_constants(self):
        self.check(TOWARD_ZERO, 32, [(32, 1, "x - 1e-10", bits(32, 1) - 1),
                                     (64, 1, "x - 1e-30lf", bits(64, 1) - 1)], ["hsw", "skl"])

    def test_a_conversion_may_ask_for_the_nearest_half_in_a_shader_that_truncates(self):
        finite = [1.0004, 1.0006, -1.0006, 2049, 2051, -2051, 65519, 2.0 ** -25, 3 * 2.0 ** -25]
        cases = [(value, value) for value in finite] + [
            (65520, math.inf), (-1e30, -math.inf), (math.inf, math.inf)]
        script = self.write("nearest.amber", NEAREST_IN_TRUNCATING_SHADER.format(
            inputs=" ".join(str(bits(32, value)) for value, _ in cases), count=len(cases),
            outputs=" ".join(str(bits(16, value)) for _, value in cases)))
        for gpu in ("ivb", "bdw", "skl"):
            with self.subTest(gpu):
                self.genvk("run", "--sim", gpu, script)

    def test_conversions_out_of_range_are_the_same_for_constants(self):
        # The sum with a zero from memory hides the constant from the compiler.
        self.check(None, 0, [(32, value, f"{name}(x) == {name}(x + from32(inputs[0] >> 32))", 1)
                             for name in ("int8_t", "uint16_t", "int", "int64_t", "uint64_t")
                             for value in (1e30, -1e30, 70000)], ["ivb", "chv", "skl"])
