"""The work of a kernel on one driver: what it executes, and its modelled cycles."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from measure import Dispatch, Driver
from suites import Kernel, Replay

EXIT_SKIPPED = 77


@dataclass
class Run:
    """The statistics of one replay, or why there are none."""

    skipped: str = ""
    failed: str = ""
    dispatches: list[Dispatch] = field(default_factory=list)


@dataclass
class Counts:
    """Sums of the statistics of a kernel's measured dispatches."""

    skipped: str = ""
    failed: str = ""
    cycles: int = 0
    instructions: int = 0
    sends: int = 0
    simd: int = 0
    scratch_bytes: int = 0
    # Cycles, by the unit that limited their dispatch.
    limits: Counter[str] = field(default_factory=Counter)
    last_dispatch: Dispatch = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return not self.skipped and not self.failed

    @property
    def limit(self) -> str:
        return self.limits.most_common(1)[0][0]

    def add(self, dispatch: Dispatch, weight: int) -> None:
        cycles = dispatch["cycles"] * weight
        self.cycles += cycles
        self.limits[dispatch["limit"]] += cycles
        self.instructions += dispatch["instructions"] * weight
        self.sends += dispatch["sends"] * weight
        self.simd = max(self.simd, dispatch["simd"])
        self.scratch_bytes = max(self.scratch_bytes, dispatch["scratch_bytes"])
        self.last_dispatch = dispatch


def simulator_options(latency_scale: float) -> list[str]:
    return ["--jobs", "1", "--timing", "--latency-scale", str(latency_scale)]


def run(driver: Driver, replay: Replay, latency_scale: float,
        variables: dict[str, str] | None = None) -> Run:
    """Runs a script under the timing model. A run with a wrong result gives no counts."""
    finished, dispatches = driver.run_script(replay.script, simulator_options(latency_scale),
                                             replay.run_options, variables)
    if finished.status == EXIT_SKIPPED:
        return Run(skipped=finished.output.partition(f"SKIP {replay.script}: ")[2].split("\n")[0])
    if finished.status != 0:
        return Run(failed=(finished.errors + finished.output).strip())
    if len(dispatches) != len(replay.measured):
        return Run(skipped=f"the script has {len(replay.measured)} dispatches, "
                           f"but the GPU saw {len(dispatches)}")
    if not any(replay.measured):
        return Run(skipped="it dispatches nothing to measure")
    return Run(dispatches=[each for each, counts in zip(dispatches, replay.measured) if counts])


def count(driver: Driver, kernel: Kernel, latency_scale: float,
          runner: Callable[[Driver, Replay, float], Run] = run) -> Counts:
    counts = Counts()
    for replay in kernel.replays:
        result = runner(driver, replay, latency_scale)
        if not result.dispatches:
            return Counts(result.skipped, result.failed)
        for dispatch in result.dispatches:
            counts.add(dispatch, replay.weight)
    return counts
