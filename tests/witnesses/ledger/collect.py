"""Runs a driver over the cases on a simulated GPU, and gathers the forms that it emits."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "benchmarks"))
from manifests import system_manifest  # noqa: E402

TESTS = Path(__file__).resolve().parents[2]
INTEL_RUNTIME = "/etc/OpenCL/vendors/intel.icd"
TRACED_COMMAND = re.compile(r"^gensim: [0-9a-f]{12}: ([A-Z0-9_]{3,})(?: (.*))?$", re.MULTILINE)
# Fields whose value chooses what a command does. The others are addresses, sizes and data.
SELECTORS = {"post_sync", "register", "pipeline", "simd_size", "compare", "combine", "load"}
RANDOM_SHADERS = 6
# Mesa compiles these at every width too.
VARIED = ["bench/raymarch.amber", "bench/softmax.amber", "traps/*subgroup*.amber",
          "clspv/private_arrays.amber", "clspv/int*.amber", "clspv/math_*.amber"]
API_SUITES = ["Images.*", "Transfers.*", "Descriptors.*", "Dependencies.*", "*AQuery*",
              "Bindless*-BindlessHeap.*"]


def command_forms(trace):
    forms = set()
    for name, fields in set(TRACED_COMMAND.findall(trace)):
        choices = [field for field in fields.split() if not field.startswith("0x")
                   and ("=" not in field or field.split("=")[0] in SELECTORS)]
        forms.add(f"command: {name}")
        forms.update(f"command: {name} {choice}" for choice in choices)
    return forms


class Collector:
    def __init__(self, build, folder):
        self.build, self.folder = build, folder
        subprocess.run([sys.executable, "-B", TESTS / "cases/language/generate.py", folder],
                       check=True)
        self.scripts = sorted([*TESTS.glob("cases/*/*.amber"), *folder.glob("*.amber")])

    def random_scripts(self, all_types):
        sys.path.append(str(TESTS / "stress/random"))
        from generator import Generator
        paths = [self.folder / f"random_{all_types}_{seed}.amber" for seed in range(RANDOM_SHADERS)]
        for seed, path in enumerate(paths):
            path.write_text(Generator(seed, all_types, is_for_genvk=False).shader().script(8))
        return paths

    def watch(self, gpu, runs, is_ours=False):
        """Each run is a command and its environment. No thread runs, so results are wrong."""
        with tempfile.TemporaryDirectory() as kernels:
            gensim = [self.build / "bin/gensim", "--gpu", gpu, "--null", "--trace",
                      "--dump-kernels", kernels, "--"]
            forms = set()
            for command, environment in runs:
                output = subprocess.run(gensim + command, env={**os.environ, **environment},
                                        text=True, errors="replace", capture_output=True)
                seen = command_forms(output.stderr)
                if "command: GPGPU_WALKER" not in seen:
                    sys.exit(f"{command[0]} dispatched nothing on {gpu}:\n{output.stderr[-2000:]}")
                if not is_ours and "(genvk)" in output.stdout + output.stderr:
                    sys.exit("our own driver ran in place of the witness")
                forms |= seen
            listed = subprocess.check_output([self.build / "tests/bin/list_forms", gpu, kernels])
        return forms | set(listed.decode().splitlines())

    def run_scripts(self, scripts, driver):
        return [self.build / "bin/genvk", "run", "--no-spirv-val",
                "--driver", driver["VK_ICD_FILENAMES"], *scripts]

    def api_tests(self, selection):
        return [self.build / "tests/bin/icd_test", f"--gtest_filter={selection}"]

    def ours(self, gpu):
        driver = {"VK_ICD_FILENAMES": str(self.build / "share/genvk/genvk_icd.json")}
        runs = [(self.run_scripts(self.scripts, driver), {**driver, "GENVK_DEBUG": mode})
                for mode in ("", "simd8,spill,bindless", "simd32")]
        api = self.api_tests("Dependencies.*:Transfers.*:Images.*:Descriptors.*:Sync.AQuery*")
        return self.watch(gpu, [*runs, (api, driver)], is_ours=True)

    def mesa(self, gpu, outside_cases):
        name = "intel" if gpu in ("skl", "bxt") else "intel_hasvk"
        # On a compute queue, Mesa copies with dispatches rather than draws.
        driver = {"VK_ICD_FILENAMES": str(system_manifest(name)),
                  "ANV_QUEUE_OVERRIDE": "gc=0,c=1", "INTEL_DEBUG": "noccs"}
        driver["MESA_SHADER_CACHE_DIR"] = str(self.build / "tests/witnesses/ledger")
        first = TESTS / "cases/bench/stream_triad.amber"
        scripts = [TESTS / "witnesses/ledger/more_forms.amber", *self.scripts,
                   *self.random_scripts(gpu not in ("ivb", "hsw")), *outside_cases]
        # hasvk crashes on some scripts, which must not take all the later ones along.
        runs = [(self.run_scripts([first, *scripts[start:start + 12]], driver), driver)
                for start in range(0, len(scripts), 12)]
        varied = [first, *(path for pattern in VARIED for path in TESTS.glob(f"cases/{pattern}"))]
        for words in ("no8,no16", "no16,no32", "no8,no32,spill_fs"):
            runs.append((self.run_scripts(varied, driver),
                         {**driver, "MESA_SHADER_CACHE_DISABLE": "true", "INTEL_DEBUG": words}))
        runs += [(self.api_tests(f"Dependencies.Reach*:{suite}"), driver) for suite in API_SUITES]
        return self.watch(gpu, runs)

    def opencl(self, gpu, environment, *launcher):
        files = [*sorted(TESTS.glob("cases/clspv/*.cl")), TESTS / "witnesses/opencl/kernels.cl"]
        command = [*launcher, sys.executable, TESTS / "witnesses/ledger/enqueue_kernels.py", *files]
        return self.watch(gpu, [(command, environment)])

    def intel(self, gpu):
        return self.opencl(gpu, {"OCL_ICD_VENDORS": INTEL_RUNTIME})

    def beignet(self, gpu, libraries):
        return self.opencl(gpu, {"OCL_IGNORE_SELF_TEST": "1"},
                           TESTS / "witnesses/opencl/with_beignet", libraries)
