"""The corpus keeps its split and checks its results, and stored results never go stale."""

import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

sys.path.append(str(Path(__file__).resolve().parents[3] / "benchmarks"))
import store  # noqa: E402
from corpus import own  # noqa: E402
from corpus.cases import CASES  # noqa: E402
from corpus.compact import compact  # noqa: E402
from corpus.halves import half_of  # noqa: E402
from counts import Run  # noqa: E402
from measure import Driver  # noqa: E402
from suites import Replay  # noqa: E402

GENVK = Path(os.environ["GENVK_BUILD"]) / "bin/genvk"
NAMES = [*(name for case in CASES for name in case.kernel_names()),
         *(f"own/{name}" for name in own.JOBS)]

CAPTURE = """#!amber
SHADER compute kernel GLSL
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer B { float values[]; };
void main() { values[gl_LocalInvocationIndex] *= FACTOR; }
END
BUFFER buffer_0 DATA_TYPE float DATA
  1.0 2.0 3.0 4.0
  -1.0e39 1.0e30
END
PIPELINE compute pipeline
  ATTACH kernel
  BIND BUFFER buffer_0 AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline 1 1 1

EXPECT buffer_0 IDX 0 EQ 1.0e-05 2.0e-05 3.0e-05 4.0e-05
EXPECT buffer_0 IDX 16 EQ -1.0e39 1.0e30
"""


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        for cached in (store.digest, store.script_digest):
            cached.cache_clear()
        return path


class Split(unittest.TestCase):
    def test_no_kernel_is_renamed_or_changes_its_half(self):
        """A renamed kernel could move to the half that is tuned on. New kernels change this too."""
        self.assertEqual(len(set(NAMES)), len(NAMES))
        self.assertEqual(store.hash_of(sorted((name, half_of(name)) for name in NAMES))[:16],
                         "e36e899dac4d9a3c")

    def test_each_shader_of_our_own_has_inputs(self):
        self.assertEqual({path.stem for path in own.SHADERS.iterdir()}, set(own.JOBS))


class Compaction(InFolder):
    def status(self, factor):
        replay = compact(self.write(f"{factor}.amber", CAPTURE.replace("FACTOR", factor)))
        return subprocess.run([GENVK, "run", "--sim", "skl", *replay.run_options, replay.script],
                              capture_output=True).returncode

    def test_small_results_may_round_differently_but_not_be_wrong(self):
        self.assertEqual(self.status("1.0005e-5"), 0)
        self.assertEqual(self.status("1.01e-5"), 1)


class Results(InFolder):
    def setUp(self):
        super().setUp()
        for name in ("bin/gensim", "bin/genvk", "lib/libgensim.so", "mesa.so", "data.bin"):
            self.write(name, "first")
        manifest = self.write("mesa.json", '{"ICD": {"library_path": "mesa.so"}}')
        self.driver = Driver("mesa", manifest, self.folder, self.folder / "bin/gensim", "skl")
        self.replay = Replay(self.write("kernel.amber", "BUFFER b FILE BINARY data.bin"), (True,))
        self.probe_cycles = 1

    def is_modelled(self, is_reference=True, scale=1, failure=""):
        """Whether a new run of the benchmarks models the replay."""
        def run(_driver, replay, *_):
            figures = dict.fromkeys(("instructions", "sends", "l3_hits", "l3_misses"), 1)
            if replay is store.PROBE:
                return Run(dispatches=[{**figures, "cycles": self.probe_cycles}])
            return Run(failed=failure)

        results = store.Store(self.folder / "results", False)
        with mock.patch("store.run", side_effect=run) as runs:
            if is_reference:
                results.probe(self.driver)
            results.run(self.driver, self.replay, scale)
        return any(call.args[1] is self.replay for call in runs.call_args_list)

    def test_mesas_outlast_a_change_to_our_compiler_and_ours_do_not(self):
        self.assertTrue(self.is_modelled() and self.is_modelled(is_reference=False))
        self.assertFalse(self.is_modelled() or self.is_modelled(is_reference=False))
        self.write("bin/genvk", "second")
        self.assertFalse(self.is_modelled())
        self.assertTrue(self.is_modelled(is_reference=False))

    def test_all_that_decides_a_result_is_in_its_key(self):
        self.is_modelled()
        for name in ("mesa.so", "data.bin", "kernel.amber"):
            self.write(name, "second")
            self.assertTrue(self.is_modelled(), name)
        self.assertTrue(self.is_modelled(scale=2))
        with mock.patch("store.model_digest", return_value="another model"):
            self.assertTrue(self.is_modelled())
        self.write("lib/libgensim.so", "second")
        self.probe_cycles = 2
        self.assertTrue(self.is_modelled())
        self.driver = replace(self.driver, gpu="hsw")
        self.assertTrue(self.is_modelled())

    def test_a_failure_is_not_kept(self):
        self.is_modelled(failure="wrong")
        self.assertTrue(self.is_modelled())


if __name__ == "__main__":
    unittest.main()
