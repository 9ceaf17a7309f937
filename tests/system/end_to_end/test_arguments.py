"""What the command line is given does the right thing, or is refused with the cause."""

import json
import os
import shutil
import struct
import sys

from command_test import BUILD, GENVK, LAVAPIPE, PRIMES, SAXPY, SKYLAKE, CommandTest

HEAP = """#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer Heap { uint words[]; } heap[];
layout(push_constant) uniform Push { uint from, to; };
void main() { uint i = gl_LocalInvocationID.x; heap[to].words[i] = heap[from].words[i] + 1; }
"""
PUSHED = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(constant_id = 0) const uint kCount = 1;
layout(constant_id = 1) const float kGain = 1;
layout(binding = 0) buffer B { float x[]; };
layout(push_constant) uniform P {
  int8_t a; double b; vec3 c; layout(row_major) mat2 m; int d[kCount];
};
void main() { x[0] = a; x[1] = float(b); x[2] = c.z; x[3] = m[1][0]; x[4] = d[kCount - 1] * kGain; }
"""
MIXED = """#version 450
struct Point { vec3 place; int weight; };
layout(binding = 0) buffer B { uint count; float sum; Point points[]; } b;
void main() {
  for (uint i = 0; i < b.count; ++i) b.sum += b.points[i].place.z * b.points[i].weight;
}
"""
# As clspv writes `kernel void k(global float* out, int shift, float gain)` with arguments as words.
CLSPV = """OpCapability Shader
OpExtension "SPV_KHR_non_semantic_info"
%notes = OpExtInstImport "NonSemantic.ClspvReflection.5"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "k"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Out Block
OpMemberDecorate %Out 0 Offset 0
OpDecorate %Push Block
OpMemberDecorate %Push 0 Offset 0
OpMemberDecorate %Push 1 Offset 4
OpDecorate %out DescriptorSet 0
OpDecorate %out Binding 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%Out = OpTypeStruct %float
%Push = OpTypeStruct %uint %uint
%Out_ptr = OpTypePointer StorageBuffer %Out
%float_ptr = OpTypePointer StorageBuffer %float
%Push_ptr = OpTypePointer PushConstant %Push
%out = OpVariable %Out_ptr StorageBuffer
%push = OpVariable %Push_ptr PushConstant
%zero = OpConstant %uint 0
%main = OpFunction %void None %fn
%entry = OpLabel
%all = OpLoad %Push %push
%shift = OpCompositeExtract %uint %all 0
%bits = OpCompositeExtract %uint %all 1
%gain = OpBitcast %float %bits
%real = OpConvertSToF %float %shift
%product = OpFMul %float %real %gain
%place = OpAccessChain %float_ptr %out %zero
OpStore %place %product
OpReturn
OpFunctionEnd
"""


class ShaderData(CommandTest):
    def run_shader(self, *arguments, status=0):
        return self.genvk("run", *SKYLAKE, *arguments, status=status)

    def saxpy(self, push, x="1,2", status=0):
        return self.run_shader(SAXPY, "--buffer", f"x={x}", "--buffer", "y=zeros:2",
                               f"--push={push}", status=status)

    def test_push_constants_take_the_types_of_the_module(self):
        self.write("p.bin", struct.pack("If", 8, 2))
        self.write("p.csv", "8\n2")
        for push in ("8,2", "8.0, 2e0", "8,0x40000000", "@p.bin", "@p.csv"):
            self.assertIn("0: 2 4\n", self.saxpy(push))
        shader = (self.write("p.comp", PUSHED), "--buffer", "x=zeros:5")
        self.assertIn("0: -1 2 5 7 22\n", self.run_shader(
            *shader, "--spec", "0=2", "--spec", "1=2", "--push=-1,2,3,4,5,6,7,8,9,10,11"))
        for push in ("-3,2", "-3,2.0"):
            self.assertIn("0: -6\n", self.run_shader(
                self.write("k.spvasm", CLSPV), "--buffer", "0=0", f"--push={push}"))

    def test_push_constants_that_do_not_suit_the_module_are_refused(self):
        for push, cause in [("8", "2 values, not 1: count (uint32), a (float)"),
                            ("8,2,3", "2 values, not 3"), ("8,,2", "value 2 is missing"),
                            ("0.5,2", "'count' is of type uint32"), ("-1,2", "hold '-1'"),
                            ("8,1e50", "'a' is of type float"),
                            ("@" + self.write("p.bin", b"1234"), "takes 8 bytes")]:
            self.assertIn(cause, self.saxpy(push, status=2))
        self.assertIn("uses no push constants", self.run_shader(
            self.write("m.comp", MIXED), "--buffer", "b=0,0", "--push", "1", status=2))

    def test_a_specialization_that_does_not_fit_is_refused(self):
        for value, kind in (("0=-1", "uint32"), ("0=1.5", "uint32"), ("1=1e50", "float")):
            shader = self.write("p.comp", PUSHED)
            self.assertIn(kind, self.refused("compile", shader, "--spec", value))

    def test_a_block_of_several_types_gives_each_number_its_own(self):
        shader = self.write("m.comp", MIXED)
        self.assertIn("0: 2 -1 0 0 1.5 2 0 0\n",
                      self.run_shader(shader, "--buffer", "b=2,0, 0,0,1.5,2, 0,0,4,-1"))
        for data, cause in (("1", "count (uint32), sum (float)"), ("1,0,1,2,3", "1 short"),
                            ("0.5,0", "type uint32")):
            self.assertIn(cause, self.run_shader(shader, "--buffer", f"b={data}", status=2))

    def test_an_integer_that_does_not_fit_its_buffer_is_refused(self):
        shader = self.write("m.comp", MIXED)
        self.assertIn("type uint32, found '-1'",
                      self.run_shader(shader, "--buffer", "b=-1,0", status=2))
        self.assertIn("type int32, found '2147483648'",
                      self.run_shader(shader, "--buffer", "b=1,0,0,0,0,2147483648", status=2))
        self.assertIn("0: 1 -1 0 0 1 -1\n",
                      self.run_shader(shader, "--buffer", "b=1,0,0,0,1,0xffffffff"))
        # clspv's integers have no sign.
        text = CLSPV.replace("Struct %float", "Struct %float %uint").replace(
            "OpDecorate %Push", "OpMemberDecorate %Out 1 Offset 4\nOpDecorate %Push")
        self.assertIn("0: 2 4294967295\n",
                      self.run_shader(self.write("k.spvasm", text), "--buffer=0=0,-1",
                                      "--push=1,2"))

    def test_an_unsized_array_of_buffers_compiles_and_runs(self):
        shader = self.write("heap.comp", HEAP)
        for gpu in ("ivb", "hsw", "skl"):
            self.genvk("compile", "--gpu", gpu, shader)
            for first, second in (("heap[0]", "heap[1]"), ("heap", "heap")):
                output = self.genvk("run", "--sim", gpu, shader, "--push", "0,1",
                                    "--buffer", f"{first}=5,6", "--buffer", f"{second}=zeros:2")
                self.assertIn("heap[1] (2 x uint32):\n     0: 6 7\n", output)
        self.assertIn("'heap[0]' needs data",
                      self.run_shader(shader, "--push", "0,1", "--buffer", "heap[1]=1", status=2))

    def test_a_file_of_numbers_is_never_taken_for_bytes(self):
        for name in ("DATA.TXT", "n.csv", "N.Csv", "n.tsv", "n.dat", "numbers"):
            self.assertIn("0: 3 5\n", self.saxpy("2,2", "@" + self.write(name, "1.5\n2.5\n")))
        self.write("wide.txt", "1.5\r\n2.5\r\n".encode("utf-16"))
        self.write("raw.dat", struct.pack("2f", 1.5, 2.5))
        for name in ("wide.txt", "raw.dat"):
            self.assertIn("0: 3 5\n", self.saxpy("2,2", "@" + name))
        self.assertIn("name it .bin", self.saxpy("2,2", "@" + self.write("n", "1.5\n2.x\n"), 2))
        self.assertIn("not decoded", self.saxpy("2,2", "@" + self.write("n.npy", bytes(16)), 2))

    def test_an_extension_may_be_in_upper_case(self):
        self.run_shader(self.write("S.COMP", SAXPY.read_text()), "--buffer", "x=1,2", "--buffer",
                        "y=1,1", "--push", "2,2", "--save", "y=Y.TXT", "--save", "y=y.csv")
        self.assertEqual({self.read("Y.TXT"), self.read("y.csv")}, {"3\n5\n"})
        self.write("p.amber", "#!amber\nIMAGE p FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1")
        self.run_shader("p.amber", "--save", "p=P.PNG")
        self.assertEqual((self.folder / "P.PNG").read_bytes()[1:4], b"PNG")
        self.genvk("compile", "--json", "-o", "T.JSON", "S.COMP")
        self.genvk("compile", "--compare", "T.JSON", "T.JSON")


class Outputs(CommandTest):
    def test_a_slip_in_print_or_save_is_refused_before_the_run(self):
        # The device cannot run this script, so the status would be 77 if the run were tried.
        script = self.write("p.amber", PRIMES.read_text() + "DEVICE_FEATURE protectedMemory\n")
        self.genvk("run", *LAVAPIPE, script, "--save", "primes=p.txt", status=77)
        for option, cause in (("--print=prime", "the buffers are primes"),
                              ("--save=prime=p.txt", "the buffers are primes"),
                              ("--save=p.txt", "expected BUFFER=FILE"),
                              ("--save=primes=none/p.txt", "cannot write: No such file"),
                              ("--save=primes=.", "it is a folder")):
            self.assertIn(cause, self.genvk("run", *LAVAPIPE, script, option, status=2))

    def test_two_files_are_not_saved_over_one_another(self):
        self.assertIn("--save takes one",
                      self.refused("run", *LAVAPIPE, PRIMES, PRIMES, "--save", "primes=p.txt"))
        (self.folder / "other").mkdir()
        other = self.write("other/saxpy.comp", MIXED)
        self.assertEqual(self.genvk("run", "--save-spirv", "out", SAXPY, SAXPY, other).split(),
                         ["out/saxpy.saxpy.spv", "out/saxpy.saxpy.2.spv"])

    def test_compile_does_not_write_over_a_shader(self):
        shaders = [self.write(name, MIXED) for name in ("a.comp", "b.comp")]
        self.assertIn("-o a.comp: the output would replace",
                      self.refused("compile", "--json", "-o", *shaders))
        self.assertEqual(self.read("a.comp"), MIXED)

    def test_a_replaced_file_keeps_its_permissions(self):
        table = self.folder / self.write("t.json", "old")
        table.chmod(0o600)
        self.genvk("compile", "--json", "-o", table, SAXPY)
        self.assertIn("simd", table.read_text())
        self.assertEqual(table.stat().st_mode & 0o777, 0o600)

    def test_a_message_holds_no_control_code_or_command_from_its_input(self):
        starts = {"s.amber": "#!amber\n", "s.comp": "#version 450\n", "s.spvasm": ""}
        for name, start in starts.items():
            message = self.refused("compile", self.write(name, start + "\x1b[32mgreen\n"))
            self.assertIn("\\x1b", message)
            self.assertNotIn("\x1b", message)
        self.assertIn("`naga FILE shader", self.refused("compile", self.write("a; b.wgsl", "k")))


class ChoiceOfGpu(CommandTest):
    def test_a_gpu_may_be_named_as_people_write_it(self):
        for name in ("haswell", "HSW", "Haswell GT2", "8086:0412"):
            self.assertIn("Haswell GT2", self.genvk("compile", "--gpu", name, SAXPY))
            self.assertIn("Haswell GT2", self.genvk("devices", "--sim", name))
        self.assertIn("Broxton", self.genvk("compile", "--gpu", "Apollo Lake", SAXPY))
        self.assertIn("Ivy Bridge", self.call(
            BUILD / "bin/gensim", "--gpu", "ivy-bridge", "--", GENVK, "devices"))

    def test_the_wrong_option_names_the_right_one(self):
        self.assertIn("use --gpu", self.refused("compile", "--sim", "hsw", SAXPY))
        for command in (["run", PRIMES], ["exec", "true"], ["devices"], ["selftest"]):
            self.assertIn("use --sim", self.refused(command[0], "--gpu=hsw", *command[1:]))
        self.assertIn("use --gpu", self.call(BUILD / "bin/gensim", "--sim", "hsw", "--", "true",
                                             status=2))

    def test_compile_defaults_to_the_gpu_of_the_machine_or_of_the_table(self):
        self.genvk("exec", "--sim", "hsw", "--", GENVK, "compile", "--json", "-o", "t.json", SAXPY)
        self.assertEqual(json.loads(self.read("t.json"))["gpu"], "Haswell GT2")
        self.assertIn("1 the same", self.genvk(
            "exec", *SKYLAKE, "--", GENVK, "compile", "--compare", "t.json", SAXPY))


class Exec(CommandTest):
    def test_without_a_gpu_the_program_does_not_start(self):
        if "Device 0" in self.genvk("devices"):
            self.skipTest("this machine has a supported GPU")
        self.assertRegex(self.genvk("exec", "--", "touch", "ran", status=1),
                         "(?s)no usable GPU.*--sim")
        self.assertFalse((self.folder / "ran").exists())

    def test_a_layer_that_was_not_built_is_named(self):
        (self.folder / "bin").mkdir()
        shutil.copy(GENVK, self.folder / "bin")
        shutil.copytree(BUILD / "share/genvk/layers", self.folder / "share/genvk/layers")
        for layer in ("profile", "capture"):
            self.assertRegex(
                self.call("bin/genvk", "exec", *LAVAPIPE, f"--{layer}", "out", "--", "true",
                          status=1),
                f"libVkLayer_GENVK_{layer}.so is missing")

    def test_a_layer_that_was_never_loaded_or_wrote_nothing_is_reported(self):
        for layer in ("profile", "capture"):
            start = ("exec", *SKYLAKE, f"--{layer}", layer, "--")
            self.assertIn(f"never loaded the {layer} layer", self.genvk(*start, "true", status=1))
            self.assertIn(f"--{layer} wrote nothing", self.genvk(*start, GENVK, "devices"))
            self.assertNotIn("genvk:", self.genvk(*start, GENVK, "run", PRIMES))

    def test_a_program_under_a_layer_keeps_its_status_and_gets_its_signals(self):
        program = ("import os, signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit(5)); "
                   "os.kill(os.getppid(), signal.SIGTERM); signal.pause()")
        self.genvk("exec", *LAVAPIPE, "--profile", os.devnull, "--", sys.executable, "-c", program,
                   status=5)
