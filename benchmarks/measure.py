"""Runs one driver on the simulator, and reads its compile times and dispatch statistics."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Debugging flags and layers would be measured too, and Mesa's disk cache would hide its compiler.
UNSET_VARIABLES = ("GENVK_DEBUG", "INTEL_DEBUG", "NIR_DEBUG", "VK_INSTANCE_LAYERS")
SET_VARIABLES = {"MESA_SHADER_CACHE_DISABLE": "true"}


class BenchmarkError(Exception):
    """The comparison cannot go on."""


@dataclass
class Result:
    """One script on one driver. The counts cover its measured dispatches."""

    skipped: str = ""
    failed: str = ""
    measured: list[bool] = field(default_factory=list)
    compile_seconds: float = float("inf")
    simd: int = 0
    instructions: int = 0
    sends: int = 0
    scratch_bytes: int = 0
    simulator_seconds: float = 0
    peak_bytes: int = 0

    @property
    def is_complete(self) -> bool:
        return not self.skipped and not self.failed


@dataclass
class Finished:
    status: int
    output: str
    errors: str
    peak_bytes: int


@dataclass
class Driver:
    name: str
    manifest: Path
    build: Path
    gpu: str
    results: dict[Path, Result] = field(default_factory=dict)

    def simulate(self, options: list[str], command: list[str | Path]) -> Finished:
        environment = {key: value for key, value in os.environ.items()
                       if key not in UNSET_VARIABLES} | SET_VARIABLES
        simulator = [str(self.build / "bin/gensim"), "--gpu", self.gpu, *options, "--"]
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen([*simulator, *command], env=environment, stdout=output,
                                       stderr=errors)
            # Only wait4 tells the peak memory of one child, its own children included.
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            return Finished(process.returncode, output.read().decode(errors="replace"),
                            errors.read().decode(errors="replace"), usage.ru_maxrss * 1024)

    def run_timer(self, scripts: list[Path], repeats: int) -> Finished:
        """Fails if the driver finds no device."""
        timer = self.build / "benchmarks/bin/compile_time"
        return self.simulate(["--null"], [timer, self.manifest, str(repeats), *scripts])

    def time_compiles(self, scripts: list[Path], repeats: int) -> None:
        """Compiles each script `repeats` times more, and keeps the least time so far."""
        finished = self.run_timer(scripts, repeats)
        if finished.status != 0:
            raise BenchmarkError(f"timing {self.name} ended with status {finished.status}: "
                                 f"{finished.errors.strip()}")
        for script, line in zip(scripts, finished.output.splitlines(), strict=True):
            answer = json.loads(line)
            result = self.results.setdefault(script, Result())
            result.skipped = answer.get("skipped", result.skipped)
            result.failed = answer.get("failed", result.failed)
            if result.is_complete:
                result.measured = answer["measured"]
                result.compile_seconds = min(result.compile_seconds, answer["seconds"])

    def count_instructions(self, script: Path) -> None:
        """Runs a timed script for real. Counts of a wrong answer are not kept."""
        result = self.results[script]
        if not result.is_complete:
            return
        with tempfile.NamedTemporaryFile("r") as stats:
            finished = self.simulate(
                ["--jobs", "1", "--stats", stats.name],
                [self.build / "bin/genvk", "run", "--driver", self.manifest, script])
            dispatches = [json.loads(line) for line in Path(stats.name).read_text().splitlines()]
        if finished.status != 0:
            result.failed = (finished.errors + finished.output).strip()
        elif len(dispatches) != len(result.measured):
            result.skipped = (f"the script has {len(result.measured)} dispatches, "
                              f"but the GPU saw {len(dispatches)}")
        elif not any(result.measured):
            result.skipped = "it dispatches nothing to measure"
        else:
            result.peak_bytes = finished.peak_bytes
            for dispatch, is_measured in zip(dispatches, result.measured):
                if is_measured:
                    add_dispatch(result, dispatch)


def add_dispatch(result: Result, dispatch: dict[str, Any]) -> None:
    result.simd = max(result.simd, dispatch["simd"])
    result.scratch_bytes = max(result.scratch_bytes, dispatch["scratch_bytes"])
    result.instructions += dispatch["instructions"]
    result.sends += dispatch["sends"]
    result.simulator_seconds += dispatch["cpu_seconds"]
