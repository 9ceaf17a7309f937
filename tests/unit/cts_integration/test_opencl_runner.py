"""The runner of the OpenCL CTS, on a shell script that stands in for a suite."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SUITE = r"""#!/bin/sh
case "$1 $2" in
  "-list ") printf 'Test names:\n\tgood\n\tbad\n\tsilent\n\tabsent\n\tcrash\n\tslow\n\tfault\n';;
  "good -w") test -f "$OCL_ICD_VENDORS" && echo "PASSED test.";;
  bad*) echo "wrong sum"; echo "FAILED test."; exit 1;;
  absent*) echo "absent test not supported"; echo "PASSED test.";;
  crash*) kill -SEGV $$;;
  slow*) exec sleep 60;;
  fault*) echo "gensim: GPU fault"; echo "PASSED test.";;
esac
"""
EXPECTATION = """[[failure]]
reason = "A test of the runner."
drivers = ["mine"]
cases = ["sums.*"]
text = "wrong sum"
"""


class OpenClRunner(unittest.TestCase):
    def test_only_a_clean_pass_counts(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = {"test_sums": SUITE, "libmine.so": "", "expected": EXPECTATION,
                     "suites": '[[suite]]\nname = "sums"\narguments = ["-w"]\n'}
            for file, text in files.items():
                (folder / file).write_text(text)
            (folder / "test_sums").chmod(0o700)
            result = subprocess.run(
                [sys.executable, "-B", "-m", "cts_integration.opencl", folder, "--gpu", "real",
                 "--driver", folder / "libmine.so", "--suites", folder / "suites", "--timeout", "3",
                 "--expectations", folder / "expected", "--output", folder / "out"],
                cwd=ROOT, capture_output=True, text=True)
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertRegex(result.stdout, r"sums +\| +7 \| +7 \| +1 \| +1 \| +1 \| +4 \|")
            self.assertCountEqual((folder / "out/failures.txt").read_text().split(),
                                  ["sums.silent", "sums.crash", "sums.slow", "sums.fault"])


if __name__ == "__main__":
    unittest.main()
