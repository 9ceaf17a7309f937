"""What OpenCL C needs beyond the scripts of tests/cases/clspv."""

import json
import math
import random
import struct
from fractions import Fraction

from command_test import SKYLAKE, SOURCE, CommandTest

CASES = SOURCE / "tests/cases/clspv"

# Each invocation replaces the first of its four floats by a function of them.
ONE_CALL = """OpCapability Shader
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %k "k" %id
OpExecutionMode %k LocalSize 16 1 1
OpSource OpenCL_C 120
OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %rows ArrayStride 16
OpMemberDecorate %block 0 Offset 0
OpDecorate %block Block
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%uint3 = OpTypeVector %uint 3
%float = OpTypeFloat 32
%float4 = OpTypeVector %float 4
%rows = OpTypeRuntimeArray %float4
%block = OpTypeStruct %rows
%to_id = OpTypePointer Input %uint3
%to_block = OpTypePointer StorageBuffer %block
%to_row = OpTypePointer StorageBuffer %float4
%zero = OpConstant %uint 0
%id = OpVariable %to_id Input
%data = OpVariable %to_block StorageBuffer
%k = OpFunction %void None %signature
%start = OpLabel
%ids = OpLoad %uint3 %id
%index = OpCompositeExtract %uint %ids 0
%place = OpAccessChain %to_row %data %zero %index
%row = OpLoad %float4 %place
%x = OpCompositeExtract %float %row 0
%y = OpCompositeExtract %float %row 1
%z = OpCompositeExtract %float %row 2
%result = OpExtInst %float %glsl {call}
%new_row = OpCompositeInsert %float4 %result %row 0
OpStore %place %new_row
OpReturn
OpFunctionEnd
"""


class Modules(CommandTest):
    def module_of(self, case):
        script = (CASES / f"{case}.amber").read_text()
        assembly = script.split("\nSHADER ")[1].split("\n", 1)[1].split("\nEND\n")[0]
        return self.write(f"{case}.spvasm", assembly)

    def test_compile_names_every_kernel_and_argument(self):
        module = self.module_of("multi_kernel")
        table = self.genvk("compile", "--json", module)
        self.assertEqual({kernel["entry_point"]: [each["name"] for each in kernel["arguments"]]
                          for kernel in json.loads(table)},
                         {"fill": ["a", "start"], "to_float": ["f", "a", "scale"],
                          "fold": ["f", "out", "t"]})
        text = self.genvk("compile", module)
        self.assertRegex(text, r"kernel to_float\n.*\n  a +storage buffer, set 0, binding 1\n"
                               r"  scale +push constant, 4 bytes at offset 0\n")
        self.assertRegex(text, r"t +local memory, 4-byte elements, .* constant 3\n")
        self.assertEqual(self.genvk("compile", self.write("table.json", table)), text)
        self.assertRegex(self.genvk("compile", "--target-env", "spv1.5",
                                    CASES / "physical_saxpy.spvasm"),
                         r"x +pushed address, 8 bytes at offset 8\n")

    def test_run_takes_buffers_by_their_names_in_the_chosen_kernel(self):
        module = self.module_of("multi_kernel")
        self.assertIn("fill, to_float, fold", self.genvk("run", *SKYLAKE, module, status=2))
        self.genvk("run", *SKYLAKE, module, "--entry", "to_float", "--spec", "0=2", "--push", "0.5",
                   "--buffer", "a=3,8", "--buffer", "f=zeros:2", "--save", "f=f.bin")
        self.assertEqual(struct.unpack("2f", (self.folder / "f.bin").read_bytes()),
                         tuple((a * 37 ^ a >> 2) * 0.5 for a in (3, 8)))

    def test_constant_tables_are_not_copied_for_each_lane(self):
        listing = self.genvk("compile", "--emit", "ir", self.module_of("constant_tables"))
        primes = " ".join(f"{prime} 0 0 0" for prime in (2, 3, 5, 7, 11, 13, 17, 19))
        self.assertRegex(listing, rf"(?m)^constant_data .*{primes}")
        self.assertEqual(listing.count("store"), 1, "only the result is stored")


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


class ErrorBounds(CommandTest):
    """The functions that clvk hands straight to an Intel device, against OpenCL's bounds."""

    def setUp(self):
        super().setUp()
        self.random = random.Random(1)

    def worst_ulps(self, name, exact, rows):
        rows = [tuple(map(single, row)) for row in rows]
        call = " ".join([name, "%x", "%y", "%z"][:1 + len(rows[0])])
        self.write("in", b"".join(struct.pack("4f", *(*row, 0, 0, 0)[:4]) for row in rows))
        self.genvk("run", *SKYLAKE, self.write("call.spvasm", ONE_CALL.format(call=call)),
                   "--buffer", "0=@in", "--groups", str(len(rows) // 16), "--save", "0.0=out")
        results = struct.iter_unpack("4f", (self.folder / "out").read_bytes())
        errors = []
        for row, (result, *_) in zip(rows, results, strict=True):
            self.assertTrue(math.isfinite(result), row)
            ulp = math.ldexp(1, math.frexp(exact(*row))[1] - 24)
            errors.append(abs(result - exact(*row)) / ulp)
        return max(errors)

    def any_size(self):
        return [2 ** self.random.uniform(-120, 120) for _ in range(512)]

    def near_one(self):
        return [1 + sign * 2 ** self.random.uniform(-22, -1) for sign in (1, -1) * 256]

    def test_roots_and_powers_of_two(self):
        rows = list(zip(self.any_size()))
        self.assertLessEqual(self.worst_ulps("Sqrt", math.sqrt, rows), 3)
        self.assertLessEqual(self.worst_ulps("InverseSqrt", lambda x: x ** -0.5, rows), 2)
        exponents = [(math.log2(x),) for x, in rows]
        self.assertLessEqual(self.worst_ulps("Exp2", math.exp2, exponents), 3)

    def test_fma_rounds_once(self):
        # The sum is what rounding the product loses, which an unfused operation gives as 0.
        rows = [(single(x), single(y)) for x, y in zip(self.near_one(), self.near_one())]
        rows = [(x, y, -single(x * y)) for x, y in rows]
        self.assertLessEqual(self.worst_ulps(
            "Fma", lambda x, y, z: float(Fraction(x) * Fraction(y) + Fraction(z)), rows), 0.5)

    def test_the_half_functions(self):
        sizes = self.any_size() + self.near_one()
        exponents = [self.random.uniform(-120, 120) for _ in sizes]
        for name, exact, rows in [
            ("Log2", math.log2, zip(sizes)),
            ("Log", math.log, zip(sizes)),
            ("Exp", math.exp, [(exponent * math.log(2),) for exponent in exponents]),
            ("Pow", math.pow, [(x, e / math.log2(single(x))) for x, e in zip(sizes, exponents)]),
        ]:
            with self.subTest(name):
                self.assertLessEqual(self.worst_ulps(name, exact, rows), 8192)
