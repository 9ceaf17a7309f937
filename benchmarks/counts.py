"""The work of a kernel on one driver: what it executes, and its modelled cycles."""

import hashlib
import json
import os
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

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


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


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


def cache_key(driver: Driver, replay: Replay, latency_scale: float) -> str:
    """The model is deterministic, so the programs, inputs and options of a run decide a result."""
    programs = [driver.gensim, driver.gensim.parents[1] / "lib/libgensim.so", driver.library,
                driver.build / "bin/genvk"]
    # A script names its shaders and its data by paths from its own folder.
    words = sorted(set(replay.script.read_text(errors="replace").replace('"', " ").split()))
    inputs = [path for word in words if os.path.isfile(path := replay.script.parent / word)]
    parts = [[digest(path) for path in (*programs, replay.script, *inputs)], driver.gpu,
             driver.environment, simulator_options(latency_scale), replay.measured,
             replay.run_options]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@dataclass
class Store:
    """Keeps the results of reference drivers between runs."""

    folder: Path
    # Whether to ignore the stored results, and measure again.
    is_fresh: bool
    reused: set[Path] = field(default_factory=set)

    def run(self, driver: Driver, replay: Replay, latency_scale: float) -> Run:
        entry = self.folder / f"{cache_key(driver, replay, latency_scale)}.json"
        if entry.exists() and not self.is_fresh:
            self.reused.add(entry)
            return Run(**json.loads(entry.read_text()))
        self.folder.mkdir(parents=True, exist_ok=True)
        # Many replays share a pipeline, and here nothing times Mesa's compiler.
        result = run(driver, replay, latency_scale, {"MESA_SHADER_CACHE_DISABLE": "false",
                                                     "MESA_SHADER_CACHE_DIR": str(self.folder)})
        if not result.failed:
            draft = entry.with_suffix(f".{os.getpid()}.{id(result)}")
            draft.write_text(json.dumps(asdict(result)))
            draft.replace(entry)
        return result


def count(driver: Driver, kernel: Kernel, latency_scale: float, store: Store | None) -> Counts:
    counts = Counts()
    for replay in kernel.replays:
        result = (store.run(driver, replay, latency_scale) if store
                  else run(driver, replay, latency_scale))
        if not result.dispatches:
            return Counts(result.skipped, result.failed)
        for dispatch in result.dispatches:
            counts.add(dispatch, replay.weight)
    return counts
