"""Runs piglit's OpenCL program tests through clvk, on the simulator and on lavapipe."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import ROOT, system_manifest

FOLDERS = ("tests/cl/program/execute", "generated_tests/cl")


@dataclass
class Outcome:
    # Piglit's word for the whole file, or else "crash", "timeout" or "idle".
    verdict: str
    # Piglit's word for each test in the file.
    tests: dict[str, str]
    log: str
    dispatches: int = 0


def run_file(launcher: list[str | Path], path: Path, options: argparse.Namespace) -> Outcome:
    libraries = f"{options.clvk}:{options.piglit / 'lib'}"
    command = [*launcher, "env", f"LD_LIBRARY_PATH={libraries}",
               f"CLVK_CLSPV_PATH={options.clvk / 'clspv'}",
               options.piglit / "bin/cl-program-tester", path]
    # A group of its own, so that a timeout ends clspv too.
    with subprocess.Popen(command, cwd=options.piglit, stdout=subprocess.PIPE, process_group=0,
                          stderr=subprocess.STDOUT, text=True, errors="replace") as process:
        try:
            outcome = Outcome("crash", {}, process.communicate(timeout=options.timeout)[0])
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Outcome("timeout", {}, process.communicate()[0])
    for line in outcome.log.splitlines():
        if line.startswith("PIGLIT: "):
            # Piglit escapes nothing in a test's name, so the line need not be JSON.
            *name, word = line.split('"')[3:-1]
            if line.startswith('PIGLIT: {"subtest"'):
                outcome.tests['"'.join(name[:-1])] = word
            elif line.startswith('PIGLIT: {"result"'):
                outcome.verdict = word
    if outcome.verdict == "pass" and process.returncode != 0:
        outcome.verdict = "crash"
    return outcome


def on_simulator(path: Path, options: argparse.Namespace) -> Outcome:
    programs = options.build / "bin"
    with tempfile.NamedTemporaryFile("r") as statistics:
        outcome = run_file([programs / "gensim", "--gpu", options.gpu, "--stats", statistics.name,
                            "--", programs / "genvk", "exec", "--"], path, options)
        outcome.dispatches = sum(json.loads(line)["instructions"] > 0
                                 for line in Path(statistics.name).read_text().splitlines())
    # Each test launches a kernel, so one that passed without the GPU proves nothing.
    if outcome.dispatches < Counter(outcome.tests.values())["pass"]:
        return Outcome("idle", {}, outcome.log)
    return outcome


def on_both(path: Path, options: argparse.Namespace) -> tuple[Outcome, Outcome | None]:
    ours = on_simulator(path, options)
    if options.quick and ours.verdict == "pass" and set(ours.tests.values()) <= {"pass"}:
        return ours, None
    launcher = [options.build / "bin/genvk", "exec", "--driver", options.lavapipe, "--"]
    return ours, run_file(launcher, path, options)


def lost_tests(ours: Outcome, theirs: Outcome) -> list[str]:
    """What passes on lavapipe and not on our driver."""
    names = [name for name, word in theirs.tests.items()
             if word == "pass" and ours.tests.get(name) != "pass"]
    if not names and theirs.verdict == "pass" and ours.verdict != "pass":
        return ["the file as a whole"]
    return names


def counts(outcomes: list[Outcome]) -> str:
    def spell(words: list[str]) -> str:
        return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())

    files = [outcome.verdict for outcome in outcomes]
    tests = [word for outcome in outcomes for word in outcome.tests.values()]
    return f"{len(files)} files ({spell(files)}); {len(tests)} tests ({spell(tests)})"


def parse_options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clvk", type=path, help="the folder with clvk's libOpenCL.so.1 and clspv")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run every Nth file")
    parser.add_argument("--only", default="", metavar="TEXT", help="files with this in their path")
    parser.add_argument("--quick", action="store_true", help="give lavapipe only what fails here")
    parser.add_argument("--piglit", type=path, default="/usr/lib/x86_64-linux-gnu/piglit")
    parser.add_argument("--lavapipe", type=path, default=system_manifest("lvp"))
    parser.add_argument("--build", type=path, default=ROOT / "build")
    parser.add_argument("--gpu", default="skl")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one file")
    options = parser.parse_args()
    if min(options.every, options.jobs) < 1:
        parser.error("--every and --jobs must be at least 1")
    for needed, remedy in (
            (options.clvk / "libOpenCL.so.1", "give the folder in which clvk was built"),
            (options.clvk / "clspv", "give the folder in which clvk was built"),
            (options.piglit / "bin/cl-program-tester", "install Debian's piglit, or use --piglit"),
            (options.lavapipe, "install mesa-vulkan-drivers, or use --lavapipe"),
            (options.build / "bin/genvk", "run scripts/build")):
        if not needed.exists():
            parser.error(f"{needed} is missing; {remedy}")
    options.files = sorted(
        file for folder in FOLDERS for file in (options.piglit / folder).rglob("*")
        if file.suffix in (".cl", ".program_test") and options.only in str(file))[::options.every]
    if not options.files:
        parser.error(f"no test file under {options.piglit} is selected")
    return options


def main() -> int:
    options = parse_options()
    logs = options.build / "clients/piglit"
    logs.mkdir(parents=True, exist_ok=True)
    ours, theirs, lost = [], [], []
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(partial(on_both, options=options), options.files)
        for path, (here, there) in zip(options.files, results):
            name = str(path.relative_to(options.piglit))
            (logs / f"{name.replace('/', '.')}.log").write_text(here.log)
            print(f"{here.verdict:8}{there.verdict if there else '-':8}{name}", flush=True)
            ours.append(here)
            if there:
                theirs.append(there)
                lost += [f"{name}: {test}" for test in lost_tests(here, there)]
    dispatches = sum(outcome.dispatches for outcome in ours)
    print(f"genvk:    {counts(ours)}; {dispatches} dispatches; logs in {logs}")
    print(f"lavapipe: {counts(theirs)}")
    print(f"{len(lost)} pass on lavapipe and not on genvk", *lost, sep="\n  ")
    return 1 if lost or not dispatches else 0


if __name__ == "__main__":
    sys.exit(main())
