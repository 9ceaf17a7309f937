"""The commands of genvk with OpenCL C and Kernel modules."""

import json
import struct
import unittest
from pathlib import Path

from command_test import BUILD, LAVAPIPE, PRIMES, SAXPY, SKYLAKE
from opencl_test import SMOOTH, OpenclTest

IMPULSE = ("--buffer", "samples=0,0,0,16,0,0,0,0", "--buffer", "result=zeros:8", "--push", "8,2.0")
SMOOTHED = "result (8 x float):\n     0: 0 2 8 12 8 2 0 0\n"

SIZES = """
kernel void sizes(global uint* out) {
  out[0] = get_work_dim(), out[1] = get_global_size(0), out[2] = get_global_size(1);
  out[3] = get_local_size(0), out[4] = get_local_size(1);
}
"""

ARGUMENTS = """
typedef struct { char small; float2 pair; short last; } Mixed;
typedef float real;
kernel void first(global real* out, Mixed m, float3 v, local int* t, uchar c) {
  t[get_local_id(0)] = c;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[0] = m.small, out[1] = m.pair.y, out[2] = m.last, out[3] = v.z, out[4] = t[1];
}
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void second(global int* out) {
  out[get_global_id(0)] = SCALE;
}
kernel void third(read_only image2d_t picture) {}
"""

SCRIPT = """#!amber
SHADER compute program OPENCL-C
kernel void k(global const float* in, global float* out, float2 gain, global ushort* h) {
  const size_t i = get_global_id(0);
  vstore3(vload3(i, in) * gain.y + OFFSET, i, out);
  vstorea_half3_rtz((float3)(1, 2, 65536), i, (global half*)h);
  vstore_half2(vloada_half3(i, (global half*)h).yx, i + 6, (global half*)h);
}
END
BUFFER in DATA_TYPE float SIZE 9 SERIES_FROM 0 INC_BY 1
BUFFER out DATA_TYPE float SIZE 9 FILL -1
BUFFER halves DATA_TYPE uint16 SIZE 18 FILL 0
PIPELINE compute p
  ATTACH program ENTRY_POINT k SPECIALIZE 0 AS uint32 2
  GLOBAL_OFFSET 1
  BIND BUFFER in AS storage KERNEL ARG_NAME in
  BIND BUFFER out KERNEL ARG_NUMBER 1
  SET KERNEL ARG_NAME gain AS vec2<float> 0 2
  BIND BUFFER halves KERNEL ARG_NAME h
  COMPILE_OPTIONS program
    -D OFFSET=1
  END
END
RUN TIMED_EXECUTION p 1 1 1
EXPECT out IDX 0 EQ -1 -1 -1 7 9 11 13 15 17
EXPECT halves IDX 0 EQ 0 0 0 0 0x3c00 0x4000 0x7bff 0 0x3c00 0x4000 0x7bff 0 0 0
EXPECT halves IDX 28 EQ 0x4000 0x3c00 0x4000 0x3c00
"""


class BareKernels(OpenclTest):
    def run_kernel(self, *arguments, status=0):
        return self.genvk("run", *SKYLAKE, *arguments, status=status)

    def test_the_example_runs_as_source_and_as_a_module(self):
        self.assertIn(SMOOTHED, self.run_kernel(SMOOTH, *IMPULSE))
        self.run_kernel(SMOOTH, "--save-spirv", "modules")
        self.assertIn(SMOOTHED, self.run_kernel("modules/smooth.smooth.spv", *IMPULSE))
        self.assertEqual(*(json.loads(self.genvk("compile", "--json", path))["instructions"]
                           for path in (SMOOTH, "modules/smooth.smooth.spv")))

    def test_the_range_comes_from_whichever_sizes_are_given(self):
        self.write("sizes.cl", SIZES)
        for options, expected in (("--groups 3", "1 3 1 1 1"),
                                  ("--local-size 4,2 --groups 2", "2 8 2 4 2"),
                                  ("--spec 0=8", "1 8 1 8 1"),
                                  ("--global-size 6,4 --local-size 3,1", "2 6 4 3 1"),
                                  ("", "1 5 1")):
            self.assertIn(f"0: {expected}",
                          self.run_kernel("sizes.cl", "--buffer=out=zeros:5", *options.split()))
        self.assertIn("do not divide", self.run_kernel(
            "sizes.cl", "--buffer=out=zeros:5", "--global-size=7", "--local-size=2", status=2))
        self.assertIn("lacks work-groups of 65536", self.run_kernel(
            "sizes.cl", "--buffer=out=zeros:5", "--local-size=65536", status=77))

    def test_each_kind_of_argument(self):
        first = (self.write("a.cl", ARGUMENTS), "-DSCALE=3", "--entry=first", "--local-size=2",
                 "--buffer=t=zeros:2", "--arg=m:char,float2,short=-5,1,2.5,300")
        self.assertIn("0: -5 2.5 300 9 200", self.run_kernel(
            *first, "--buffer=out:float=zeros:5", "--push=7,8,9,200"))
        for options, complaint in (
                ("--buffer=out=zeros:5", "'out' is of type real; name its type"),
                ("--buffer=out:float=1 --push=1", "4 values, not 1: v (float3), c (uchar)"),
                ("--buffer=out:float=1 --push=1,2,3,256", "of type uint8, found '256'"),
                ("--buffer=out:float=1 --arg=v:float=1 --push=1", "'v' does not take 4 bytes"),
                ("--push=1,2,3,4", "'out' needs data"),
                ("--buffer=c=1", "this argument takes --arg"),
                ("--buffer=t=1", "given twice"),
                ("--buffer=z=1", "no argument 'z'; it has out, m, v, t, c")):
            self.assertIn(complaint, self.run_kernel(*first, *options.split(), status=2))

    def test_a_program_with_several_kernels(self):
        program = (self.write("a.cl", ARGUMENTS), "--build-options=-DSCALE=3 -cl-mad-enable")
        self.assertIn("has first, second, third", self.run_kernel(*program, status=2))
        self.assertIn("0: 3 3 3 3 0", self.run_kernel(*program, "--entry=second",
                                                      "--buffer=out=zeros:5"))
        self.assertIn("requires work-groups of 4,1,1", self.run_kernel(
            *program, "--entry=second", "--buffer=out=1", "--local-size=1", status=2))
        self.assertIn("needs a script", self.run_kernel(*program, "--entry=third", status=2))
        table = json.loads(self.genvk("compile", "--json", *program))
        self.assertEqual([each["name"] for each in table],
                         ["a.cl:first", "a.cl:second", "a.cl:third"])
        self.assertIn("t              local memory, int*",
                      self.genvk("compile", "--entry=first", *program))

    def test_an_error_names_the_file_and_the_line(self):
        self.write("bad.cl", "\ufeff// A comment.\r\nkernel void k() { missing = 1; }\r\n")
        self.assertIn("bad.cl:2:", self.run_kernel("bad.cl", status=2))
        self.assertIn("bad.cl:2:", self.genvk("compile", "bad.cl", status=2))
        self.assertIn("no kernel", self.refused("compile", self.write("none.cl", "void f() {}")))
        self.assertIn("-frobnicate", self.refused("compile", SMOOTH, "--build-options=-frobnicate"))

    def test_a_header_is_found_beside_the_file_and_a_macro_stays_one_word(self):
        (self.folder / "it's \"here\"").mkdir()
        self.write("it's \"here\"/five.h", "#define FIVE 5\n")
        path = self.write("it's \"here\"/K.CL", '#include "five.h"\n'
                          "kernel void k(global int* out) { *out = FIVE * (SUM); }")
        self.run_kernel(path, "-DSUM=1 + sizeof \"a b\"", "--buffer=out=0", "--save=out=out.bin")
        self.assertEqual(struct.unpack("i", (self.folder / "out.bin").read_bytes()), (25,))

    def test_a_shader_takes_no_option_of_a_kernel(self):
        for option in ("--local-size=8", "--global-size=8", "--arg=x=1", "--build-options=-w"):
            self.assertIn("for an OpenCL kernel", self.run_kernel(SAXPY, option, status=2))


class Scripts(OpenclTest):
    def run_script(self, text, status=0):
        return self.genvk("run", *SKYLAKE, self.write("k.amber", text), status=status)

    def test_it_runs_beside_a_script_for_vulkan(self):
        output = self.genvk("run", *SKYLAKE, self.write("k.amber", SCRIPT), PRIMES)
        self.assertRegex(output, r"p took [\d.]+ ms\nPASS k.amber \(27 values checked\)")
        self.assertIn("2 passed", output)
        self.assertIn("gain           value of 8 bytes", self.genvk("compile", "k.amber"))

    def test_a_wrong_value_fails_it(self):
        self.assertIn("expected 8, actual 7",
                      self.run_script(SCRIPT.replace("-1 7 9", "-1 8 9"), status=1))

    def test_each_slip_is_named_with_its_line(self):
        for old, new, complaint in (
                ("+ OFFSET", "+ missing", "k.amber:5:"),
                ("ARG_NAME h", "ARG_NAME g", "k.amber:19: kernel k has no argument 'g'"),
                ("  BIND BUFFER halves KERNEL ARG_NAME h\n", "",
                 ":13: argument 'h' needs a buffer"),
                ("BIND BUFFER halves KERNEL ARG_NAME h", "SET KERNEL ARG_NAME h AS uint64 8",
                 ":19: argument 'h' needs a buffer"),
                ("vec2<float> 0 2", "float 2", ":18: argument 'gain' does not take 4 bytes"),
                ("KERNEL ARG_NAME in", "DESCRIPTOR_SET 0 BINDING 0", "has no descriptors"),
                ("SPECIALIZE 0", "SPECIALIZE 3", "only constants 0, 1 and 2"),
                ("uint32 2", "uint32 0", "a local size cannot be 0")):
            self.assertIn(complaint, self.run_script(SCRIPT.replace(old, new), status=2))

    def test_a_missing_extension_skips_it(self):
        self.assertIn("lacks cl_khr_nothing",
                      self.run_script(SCRIPT + "DEVICE_EXTENSION cl_khr_nothing\n", status=77))


class Selection(OpenclTest):
    def test_devices_lists_both_drivers(self):
        self.assertRegex(self.genvk("devices", "--sim", "hsw"),
                         r"Haswell.*, Vulkan 1\.3, simulated\n.*Haswell.*, OpenCL 3\.0, simulated")

    def test_exec_selects_the_driver(self):
        library = self.genvk("exec", *SKYLAKE, "--", "printenv", "OCL_ICD_VENDORS",
                             env={"OCL_ICD_VENDORS": "other"})
        self.assertTrue(Path(library.strip()).samefile(BUILD / "lib/libgenvk_opencl.so"))

    def test_a_driver_has_only_its_own_api(self):
        self.assertIn("not an OpenCL driver", self.genvk("run", *LAVAPIPE, SMOOTH, status=2))
        self.write("ours.icd", f"{BUILD / 'lib/libgenvk_opencl.so'}\n")
        ours = (*SKYLAKE, "--driver", "ours.icd")
        self.assertIn(SMOOTHED, self.genvk("run", *ours, SMOOTH, *IMPULSE))
        self.assertIn("not a driver's manifest", self.genvk("run", *ours, PRIMES, status=2))

    @unittest.skipUnless(Path("/etc/OpenCL/vendors/intel.icd").exists(), "needs Intel's runtime")
    def test_another_vendor_runs_the_same_file(self):
        output = self.genvk("run", *SKYLAKE, "--driver", "intel", SMOOTH, *IMPULSE)
        self.assertIn(SMOOTHED, output)
        self.assertNotIn("(genvk)", output)
