"""What the commands for the Vulkan CTS and for the OpenCL CTS have in common."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import report
from .expectations import Expectation
from .files import RunError
from .workspace import Workspace

HERE = Path(__file__).resolve().parent
REAL_GPU = "real"
INTERRUPTED = 128 + signal.SIGINT


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--gpu", default="skl", help=f"the GPU to simulate (default: skl), or '{REAL_GPU}'")
    add("--case", action="append", metavar="PATTERN", help="run only such cases; repeatable")
    add("--seed", type=int, default=1, help="chooses the sample (default: 1)")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), metavar="N",
        help="processes at a time (default: one for each core)")
    add("--timeout", type=positive, default=300, metavar="SECONDS",
        help="the time that one case may take (default: 300)")
    add("--output", type=Path, metavar="FOLDER",
        help="where results are kept and resumed from (default: BUILD/cts/DRIVER-GPU)")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--fresh", action="store_true", help="discard earlier results")
    again.add_argument("--retry", action="store_true",
                       help="run the failures again and keep the rest, even after a rebuild")
    add("--build", type=Path, default=HERE.parent / "build", metavar="FOLDER",
        help="the build that holds gensim and our driver")
    add("--expectations", type=Path, default=HERE / "expectations.toml", metavar="FILE")


def existing(path: Path, what: str) -> Path:
    if not path.is_file():
        raise RunError(f"there is no {what} at {path}")
    return path.absolute()


def launcher_of(options: argparse.Namespace) -> list[str]:
    """The simulator's command line, or nothing on a real GPU."""
    if options.gpu == REAL_GPU:
        return []
    # The shards already fill the cores.
    return [str(existing(options.build / "bin/gensim", "gensim")),
            "--gpu", options.gpu, "--jobs", "1", "--"]


def open_workspace(options: argparse.Namespace, driver: str, settings: dict[str, str],
                   expectations: list[Expectation]) -> Workspace:
    workspace = Workspace(options.output or options.build / "cts" / f"{driver}-{options.gpu}",
                          settings, options.fresh, options.retry)
    if options.retry:
        for result in report.unexpected(workspace.journal.results.values(), expectations):
            del workspace.journal.results[result.case]
    return workspace


def print_report(runs: list[report.GroupRun], expectations: list[Expectation],
                 folder: Path) -> bool:
    """Returns whether every failure was expected."""
    results = [result for run in runs for result in run.results]
    failures = report.unexpected(results, expectations)
    (folder / "failures.txt").write_text("".join(f"{result.case}\n" for result in failures))
    if failures:
        print(f"Failures, listed in {folder / 'failures.txt'}:\n{report.by_cause(failures)}\n")
    for expectation in report.outdated(results, expectations):
        print(f"Expected to fail, but passed: {', '.join(expectation.cases.texts)}\n")
    print(report.table(runs, expectations))
    return not failures


def exit_status(run: Callable[[argparse.Namespace], bool], options: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return 0 if run(options) else 1
    except (RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ninterrupted; the same command, without --fresh, resumes", file=sys.stderr)
        return INTERRUPTED
