"""Runs one driver on the simulator, and reads its times and dispatch statistics."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Debugging flags and layers would be measured too, and Mesa's disk cache would hide its compiler.
UNSET_VARIABLES = ("GENVK_DEBUG", "INTEL_DEBUG", "NIR_DEBUG", "VK_INSTANCE_LAYERS")
SET_VARIABLES = {"MESA_SHADER_CACHE_DISABLE": "true"}

Dispatch = dict[str, Any]  # A line of `gensim --stats`.


class BenchmarkError(Exception):
    """The comparison cannot go on."""


class Skip(Exception):
    """One part of the comparison needs what this machine lacks."""


@dataclass
class Finished:
    status: int
    output: str
    errors: str
    peak_bytes: int
    seconds: float


@dataclass
class Compile:
    """One script's measured pipelines on one driver."""

    skipped: str = ""
    failed: str = ""
    # For each dispatch of the script, whether it runs one of those pipelines.
    measured: list[bool] = field(default_factory=list)
    seconds: float = float("inf")
    # The growth of the resident set, if the timer was asked to measure it.
    peak_bytes: int = 0

    @property
    def is_complete(self) -> bool:
        return not self.skipped and not self.failed


@dataclass(frozen=True)
class Driver:
    name: str
    manifest: Path
    build: Path
    gensim: Path
    gpu: str
    environment: tuple[tuple[str, str], ...] = ()

    @property
    def library(self) -> Path:
        path: str = json.loads(self.manifest.read_text())["ICD"]["library_path"]
        return self.manifest.parent / path

    def simulate(self, options: list[str], command: list[str | Path],
                 variables: dict[str, str] | None = None, may_cut: bool = False) -> Finished:
        environment = {key: value for key, value in os.environ.items()
                       if key not in UNSET_VARIABLES}
        environment |= SET_VARIABLES | dict(self.environment) | (variables or {})
        if "--timing" in options and not may_cut:
            # The model gives only a lower bound for walkers that overlap, which would flatter a
            # dispatch that genvk cuts into many.
            words = [environment.get("GENVK_DEBUG"), "unbroken"]
            environment["GENVK_DEBUG"] = ",".join(filter(None, words))
        simulator = [str(self.gensim), "--gpu", self.gpu, *options, "--"]
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.monotonic()
            process = subprocess.Popen([*simulator, *command], env=environment, stdout=output,
                                       stderr=errors, stdin=subprocess.DEVNULL)
            # Only wait4 tells the peak memory of one child, its own children included.
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            return Finished(process.returncode, output.read().decode(errors="replace"),
                            errors.read().decode(errors="replace"), usage.ru_maxrss * 1024, seconds)

    def with_driver(self, command: list[str | Path], *options: str | Path) -> list[str | Path]:
        return [self.build / "bin/genvk", "exec", "--driver", self.manifest, *options, "--",
                *command]

    def features(self) -> str:
        """The limits, features and extensions that it offers."""
        return self.simulate(["--null"], [self.build / "bin/genvk", "devices", "--features",
                                          "--driver", self.manifest]).output

    def run_program(self, options: list[str], command: list[str | Path],
                    variables: dict[str, str] | None = None,
                    may_cut: bool = False) -> tuple[Finished, list[Dispatch]]:
        """Also gives the statistics of each walker."""
        with tempfile.NamedTemporaryFile("r") as stats:
            finished = self.simulate([*options, "--stats", stats.name], command, variables, may_cut)
            lines = Path(stats.name).read_text().splitlines()
        return finished, [json.loads(line) for line in lines]

    def run_script(self, script: Path, options: list[str], run_options: tuple[str, ...] = (),
                   variables: dict[str, str] | None = None) -> tuple[Finished, list[Dispatch]]:
        finished, walkers = self.run_program(
            options, [self.build / "bin/genvk", "run", "--driver", self.manifest, *run_options,
                      script], variables)
        return finished, join_pieces(walkers)

    def run_timer(self, program: str, *arguments: str | Path) -> list[dict[str, Any]]:
        """The JSON lines of one of benchmarks/bin, on a GPU that executes nothing."""
        timer = self.build / "benchmarks/bin" / program
        finished = self.simulate(["--null"], [timer, self.manifest, *arguments])
        if finished.status != 0:
            raise BenchmarkError(f"timing {self.name} ended with status {finished.status}: "
                                 f"{finished.errors.strip()}")
        return [json.loads(line) for line in finished.output.splitlines()]


def join_pieces(walkers: list[Dispatch]) -> list[Dispatch]:
    """A dispatch that the driver has cut costs the sum of its pieces."""
    dispatches: list[Dispatch] = []
    for walker in walkers:
        if not walker.get("resumes"):
            dispatches.append(walker)
            continue
        for key in walker.keys() & {"threads", "instructions", "sends", "cycles", "seconds"}:
            dispatches[-1][key] += walker[key]
    return dispatches


def time_compiles(drivers: list[Driver], scripts: list[Path], rounds: int, repeats: int,
                  *options: str) -> list[dict[Path, Compile]]:
    """Each driver's least compile times. They take turns, so machine load hits all alike."""
    results = [{script: Compile() for script in scripts} for _ in drivers]
    for _ in range(rounds):
        for driver, compiles in zip(drivers, results):
            answers = driver.run_timer("compile_time", str(repeats), *options, *scripts)
            for result, answer in zip(compiles.values(), answers, strict=True):
                result.skipped = answer.get("skipped", result.skipped)
                result.failed = answer.get("failed", result.failed)
                if result.is_complete:
                    result.measured = answer["measured"]
                    result.seconds = min(result.seconds, answer["seconds"])
                    result.peak_bytes = answer.get("peak_bytes", 0)
    return results
