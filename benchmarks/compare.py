"""Compares genvk with Mesa on the simulator: compile time, and the work that the code does."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from measure import BenchmarkError, Driver, Result

ROOT = Path(__file__).resolve().parent.parent
MESA_MANIFESTS = {"anv": Path("/usr/share/vulkan/icd.d/intel_icd.x86_64.json"),
                  "hasvk": Path("/usr/share/vulkan/icd.d/intel_hasvk_icd.x86_64.json")}
REPEATS_PER_ROUND = 5

MAX_INSTRUCTION_RATIO = 1.25
MIN_COMPILE_SPEEDUP = 4
MIN_SIMULATOR_MIPS = 50
MAX_PEAK_MEGABYTES = 300

Pair = tuple[Result, Result]  # Ours, then Mesa's.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / "tests/cases/bench"],
                        metavar="PATH", help="AmberScript files, or folders of them")
    parser.add_argument("--gpu", default="skl", help="a family or PCI id (default: skl)")
    parser.add_argument("--rounds", type=int, default=5,
                        help=f"turns of {REPEATS_PER_ROUND} compiles for each driver (default: 5)")
    parser.add_argument("--driver", type=Path, metavar="MANIFEST", help="in place of genvk")
    parser.add_argument("--reference", type=Path, metavar="MANIFEST",
                        help="in place of Debian's Mesa")
    parser.add_argument("--build", type=Path, default=ROOT / "build", metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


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


def find_mesa(build: Path, gpu: str) -> Driver:
    """Mesa has two drivers for these GPUs, and each lists only its own."""
    errors = ""
    for name, manifest in MESA_MANIFESTS.items():
        driver = Driver(name, manifest, build, gpu)
        finished = driver.run_timer([], 1)
        if finished.status == 0:
            return driver
        errors = finished.errors.strip()
    raise BenchmarkError(f"no Mesa driver runs on {gpu}: {errors}")


def print_table(rows: list[list[str]]) -> None:
    """Markdown that also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    for name, *cells in [rows[0], rule, *rows[1:]]:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths[1:])]
        print("| " + " | ".join([name.ljust(widths[0]), *padded]) + " |")


def mean_of(results: list[Result]) -> Result:
    """Every thread ends with a send, so no count is zero."""
    return Result(compile_seconds=geometric_mean(each.compile_seconds for each in results),
                  instructions=round(geometric_mean(each.instructions for each in results)),
                  sends=round(geometric_mean(each.sends for each in results)))


def row_of(name: str, pair: Pair) -> list[str]:
    ours, theirs = pair

    def both(cell: Callable[[Result], str]) -> list[str]:
        return [cell(ours), cell(theirs)]

    return [name.replace("|", "\\|"),
            *both(lambda each: f"{each.compile_seconds * 1000:.2f}"),
            f"{theirs.compile_seconds / ours.compile_seconds:.1f}x",
            *both(lambda each: str(each.simd) if each.simd else ""),
            *both(lambda each: f"{each.instructions:,}"),
            f"{ours.instructions / theirs.instructions:.2f}",
            *both(lambda each: f"{each.sends:,}"),
            *both(lambda each: f"{each.scratch_bytes:,}" if each.simd else "")]


def simulator_mips(results: list[Result]) -> float:
    seconds = sum(each.simulator_seconds for each in results)
    return sum(each.instructions for each in results) / max(seconds, 1e-6) / 1e6


def print_report(pairs: dict[Path, Pair], name: str, reference: str) -> None:
    ours = [pair[0] for pair in pairs.values()]
    theirs = [pair[1] for pair in pairs.values()]
    our_mean, their_mean = mean_of(ours), mean_of(theirs)
    print_table([["Kernel", "Compile ms", reference, "Faster", "SIMD", reference, "Instructions",
                  reference, "Ratio", "Sends", reference, "Scratch", reference],
                 *(row_of(script.stem, pair) for script, pair in pairs.items()),
                 row_of("Geometric mean", (our_mean, their_mean))])

    ratio = our_mean.instructions / their_mean.instructions
    speedup = their_mean.compile_seconds / our_mean.compile_seconds
    megabytes = max(each.peak_bytes for each in ours + theirs) / 1e6
    targets = [
        (f"Executed instructions, against {reference}", f"{ratio:.2f}x",
         f"at most {MAX_INSTRUCTION_RATIO}x", ratio <= MAX_INSTRUCTION_RATIO),
        (f"Compile speed, against {reference}", f"{speedup:.1f}x",
         f"at least {MIN_COMPILE_SPEEDUP}x", speedup >= MIN_COMPILE_SPEEDUP),
        *((f"Simulated instructions a second, {owner}'s code", f"{mips:.0f} M",
           f"at least {MIN_SIMULATOR_MIPS} M", mips >= MIN_SIMULATOR_MIPS)
          for owner, mips in ((name, simulator_mips(ours)), (reference, simulator_mips(theirs)))),
        ("Peak memory of a simulated run", f"{megabytes:.0f} MB",
         f"under {MAX_PEAK_MEGABYTES} MB", megabytes < MAX_PEAK_MEGABYTES)]
    print()
    print_table([["Figure", "Measured", "Target", "Result"],
                 *([*cells, "met" if met else "MISSED"] for *cells, met in targets)])


def report_left_out(drivers: list[Driver]) -> bool:
    """Says why a script has no row. Returns whether any failed."""
    for driver in drivers:
        for script, result in driver.results.items():
            if not result.is_complete:
                outcome = "failed" if result.failed else "skipped"
                reason = result.failed or result.skipped
                print(f"{script.stem} {outcome} on {driver.name}: {reason}", file=sys.stderr)
    return any(result.failed for driver in drivers for result in driver.results.values())


def compare(arguments: argparse.Namespace) -> int:
    build, gpu = arguments.build.resolve(), arguments.gpu
    scripts = find_scripts(arguments.paths)
    ours = (Driver("driver", arguments.driver.resolve(), build, gpu) if arguments.driver
            else Driver("genvk", build / "share/genvk/genvk_icd.json", build, gpu))
    theirs = (Driver("reference", arguments.reference.resolve(), build, gpu) if arguments.reference
              else find_mesa(build, gpu))
    # Taking turns lets a busy spell of the machine fall on both drivers.
    for _ in range(arguments.rounds):
        for driver in (ours, theirs):
            driver.time_compiles(scripts, REPEATS_PER_ROUND)
    for script in scripts:
        for driver in (ours, theirs):
            driver.count_instructions(script)

    has_failure = report_left_out([ours, theirs])
    pairs = {script: (ours.results[script], theirs.results[script]) for script in scripts}
    pairs = {script: pair for script, pair in pairs.items()
             if all(result.is_complete for result in pair)}
    if not pairs:
        print("benchmarks/run: no script ran on both drivers", file=sys.stderr)
        return 1
    print(f"{ours.name} beside {theirs.name} on a simulated {gpu}, {len(pairs)} of {len(scripts)} "
          f"scripts, least of {arguments.rounds * REPEATS_PER_ROUND} compiles\n")
    print_report(pairs, ours.name, theirs.name)
    return 1 if has_failure else 0


def main() -> int:
    try:
        return compare(parse_arguments())
    except (BenchmarkError, OSError) as error:
        print(f"benchmarks/run: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
