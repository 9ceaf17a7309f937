"""Starting the programs of the OpenCL CTS, and turning what they print into results.

A case is named SUITE.TEST. Each runs in a process of its own, so a crash costs only that case.
"""

import itertools
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .deqp import OUTPUT_LINES, POLL_SECONDS, SIMULATOR_FAULT, Interrupted, end_process
from .files import RunError, read_tables
from .results import NOT_SUPPORTED, Result

PASSED = re.compile(r"^PASSED (\d+ of \d+ )?tests?\.", re.MULTILINE)
SKIPPED = re.compile(r"^(\S+ (test not supported|skipped \(requires)|SKIPPED \d+ of)", re.MULTILINE)
# It repeats the outcome, or the device's name, and would push the cause out of a report.
BOILERPLATE = re.compile(r"(PASSED|FAILED) .*tests?\.|Compute Device |Device latest |\s*$")


@dataclass(frozen=True)
class SuiteTable:
    """One [[suite]] of opencl_suites.toml, whose head explains the keys."""
    name: str
    program: str
    arguments: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    sample: int | None = None


def load_suites(path: Path) -> list[SuiteTable]:
    tables = read_tables(path, "suite", required={"name": str},
                         optional={"program": str, "arguments": list, "tests": list, "sample": int})
    for table in tables:
        table.setdefault("program", f"test_{table['name']}")
    return [SuiteTable(**table) for table in tables]


def judge(status: int, output: str) -> tuple[str, str]:
    """A test has passed only if both its exit status and its summary say so."""
    if SIMULATOR_FAULT in output:
        return "Fail", "the simulator reported a fault"
    if status < 0 or (status > 128 and "FAILED" not in output):
        return "Crash", f"exit status {status}"
    if status == 0 and SKIPPED.search(output):
        return NOT_SUPPORTED, ""
    if status == 0 and PASSED.search(output):
        return "Pass", ""
    return "Fail", f"exit status {status}"


@dataclass(frozen=True)
class OpenClSuite:
    """A program of the CTS, and the driver and the GPU to run it on."""

    table: SuiteTable
    program: Path
    library: Path
    launcher: list[str]
    timeout: float
    stop: threading.Event = field(default_factory=threading.Event)

    def list_cases(self) -> list[str]:
        if self.table.tests:
            parts = [part.split("|") for part in self.table.tests]
            tests = ["".join(choice) for choice in itertools.product(*parts)]
        else:
            output = self._run(["-list"])[1]
            tests = re.findall(r"^\t(\w+)$", output, re.MULTILINE)
            if not tests:
                raise RunError(f"{self.program} does not list its tests:\n{output[-2000:]}")
        return [f"{self.table.name}.{test}" for test in dict.fromkeys(tests)]

    def run(self, cases: list[str]) -> Iterator[Result]:
        for case in cases:
            start = time.monotonic()
            status, output = self._run([case.partition(".")[2], *self.table.arguments])
            word, message = (judge(status, output) if status is not None
                             else ("Timeout", f"no result after {self.timeout:g} s"))
            lines = [line for line in output.splitlines() if not BOILERPLATE.match(line)]
            kept = "" if word == "Pass" else "\n".join(lines[-OUTPUT_LINES:])
            yield Result(case, word, message, kept, round(time.monotonic() - start, 3))

    def _run(self, arguments: list[str]) -> tuple[int | None, str]:
        """The exit status, or None after a timeout, and the output."""
        deadline = time.monotonic() + self.timeout
        # A compiler that outlives a stopped test may still write in the folder.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # In a group of its own, Ctrl-C does not reach it and so cannot look like a crash.
            process = subprocess.Popen(
                [*self.launcher, str(self.program), *arguments], cwd=self.program.parent,
                env=os.environ | {"OCL_ICD_VENDORS": str(self.library), "TMPDIR": folder},
                process_group=0, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT)
            try:
                while not self.stop.is_set():
                    try:
                        output = process.communicate(timeout=POLL_SECONDS)[0]
                        return process.returncode, output.decode(errors="replace")
                    except subprocess.TimeoutExpired as waiting:
                        if time.monotonic() > deadline:
                            return None, (waiting.output or b"").decode(errors="replace")
                raise Interrupted
            finally:
                end_process(process)
