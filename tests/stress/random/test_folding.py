"""What the compiler folds must be what the GPU computes from the same values at run time."""

import random
import re
import struct

from command_test import CommandTest

SAMPLES = 12
COMPARISONS = [f"a {sign} b ? T(1) : T(2)" for sign in ("<", "<=", "==", "!=", ">", ">=")]
ANY = ["a + b", "a - b", "a * b", "-a", "min(a, b)", "max(a, b)", *COMPARISONS]
# No division is by 0 or -1, and no remainder has a negative operand.
INTEGER = [*ANY, "a & b", "a | b", "a ^ b", "~a", "a << (b & T(7))", "a >> (b & T(7))",
           "a / (b & ~T(1) | T(2))", "(a & T(127)) % (b & T(63) | T(1))",
           *(f"T({other}(a))" for other in ("int8_t", "uint8_t", "int16_t", "uint", "int")),
           "T(float(a & T(127)))"]
DWORD = ["T(bitCount(a))", "T(findLSB(a))", "T(findMSB(a))", "bitfieldReverse(a)",
         "bitfieldExtract(a, int(b & T(15)), int(c & T(15)))", "a << (b & T(31))",
         "bitfieldInsert(a, c, int(b & T(15)), int(c & T(15)))", "T(floatBitsToUint(float(a)))"]
FLOAT = [*ANY, "abs(a)", "floor(a)", "ceil(a)", "trunc(a)", "roundEven(a)", "fma(a, b, c)",
         "T(int(a))", "T(uint(abs(a)))", "T(float16_t(float(a)))", "T(float(a))"]
# Each type's code for `struct`, its name in AmberScript, and its expressions.
TYPES = {"int8_t": ("b", "int8", INTEGER), "uint8_t": ("B", "uint8", INTEGER),
         "int16_t": ("h", "int16", INTEGER), "uint16_t": ("H", "uint16", INTEGER),
         "int": ("i", "int32", INTEGER + DWORD), "uint": ("I", "uint32", INTEGER + DWORD),
         "int64_t": ("q", "int64", INTEGER), "uint64_t": ("Q", "uint64", INTEGER),
         "float16_t": ("e", "float16", FLOAT), "float": ("f", "float", FLOAT),
         "double": ("d", "double", FLOAT)}

SCRIPT = """#!amber
{shaders}
BUFFER inputs DATA_TYPE {amber} DATA {inputs} END
BUFFER folded DATA_TYPE {amber} SIZE {count} FILL 0
BUFFER computed DATA_TYPE {amber} SIZE {count} FILL 1
{pipelines}
EXPECT folded EQ_BUFFER computed
"""
SHADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define T {glsl}
layout(binding = 0) buffer In {{ T inputs[]; }};
layout(binding = 1) buffer Out {{ T outputs[]; }};
void main() {{
  T a, b, c;  // glslang folds no variable.
  precise T result;
{body}
}}
"""
PIPELINE = """PIPELINE compute run_{0}
  ATTACH make_{0}
  BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER {0} AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN run_{0} 1 1 1
"""


def number(code, rng):
    """Floats stay clear of denormals and overflow, where Vulkan allows more than one result."""
    if code in "efd":
        value = rng.choice((rng.uniform(1, 200), rng.randint(2, 99) / 2)) * rng.choice((1, -1))
        return struct.unpack(code, struct.pack(code, value))[0]
    size = struct.calcsize(code)
    top = 1 << 8 * size - 1
    bits = rng.choice((0, 1, top - 1, top, 2 * top - 1, *(rng.randrange(2 * top),) * 5))
    return struct.unpack(code, bits.to_bytes(size, "little"))[0]


def literal(value):
    return f"T({value!r}lf)" if isinstance(value, float) else f"T({value % 2 ** 64:#x}ul)"


def shader(glsl, expressions, operands):
    lines = []
    for sample in range(SAMPLES):
        lines.append("a = {}; b = {}; c = {};".format(*operands[3 * sample:3 * sample + 3]))
        lines += [f"result = {text}; outputs[{sample * len(expressions) + i}] = result;"
                  for i, text in enumerate(expressions)]
    return SHADER.format(glsl=glsl, body="\n".join(lines))


class Folding(CommandTest):
    def test_folded_results_equal_computed_ones(self):
        for glsl, (code, amber, expressions) in TYPES.items():
            rng = random.Random(glsl)
            values = [number(code, rng) for _ in range(3 * SAMPLES)]
            shaders = {
                "folded": shader(glsl, expressions, [literal(value) for value in values]),
                "computed": shader(glsl, expressions, [f"inputs[{i}]" for i in range(len(values))])}
            script = self.write("folding.amber", SCRIPT.format(
                shaders="".join(f"SHADER compute make_{name} GLSL TARGET_ENV spv1.3\n{text}END\n"
                                for name, text in shaders.items()),
                amber=amber, inputs=" ".join(map(repr, values)), count=SAMPLES * len(expressions),
                pipelines="".join(map(PIPELINE.format, shaders))))
            with self.subTest(glsl):
                source = self.write("folded.comp", shaders["folded"])
                folded = self.genvk("compile", "--emit", "ir", source)
                self.assertEqual(re.findall(r"%\w+ = (\w+)", folded), [], "some did not fold")
                for gpu in ("ivb", "chv", "skl"):
                    self.genvk("run", "--sim", gpu, script)
