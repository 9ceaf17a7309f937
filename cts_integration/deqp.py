"""Starting deqp-vk, and turning what it prints into results."""

import html
import mmap
import os
import re
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from .files import PACKAGE, RunError
from .results import PASSING, Result

CASE_BEGINS = re.compile(rf"Test case '{re.escape(PACKAGE)}(.*)'\.\.$")
CASE_ENDS = re.compile(
    r"  (Pass|Fail|NotSupported|\w+Warning|ResourceError|InternalError|DeviceLost|Waiver)"
    r" \((.*?)\)?$")
SIMULATOR_FAULT = "gensim: GPU fault"
OUTPUT_LINES = 20  # The last ones of a failing case are kept.
LOG = "log.qpa"
LOG_LINES = 6  # And the last messages that it logged.
POLL_SECONDS = 0.2
EXIT_SECONDS = 5
# Building the tree of a large group can take longer than any case.
START_SECONDS = 600


class Interrupted(Exception):
    """The user stopped the run."""


class _Transcript:
    """Follows the output of one process."""

    def __init__(self) -> None:
        self.case: str | None = None
        self.since = time.monotonic()
        self._lines: list[str] = []

    @property
    def output(self) -> str:
        return "\n".join(self._lines[-OUTPUT_LINES:])

    def read(self, line: str) -> Result | None:
        if begins := CASE_BEGINS.match(line):
            self.case, self.since, self._lines = begins[1], time.monotonic(), []
        elif self.case and (ends := CASE_ENDS.match(line)):
            # A case may not notice that the GPU faulted under it.
            if ends[1] in PASSING and any(SIMULATOR_FAULT in text for text in self._lines):
                return self.end_case("Fail", "the simulator reported a fault")
            return self.end_case(ends[1], ends[2])
        elif line.strip():
            self._lines.append(line)
        return None

    def end_case(self, status: str, message: str) -> Result:
        assert self.case is not None
        output = "" if status in PASSING else self.output
        result = Result(self.case, status, message, output, round(time.monotonic() - self.since, 3))
        self.case, self.since = None, time.monotonic()
        return result


@dataclass(frozen=True)
class Deqp:
    """A deqp-vk, and the driver and the GPU to run it on."""

    program: Path
    manifest: Path
    launcher: list[str]  # The simulator's command line, or nothing on a real GPU.
    timeout: float
    stop: threading.Event = field(default_factory=threading.Event)

    def list_cases(self, root: str) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            process = self._start(folder, f"--deqp-case={PACKAGE}{root}.*",
                                  "--deqp-runmode=stdout-caselist")
            output = process.communicate()[0].decode(errors="replace")
        if process.returncode != 0:
            raise RunError(f"{self.program} cannot list the cases of {root}:\n{output[-2000:]}")
        return re.findall(rf"^TEST: {re.escape(PACKAGE)}(\S+)", output, re.MULTILINE)

    def run(self, cases: list[str]) -> Iterator[Result]:
        """One result for each case. A crash or a hang costs only the case it happens in."""
        remaining = dict.fromkeys(cases)
        while remaining:
            before = len(remaining)
            for result in self._run_once(list(remaining)):
                if result.case in remaining:
                    del remaining[result.case]
                    yield result
            if len(remaining) == before:
                yield from (Result(case, "Missing", "deqp-vk did not run it") for case in remaining)
                return

    def _start(self, folder: str, *arguments: str) -> "subprocess.Popen[bytes]":
        command = [
            *self.launcher, str(self.program), *arguments, "--deqp-compute-only=enable",
            f"--deqp-archive-dir={self.program.parent}", f"--deqp-log-filename={LOG}",
            "--deqp-log-images=disable", "--deqp-log-shader-sources=disable",
            "--deqp-log-decompiled-spirv=disable",
        ]
        drivers = dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), str(self.manifest))
        # In a group of its own, Ctrl-C does not reach it and so cannot look like a crash.
        return subprocess.Popen(command, cwd=folder, env=os.environ | drivers, process_group=0,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)

    def _run_once(self, cases: list[str]) -> Iterator[Result]:
        """The results of one process, up to the case in which it dies."""
        transcript = _Transcript()
        progressed = False
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "cases.txt").write_text("".join(f"{PACKAGE}{c}\n" for c in cases))
            process = self._start(folder, "--deqp-caselist-file=cases.txt")
            try:
                for line in self._lines(process, transcript):
                    if result := transcript.read(line):
                        progressed = True
                        yield _with_log(result, Path(folder, LOG)) if result.failed else result
                ending = ("Crash", f"exit status {process.wait()}")
            except TimeoutError:
                ending = ("Timeout", f"no result after {self.timeout:g} s")
            finally:
                end_process(process)
        if transcript.case:
            yield transcript.end_case(*ending)
        elif not progressed and process.returncode != 0:
            raise RunError(f"{self.program} ended before its first case:\n{transcript.output}")

    def _lines(self, process: "subprocess.Popen[bytes]", transcript: _Transcript) -> Iterator[str]:
        assert process.stdout is not None
        pending = b""
        while not self.stop.is_set():
            limit = self.timeout if transcript.case else START_SECONDS
            if select.select([process.stdout], [], [], POLL_SECONDS)[0]:
                data = os.read(process.stdout.fileno(), 1 << 16)
                *lines, pending = (pending + (data or b"\n")).split(b"\n")
                yield from (line.decode(errors="replace") for line in lines)
                if not data:
                    return
            if time.monotonic() - transcript.since > limit:
                raise TimeoutError
        raise Interrupted


def _with_log(result: Result, path: Path) -> Result:
    """Adds the reason from the log, since many cases print just "Fail"."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as log:
        start = log.rfind(f"#beginTestCaseResult {PACKAGE}{result.case}\n".encode())
        entry = log[start:log.find(b"#endTestCaseResult", start)].decode(errors="replace")
    messages = html.unescape("\n".join(re.findall("<Text>(.*?)</Text>", entry, re.DOTALL)))
    lines = result.output.splitlines() + messages.strip().splitlines()[-LOG_LINES:]
    return replace(result, output="\n".join(lines))


def end_process(process: "subprocess.Popen[bytes]") -> None:
    """Sends SIGTERM before SIGKILL, so that gensim can pass it on and remove its files."""
    assert process.stdout is not None
    with closing(process.stdout):
        process.terminate()
        try:
            process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
