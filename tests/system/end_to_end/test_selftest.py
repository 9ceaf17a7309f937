"""genvk selftest: its verdict, its reruns and captures, its figures, and its scripts."""

import getpass
import os
import re
import shutil
import socket

from command_test import BUILD, GENVK, LAVAPIPE, SKYLAKE, SOURCE, CommandTest

STEPS = SOURCE / "tools/selftest"
GENSIM = BUILD / "bin/gensim"


def script(body, expected, comments="", given="0"):
    return f"""#!amber
# A step of the test's own.
{comments}
SHADER compute test GLSL TARGET_ENV spv1.3
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Result {{ uint result[]; }};
layout(binding = 1) buffer Given {{ float given[]; }};
void main() {{ {body} }}
END
BUFFER result DATA_TYPE uint32 SIZE 1 FILL 7
BUFFER given DATA_TYPE float DATA {given} END
PIPELINE compute pipeline
  ATTACH test
  BIND BUFFER result AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER given AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN pipeline 1 1 1
EXPECT result IDX 0 EQ {expected}
"""


RIGHT = script("result[0] = 1;", 1)
WRONG = script("result[0] = 1;", 2)
ENDLESS = script("while (atomicOr(result[0], 1) != 0) {}", 7)


class Report(CommandTest):
    """Each test has an installation of its own, with steps that fail in a way that it chooses."""

    def install(self, **steps):
        self.prefix = self.folder / "secret place"
        self.call("cmake", "--install", BUILD, "--prefix", self.prefix)
        folder = self.prefix / "share/genvk/selftest"
        shutil.rmtree(folder)
        folder.mkdir()
        for name, text in steps.items():
            (folder / f"{name}.amber").write_text(text)

    def selftest(self, *options, under=(), status=1, env=None):
        self.call(*under, self.prefix / "bin/genvk", "selftest", "-o", "report.txt", *options,
                  status=status, env=env)
        return self.read("report.txt")

    def causes(self, report):
        return re.findall(r"(?m)^Likely cause: (.*)", report)

    def test_only_a_whole_run_with_no_failure_calls_a_gpu_safe(self):
        self.install(a=RIGHT, b=RIGHT)
        self.assertRegex(self.selftest(*LAVAPIPE, status=0),
                         r"^This GPU is safe to use .*\n2 steps")
        self.assertRegex(self.selftest(*LAVAPIPE, "--only", "a", status=0), r"^It is not known")
        self.assertRegex(self.selftest(*SKYLAKE, status=0), r"^.*proves nothing about silicon")
        self.assertIn("no step", self.refused("selftest", "--only", "nothing"))

    def test_a_wrong_result_makes_a_gpu_unsafe_and_an_error_leaves_it_unknown(self):
        self.install(a=RIGHT, b=WRONG)
        self.assertRegex(self.selftest(*LAVAPIPE),
                         r"^This GPU is NOT safe .*\n.*wrong .* 1 step\.\n")
        self.install(a=RIGHT, b="damaged")
        self.assertRegex(self.selftest(*LAVAPIPE),
                         r"^It is not known.*\n.*\nLikely cause: the installation")

    def test_a_part_is_blamed_only_if_those_that_it_needs_pass(self):
        self.install(a=script("", 0, "# Blames: the first\n# Needs: c"),
                     b=script("", 0, "# Blames: the second\n# Needs: a"),
                     c=script("", 7, "# Blames: the third"), d=WRONG)
        report = self.selftest(*SKYLAKE, "--rerun-time", "0")
        self.assertEqual(self.causes(report), ["the first."])
        self.assertRegex(report, r"not tried: as it was.*simd8.*no-schedule.*with-restricted")

    def test_reruns_find_the_width(self):
        self.install(a=script("result[0] = gl_SubgroupSize;", 8))
        report = self.selftest(*SKYLAKE)
        self.assertEqual(self.causes(report), ["instructions of one SIMD width."])
        self.assertIn("passes with GENVK_DEBUG=simd8.", report)

    def test_reruns_find_the_pass(self):
        """4097 squared is odd and above 2^24, so the step passes only if the product is rounded."""
        self.install(a=script("uint i = gl_LocalInvocationIndex >> 5;"
                              "result[0] = uint(given[i] * given[i + 1] + given[i + 2]);",
                              8192, given="4097 4097 -16777216"))
        self.assertRegex(self.causes(self.selftest(*SKYLAKE))[0],
                         "^the compiler's pass fuse_operations,")

    def test_the_capture_replays_and_nothing_is_personal(self):
        self.install(a=WRONG)
        report = self.selftest(*SKYLAKE, "--rerun-time", "0",
                               env={"GENVK_DEBUG": "/home/else/where,alice", "USER": "alice"})
        self.assertIn("a.amber:20: result[0] (IDX 0): expected 2, actual 1", report)
        saved = {path.name: path for path in (self.folder / "report-captures/a").iterdir()}
        self.assertCountEqual(saved, ["script.amber", "output.txt", "assembly.txt", "commands.txt",
                                      "000000-test.amber"])
        self.assertRegex(saved["assembly.txt"].read_text(), r"\{EOT\} +// ")
        self.assertIn("GPGPU_WALKER", saved["commands.txt"].read_text())
        self.genvk("run", *LAVAPIPE, saved["000000-test.amber"])
        texts = report + saved["output.txt"].read_text()
        for name in (getpass.getuser(), socket.gethostname()):
            self.assertNotRegex(texts, rf"\b{re.escape(name)}\b")
        texts += "".join(path.read_text() for path in saved.values())
        self.assertNotRegex(texts, rf"secret|genvk test|alice|/home|{re.escape(str(BUILD))}")

    def test_the_gpu_is_left_alone_after_a_reset_unless_the_user_insists(self):
        self.install(a=ENDLESS, b=RIGHT)
        resetting = (GENSIM, "--budget", "1000", "--")
        report = self.selftest(under=resetting)
        self.assertRegex(report, r"(?s)It hung in the step a.*--keep-going.*HANG a.*1 skipped")
        self.assertNotIn("hangs:", report)
        self.assertCountEqual([path.name for path in (self.folder / "report-captures/a").iterdir()],
                              ["script.amber", "output.txt", "assembly.txt"])
        report = self.selftest("--keep-going", "--rerun-time", "1", under=resetting)
        self.assertRegex(report, r"(?s)HANG a.*PASS b.*(hangs|not tried): as it was")

    def test_a_suspend_is_not_held_against_the_gpu(self):
        self.install(a=RIGHT)
        report = self.selftest(under=(GENSIM, "--suspend-at", "1", "--"))
        self.assertRegex(report, r"could not be run to the end.\nLikely cause: something outside")

    def test_a_run_that_is_cut_short_leaves_its_verdict_and_its_step(self):
        """The report is copied while a step runs, as a frozen machine would leave it."""
        self.install(a=RIGHT, b=RIGHT + "BUFFER late DATA_TYPE uint8 FILE BINARY pipe\n")
        pipe = self.prefix / "share/genvk/selftest/pipe"
        os.mkfifo(pipe)
        # Opening the pipe returns once the step has opened it too.
        self.call("sh", "-c", '"$0" selftest --sim skl -o report.txt & '
                  '{ cp report.txt frozen.txt; echo; } > "$1"; wait',
                  self.prefix / "bin/genvk", pipe)
        self.assertRegex(self.read("frozen.txt"),
                         r"(?s)did not finish.\nIf the machine froze, b did it.*PASS a.*STARTED b")


class Figures(CommandTest):
    def figures(self, pattern, *gensim_options):
        self.call(GENSIM, "--timing", *gensim_options, "--", GENVK, "selftest", "--only", pattern)
        rows = re.findall(r"(?m)^(.*?)  +\S+ +([\d.]+) +([\d.]+) +[\d.]+$",
                          self.read("genvk-selftest.txt"))
        return {name: (float(measured), float(model)) for name, measured, model in rows}

    def test_each_kernel_measures_what_its_row_says(self):
        """The model's own constants must come back, so no script's count of work can be stale."""
        header = (SOURCE / "simulator/timing/machine/parameters.h").read_text()
        cycles = {name: int(value) for name, value in re.findall(r"int (\w+) = (\d+);", header)}
        gigahertz, eus, subslices, bus_gigabytes = 1.15, 24, 3, 2.4 * 16
        shift, shared = cycles["arithmetic"], cycles["shared_memory"]
        wanted = {name: count / gigahertz for name, count in {
            "A dependent multiply-add": cycles["arithmetic"],
            "A dependent reciprocal root": cycles["math"],
            "A load that hits L3, and its shift": cycles["l3_hit"] + shift,
            "A load that misses L3, and its shift": cycles["l3_miss"] + shift,
            "A load of shared memory, and its shift": shared + shift,
            "A dependent atomic": cycles["l3_hit"],
            "A barrier, with a shared store and load": cycles["barrier"] + shared + shift,
        }.items()} | {
            "Multiply-adds of floats": eus * 16 * gigahertz,
            "Atomics on separate words": subslices * 8 * gigahertz,
            "Reading memory": 0.8 * bus_gigabytes,
        }
        figures = self.figures("5_timing")
        self.assertCountEqual(figures, wanted)
        for name, (measured, model) in figures.items():
            self.assertAlmostEqual(measured / model, 1, delta=0.03, msg=name)
            self.assertAlmostEqual(model / wanted[name], 1, delta=0.15, msg=name)

    def test_a_slower_gpu_differs_from_the_model(self):
        (measured, model), = self.figures("*l3_hit", "--latency-scale", "2").values()
        self.assertAlmostEqual(measured / model, 2, delta=0.05)


class Scripts(CommandTest):
    files = sorted([*STEPS.glob("2_parts/*"), *STEPS.glob("4_probes/*")])

    def test_each_blames_a_part_and_needs_only_steps_that_exist(self):
        parts = {path.stem for path in STEPS.glob("2_parts/*")}
        for path in self.files:
            text = path.read_text()
            self.assertRegex(text, r"(?m)^# Blames: \w", path.name)
            needs = "".join(re.findall(r"(?m)^# Needs:(.*)", text)).split()
            self.assertLessEqual(set(needs), parts - {path.stem}, path.name)

    def test_they_pass_on_each_generation(self):
        for gpu in ("ivb", "hsw", "bdw", "skl"):
            output = self.call(GENSIM, "--gpu", gpu, "--pedantic", "--", GENVK, "run", *self.files,
                               env={"GENVK_DEBUG": "check"})
            # Only Gen9 has atomics of 64 bits.
            self.assertIn(f"{len(self.files) - (gpu != 'skl')} passed, 0 failed", output)

    def test_lavapipe_agrees_wherever_it_has_the_features(self):
        output = self.genvk("run", *LAVAPIPE, "--validate", *self.files)
        self.assertLessEqual(set(re.findall(r"(?m)^SKIP .*/(\w+)\.amber", output)),
                             {"probe_double_denormals", "probe_math_rounding_to_zero"})

    def test_the_statements_that_probes_need_refuse_bad_input(self):
        image = "IMAGE i FORMAT R32_UINT"
        start = RIGHT[:RIGHT.index("RUN")]
        for text, message in [
                (f"{image} DIM_3D WIDTH 2 LAYERS 2 FILL 0", "neither DIM_3D nor CUBE"),
                (f"{image} WIDTH 2 HEIGHT 3 CUBE FILL 0", "equals the WIDTH"),
                (f"{image} WIDTH 1 LAYERS 0 DATA 1 END", "LAYERS must be above 0"),
                (f"{image} WIDTH 1 CUBE DATA 1 END", "is 1 x 1 x 6"),
                ("BUFFER p DATA_TYPE uint32 ADDRESS_OF result", "8 bytes"),
                ("BUFFER p DATA_TYPE uint64 ADDRESS_OF p", "unknown buffer"),
                ("REPEAT 2 UNORDERED\nEXPECT result IDX 0 EQ 1\nEND", "only RUN"),
                ("REPEAT 4000000000 UNORDERED\nRUN pipeline 1 1 1\nEND", "the limit on"),
                (f"{image} WIDTH 1 FILL 0\nDERIVE_PIPELINE p FROM pipeline\nBIND BUFFER i AS "
                 "sampled_image DESCRIPTOR_SET 0 BINDING 2 SWIZZLE rgbx\nEND", "as in bgr1")]:
            path = self.write("bad.amber", start + text)
            self.assertIn(message, self.genvk("run", *SKYLAKE, path, status=2))
