"""The kernels whose work is counted."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BENCH_FOLDER = ROOT / "tests/cases/bench"


@dataclass(frozen=True)
class Replay:
    script: Path
    # For each of its dispatches, whether it counts.
    measured: tuple[bool, ...]
    # How many of the program's dispatches it stands for.
    weight: int = 1
    run_options: tuple[str, ...] = ()


@dataclass
class Kernel:
    name: str
    replays: list[Replay]


@dataclass(frozen=True)
class Targets:
    """The most that our cycles may be of the better Mesa's."""

    mean: float = 0.85
    worst: float | None = None
    # The mean with latencies halved and doubled must be under this. None leaves those runs out.
    scaled: float | None = None


@dataclass
class Suite:
    title: str
    gpu: str
    kernels: list[Kernel]
    # Its kernels are one step of a program, so the sum of their cycles means something.
    is_one_step: bool = False
    targets: Targets = Targets()
    lists_kernels: bool = True


def runs_of(script: Path) -> list[str]:
    return re.findall(r"^RUN (\S+)", script.read_text(), re.MULTILINE)


def bench_kernel(script: Path) -> Kernel:
    """Its other dispatches make the inputs and check the results."""
    measured = tuple(run == "run_kernel" for run in runs_of(script))
    return Kernel(script.stem, [Replay(script, measured)])


def bench_kernels(folder: Path) -> list[Kernel]:
    return [bench_kernel(script) for script in sorted(folder.glob("*.amber"))]


def bench(gpu: str) -> Suite:
    return Suite(f"Bench kernels on {gpu}", gpu, bench_kernels(BENCH_FOLDER),
                 targets=Targets(worst=1.05, scaled=1))


def bench2(gpu: str, max_mean: float) -> Suite:
    return Suite(f"bench2 on {gpu}", gpu, bench_kernels(ROOT / "tests/cases/bench2"),
                 targets=Targets(max_mean, 1.03, 0.95))


def clspv() -> Suite:
    return Suite("clspv cases", "skl", [
        Kernel(script.stem, [Replay(script, (True,) * len(runs_of(script)))])
        for script in sorted((ROOT / "tests/cases/clspv").glob("*.amber"))])
