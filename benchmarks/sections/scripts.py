"""Any scripts beside Debian's Mesa: compile time, and the work that the code does."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from counts import Counts, count
from measure import BenchmarkError, Compile, Driver, time_compiles
from report import format_table
from sections.compile_time import REPEATS_PER_ROUND
from session import Session
from suites import Kernel, Replay


@dataclass
class Result:
    compile_seconds: float
    counts: Counts


def find_scripts(paths: list[Path]) -> list[Path]:
    scripts = []
    for path in paths:
        if not path.exists():
            raise BenchmarkError(f"{path}: no such file or folder")
        found = sorted(path.glob("*.amber")) if path.is_dir() else [path]
        if not found:
            raise BenchmarkError(f"{path}: the folder holds no .amber file")
        scripts += [script.resolve() for script in found]
    return list(dict.fromkeys(scripts))


def result_of(driver: Driver, script: Path, timed: Compile) -> Result:
    if not timed.is_complete:
        return Result(0, Counts(timed.skipped, timed.failed))
    kernel = Kernel(script.stem, [Replay(script, tuple(timed.measured))])
    return Result(timed.seconds, count(driver, kernel, 1))


def mean_of(results: list[Result]) -> Result:
    """Every thread ends with a send, so no count is zero."""
    def mean(figure: Callable[[Counts], int]) -> int:
        return round(geometric_mean(figure(each.counts) for each in results))

    return Result(geometric_mean(each.compile_seconds for each in results),
                  Counts(cycles=mean(lambda each: each.cycles), sends=mean(lambda each: each.sends),
                         instructions=mean(lambda each: each.instructions)))


def row_of(name: str, ours: Result, theirs: Result) -> list[str]:
    def both(cell: Callable[[Counts], str]) -> list[str]:
        return [cell(ours.counts), cell(theirs.counts)]

    return [name, *(f"{each.compile_seconds * 1000:.2f}" for each in (ours, theirs)),
            f"{theirs.compile_seconds / ours.compile_seconds:.1f}x",
            *both(lambda each: str(each.simd) if each.simd else ""),
            *both(lambda each: f"{each.instructions:,}"),
            f"{ours.counts.instructions / theirs.counts.instructions:.2f}",
            *both(lambda each: f"{each.sends:,}"),
            *both(lambda each: f"{each.scratch_bytes:,}" if each.simd else ""),
            *both(lambda each: f"{each.cycles:,}"),
            f"{ours.counts.cycles / theirs.counts.cycles:.2f}"]


def compare_scripts(session: Session, paths: list[Path], gpu: str) -> None:
    scripts, rounds = find_scripts(paths), session.options.rounds
    drivers = [session.ours(gpu), session.references(gpu)[0]]
    times = time_compiles(drivers, scripts, rounds, REPEATS_PER_ROUND)
    pairs = {}
    for script in scripts:
        pair = [result_of(driver, script, timed[script]) for driver, timed in zip(drivers, times)]
        for driver, result in zip(drivers, pair):
            if not result.counts.is_complete:
                session.report.leave_out(script.stem, driver.name, result.counts.skipped,
                                         result.counts.failed)
        if all(result.counts.is_complete for result in pair):
            pairs[script] = pair
    if not pairs:
        print("benchmarks/run: no script ran on both drivers", file=sys.stderr)
        session.report.has_failure = True
        return

    ours, theirs = (driver.name for driver in drivers)
    print(f"{ours} beside {theirs} on a simulated {gpu}, {len(pairs)} of {len(scripts)} scripts, "
          f"least of {rounds * REPEATS_PER_ROUND} compiles\n")
    print(format_table([
        ["Kernel", "Compile ms", theirs, "Faster", "SIMD", theirs, "Instructions", theirs,
         "Ratio", "Sends", theirs, "Scratch", theirs, "Modelled cycles", theirs, "Ratio"],
        *(row_of(script.stem, *pair) for script, pair in pairs.items()),
        row_of("Geometric mean", *(mean_of(list(side)) for side in zip(*pairs.values())))]))
