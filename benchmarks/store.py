"""Keeps modelled results between runs, and between the checkouts of one user.

The model is deterministic, so a result is a function of the script, the options, the driver and the
simulator. Our own results are keyed on the exact programs. That would never hit for Mesa's while
someone works on the compiler, because the script runner links it. So Mesa's are keyed on the timing
model's sources, and on what a probe kernel gives with today's simulator and runner. Only right
results are kept.
"""

import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from counts import Run, run, simulator_options
from measure import Driver
from suites import BENCH_FOLDER, ROOT, Replay, bench_kernel

# It has loops, math, shared memory and barriers, and runs on every GPU.
PROBE = bench_kernel(BENCH_FOLDER / "fft_radix4.amber").replays[0]


def hash_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def script_digest(script: Path) -> str:
    """Covers the shaders and the data that a script names, by paths from its own folder."""
    lines = re.findall(r"FILE (.*)", script.read_text(errors="replace"))
    names = sorted({word for line in lines for word in line.replace('"', " ").split()})
    inputs = [path for name in names if os.path.isfile(path := script.parent / name)]
    return hash_of([digest(path) for path in (script, *inputs)])


@cache
def model_digest() -> str:
    sources = sorted((ROOT / "simulator/timing").rglob("*"))
    return hash_of([digest(path) for path in sources if path.suffix in (".h", ".cpp")])


def programs_digest(driver: Driver) -> str:
    programs = [driver.gensim, driver.gensim.parents[1] / "lib/libgensim.so",
                driver.build / "bin/genvk"]
    return hash_of([digest(path) for path in programs])


@dataclass
class Store:
    folder: Path
    # Whether to ignore the stored results, and measure again.
    is_fresh: bool
    reused: set[Path] = field(default_factory=set)
    # For each reference driver that has passed the probe, what stands for the simulator in a key.
    probed: dict[Driver, str] = field(default_factory=dict)

    def probe(self, reference: Driver) -> str:
        """Returns why the driver cannot run here, or else nothing."""
        result = self.run(reference, PROBE, 1)
        if result.dispatches:
            figures = [each[key] for each in result.dispatches
                       for key in ("cycles", "instructions", "sends", "l3_hits", "l3_misses")]
            self.probed[reference] = hash_of(model_digest(), figures)
        return result.failed or result.skipped

    def run(self, driver: Driver, replay: Replay, latency_scale: float) -> Run:
        key = hash_of(self.probed.get(driver) or programs_digest(driver), digest(driver.library),
                      driver.gpu, driver.environment, simulator_options(latency_scale),
                      script_digest(replay.script), replay.measured, replay.run_options)
        entry = self.folder / f"{key}.json"
        if entry.exists() and not self.is_fresh:
            if driver in self.probed:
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
