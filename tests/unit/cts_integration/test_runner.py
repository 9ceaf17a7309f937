"""Runs the CTS runner as a user would, on a fake deqp-vk."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
sys.path.insert(0, str(ROOT))

from cts_integration.expectations import load_expectations  # noqa: E402
from cts_integration.groups import load_groups  # noqa: E402

FAKE_GENSIM = '#!/bin/sh\nexport GPU="$2"\nshift 5\nexec "$@"\n'
EXPECTATION = """
[[failure]]
reason = "It draws."
drivers = ["{driver}"]
cases = ["a.fail*"]
text = "{text}"
"""


class RunnerTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space ")))
        self.output = self.home / "cts/genvk-skl"
        shutil.copy(HERE / "fake_deqp.py", self.home / "deqp-vk")
        self.write("bin/gensim", FAKE_GENSIM).chmod(0o755)
        self.write("share/genvk/genvk_icd.json", '{"ICD": {"library_path": "driver.so"}}')
        self.write("share/genvk/driver.so", "first build")
        self.write("groups.toml", '[[group]]\nname = "a"\n')
        self.write("expectations.toml", "")
        self.set_cases("a.pass")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def set_cases(self, *cases):
        self.write("cases.txt", "\n".join(cases))

    def start(self, *arguments):
        self.write("ran.txt", "")
        return subprocess.Popen(
            [sys.executable, "-B", "-m", "cts_integration", self.home / "deqp-vk", "--jobs=1",
             "--build", self.home, "--groups", self.home / "groups.toml",
             "--expectations", self.home / "expectations.toml", *arguments],
            cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def run_cts(self, *arguments, status=0):
        process = self.start(*arguments)
        text = process.communicate()[0]
        self.assertEqual(process.returncode, status, text)
        return text

    def ran(self, column=0):
        lines = (self.home / "ran.txt").read_text().replace("with space ", "").splitlines()
        return [line.split()[column].removeprefix("dEQP-VK.") for line in lines]

    def row(self, text, group):
        """Cases, run, pass, not supported, expected failure, fail."""
        line = next(line for line in text.splitlines() if line.startswith(f"| {group} "))
        return [int(cell) for cell in line.split("|")[2:-1]]

    def test_counts_by_group(self):
        self.write("groups.toml", '\ufeff[[group]]\r\n\tname = "a"\r\nexclude = ["*.frag.*"]\r\n'
                   '\r\n[[group]]\r\nname = "b"\r\ninclude = ["b.comp.*"]\r\n')
        self.set_cases("a.pass", "a.warn", "a.frag.fail", "a.unsupported", "b.comp.fail", "b.pass")
        text = self.run_cts(status=1)
        self.assertEqual(self.row(text, "a"), [3, 3, 2, 1, 0, 0])
        self.assertEqual(self.row(text, "b"), [1, 1, 0, 0, 0, 1])
        self.assertEqual(self.row(text, "total"), [4, 4, 2, 1, 0, 1])
        self.assertIn("1 x Fail (wrong value)\n    > fail < 2\n    b.comp.fail", text)
        self.assertIn("b: 1 of 1 cases, 1 failed", text)
        self.assertEqual((self.output / "failures.txt").read_text(), "b.comp.fail\n")
        self.run_cts("--group=a")
        self.assertEqual(self.row(self.run_cts("--case=dEQP-VK.a.w*"), "total")[1], 1)

    def test_a_bad_end_costs_one_case(self):
        self.set_cases("a.crash", "a.hang", "a.lost", "a.fault", "a.absent", "a.pass")
        text = self.run_cts("--timeout=2", status=1)
        lines = (self.output / "results.jsonl").read_text().splitlines()
        self.assertEqual({result["case"]: result["status"] for result in map(json.loads, lines)}, {
            "a.crash": "Crash", "a.hang": "Timeout", "a.lost": "DeviceLost", "a.fault": "Fail",
            "a.absent": "Missing", "a.pass": "Pass"})
        self.assertIn("the driver's last words", text)

    def test_shards_run_each_case_once_on_the_chosen_gpu_and_driver(self):
        cases = [f"a.pass{i}" for i in range(10)]
        self.set_cases(*cases)
        manifest = self.write("other_icd.json", '{"ICD": {"library_path": "libother.so"}}')
        self.run_cts("--jobs=3", "--gpu=hsw", "--driver", manifest)
        self.assertCountEqual(self.ran(), cases)
        self.assertEqual(len(set(self.ran(1))), 3)
        self.assertEqual({Path(path).name for path in self.ran(2)}, {"other_icd.json"})
        self.assertEqual(set(self.ran(3)), {"hsw"})
        self.run_cts("--gpu=real")
        self.assertEqual(set(self.ran(3)), {"None"})

    def test_a_sample_counts_supported_cases_and_follows_its_seed(self):
        self.write("groups.toml", '[[group]]\nname = "a"\nsample = 10\n')
        self.set_cases(*(f"a.{kind}{i}" for i in range(100) for kind in ("pass", "unsupported")))
        _, run, passed, *_ = self.row(self.run_cts(), "a")
        self.assertTrue(10 <= passed < run < 60, (passed, run))
        first = self.ran()
        self.run_cts("--fresh", "--jobs=2")
        self.assertCountEqual(self.ran(), first)
        self.run_cts("--fresh", "--seed=2")
        self.assertNotEqual(set(self.ran()), set(first))
        self.assertGreaterEqual(self.row(self.run_cts("--sample=50"), "a")[2], 50)
        self.assertEqual(self.row(self.run_cts("--all"), "a"), [200, 200, 100, 100, 0, 0])

    def test_a_share_shrinks_a_sample_or_else_the_list(self):
        self.write("groups.toml", '[[group]]\nname = "a"\n[[group]]\nname = "b"\nsample = 50\n')
        self.set_cases(*(f"{group}.pass{i}" for i in range(195) for group in "ab"))
        text = self.run_cts("--percent=10")
        self.assertEqual(self.row(text, "a")[:3], [195, 20, 20])
        self.assertIn(self.row(text, "b")[2], range(5, 8))
        self.assertIn("invalid percentage value", self.run_cts("--percent=101", status=2))

    def test_resumes_after_an_interruption(self):
        self.set_cases("a.pass1", "a.hang", "a.pass2")
        process = self.start()
        journal = self.output / "results.jsonl"
        while process.poll() is None and not ("a.hang" in self.ran() and journal.read_text()):
            time.sleep(0.02)
        child = self.ran(1)[0]
        self.assertIn("another run is using", self.run_cts(status=2))
        process.send_signal(signal.SIGTERM)
        self.assertIn("interrupted", process.communicate()[0])
        self.assertFalse(Path("/proc", child).exists())
        with journal.open("a") as file:
            file.write('{"case": "a.pa')
        self.write("fixed", "")
        self.assertEqual(self.row(self.run_cts(), "a"), [3, 3, 3, 0, 0, 0])
        self.assertEqual(self.ran(), ["a.hang", "a.pass2"])
        self.run_cts()
        self.assertEqual(self.ran(), [])

    def test_results_of_another_build_are_kept_only_on_request(self):
        self.set_cases("a.pass", "a.fail")
        self.run_cts(status=1)
        self.write("share/genvk/driver.so", "the second build")
        self.write("fixed", "")
        self.assertIn("another build of the driver", self.run_cts(status=2))
        self.assertIn("another GPU",
                      self.run_cts("--retry", "--gpu=hsw", "--output", self.output, status=2))
        self.run_cts("--retry")
        self.assertEqual(self.ran(), ["a.fail"])

    def test_an_expectation_excuses_only_the_failure_it_describes(self):
        self.set_cases("a.fail")
        for driver, text, status in (("genvk", "wrong value", 0), ("genvk", "Crash", 1),
                                     ("intel", "wrong value", 1)):
            self.write("expectations.toml", EXPECTATION.format(driver=driver, text=text))
            self.assertEqual(self.row(self.run_cts(status=status), "a")[4:], [1 - status, status])
        self.write("expectations.toml", EXPECTATION.format(driver="genvk", text="wrong"))
        self.write("fixed", "")
        self.assertIn("Expected to fail, but passed: a.fail*", self.run_cts("--fresh"))

    def test_lists_what_only_another_driver_supports(self):
        self.set_cases("a.pass", "a.unsupported")
        fixed = self.write("fixed", "")
        self.run_cts("--output", self.home / "other")
        fixed.unlink()
        self.assertIn("1 x NotSupported (needs tessellation)\n    a.unsupported",
                      self.run_cts("--against", self.home / "other"))

    def test_bad_input_is_named(self):
        self.assertIn("unknown group 'z'", self.run_cts("--group=z", status=2))
        self.assertIn("matches a.z*", self.run_cts("--case=a.z*", status=2))
        self.assertIn("no driver manifest", self.run_cts("--driver=nowhere.json", status=2))
        self.write("no_device", "")
        self.assertIn("No Vulkan devices", self.run_cts(status=2))
        for text, complaint in (("[[failure]]\ncases = ['a']", "has no 'reason'"),
                                ("[[failure", "expectations.toml: "),
                                ("[[failures]]", "only [[failure]] tables")):
            self.write("expectations.toml", text)
            self.assertIn(complaint, self.run_cts(status=2))

    def test_our_own_files_load(self):
        groups = {group.name: group for group in load_groups(ROOT / "cts_integration/groups.toml")}
        self.assertIn("subgroups.vote.compute.subgroupall_bool", groups["subgroups"])
        self.assertNotIn("subgroups.vote.graphics.subgroupall_bool", groups["subgroups"])
        self.assertEqual(load_expectations(ROOT / "cts_integration/expectations.toml", "none"), [])


if __name__ == "__main__":
    unittest.main()
