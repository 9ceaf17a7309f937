"""Captures real programs' dispatches, once, so that every driver replays the same scripts."""

import hashlib
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import BenchmarkError, Driver, Skip
from suites import ROOT, Kernel, Replay, Suite

# The drivers round differently, fuse differently and add in different orders.
TOLERANCES = ("--tolerance", "0.02", "--tolerance", "1%")
# The model's tokens are bytes, so this is a batch of 64.
PROMPT = "The_quick_brown_fox_jumps_over_the_lazy_dog_and_runs_far_off"
NO_REQUIRED_SIZE = "The program required no size."

Command = list[str | Path]


@dataclass
class Programs:
    """Installs the programs of scripts/clients, and runs them under the capture layer."""

    driver: Driver
    folder: Path

    def command(self, name: str) -> Command:
        """Asks tests/clients/prepare.py to install or build a program, and returns its command."""
        done = subprocess.run([sys.executable, ROOT / "tests/clients/prepare.py", self.driver.build,
                               name], capture_output=True, text=True)
        if done.returncode != 0:
            raise Skip(done.stderr.strip())
        return [*done.stdout.splitlines()]

    def capture(self, name: str, make_command: Callable[[], Command], *options: str,
                must_be_whole: bool = True) -> list[Path]:
        """A capture stays until this file changes or it is deleted."""
        folder = self.folder / name
        stamp = folder / "stamp"
        recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
        if not stamp.exists() or stamp.read_text() != recipe:
            shutil.rmtree(folder, ignore_errors=True)
            done = self.driver.simulate(
                [], [self.driver.build / "bin/genvk", "exec", "--driver", self.driver.manifest,
                     "--capture", folder, *options, "--", *make_command()],
                {"GGML_VK_DEBUG_MARKERS": "1"})  # It then names its pipelines.
            has_gaps = must_be_whole and "is left out" in done.errors
            if done.status != 0 or has_gaps or not folder.exists():
                raise BenchmarkError(f"capturing {name} failed: {done.errors[-2000:]}")
            for script in folder.glob("*.amber"):
                free_subgroup_size(script)
            stamp.write_text(recipe)
        return sorted(folder.glob("*.amber"))

    def llama(self, tokens: int) -> Command:
        return [*self.command("llama"), "-p", PROMPT, "-n", str(tokens),
                *"-t 1 -c 128 --temp 0 -no-cnv --no-warmup --ignore-eos -fit off -ngl 99".split()]

    def llama_prompt(self) -> Suite:
        scripts = self.capture("llama-prompt", lambda: self.llama(1))
        return Suite("llama.cpp's prompt step", "skl", kernels_of(scripts), is_one_step=True)

    def llama_generation(self) -> Suite:
        first = len(self.capture("llama-prompt", lambda: self.llama(1)))
        scripts = self.capture("llama-generation", lambda: self.llama(2),
                               "--capture-dispatches", f"{first}-")
        return Suite("llama.cpp's generation step", "skl", kernels_of(scripts), is_one_step=True)

    def vkfft(self) -> Suite:
        scripts = self.capture("vkfft", lambda: self.command("vkfft"))
        return Suite("VkFFT", "skl", kernels_of(scripts), is_one_step=True)

    def ggml(self) -> Suite:
        """Its im2col kernels use raw device addresses, which a capture cannot hold."""
        scripts = self.capture("ggml", lambda: self.command("ggml"), "--capture-once",
                               must_be_whole=False)
        return Suite("ggml's operators", "skl", kernels_of(scripts))


def free_subgroup_size(script: Path) -> None:
    """Removes the subgroup size that a capture pins, so that each driver can choose its own."""
    text = script.read_text()
    if NO_REQUIRED_SIZE in text:
        script.write_text(re.sub(r"^ +REQUIRED_SIZE \d+\n", "", text, flags=re.MULTILINE))


def kernels_of(scripts: list[Path]) -> list[Kernel]:
    """A kernel for each pipeline. Dispatches that differ only in their data are replayed once."""
    dispatches: dict[tuple[str, str], dict[str, list[Path]]] = {}
    for script in scripts:
        text = script.read_text()
        name = script.stem.split("-", 1)[1]
        module = text[text.index("\nSHADER "):].partition("\nEND\n")[0]
        pipeline = text[text.index("\nPIPELINE "):].partition("\nEXPECT ")[0]
        constants = text.partition("\nBUFFER push_constants ")[2].partition("\nEND\n")[0]
        alike = dispatches.setdefault((name, module + pipeline.partition("  BIND ")[0]), {})
        alike.setdefault(constants + pipeline, []).append(script)

    seen: Counter[str] = Counter()
    kernels = []
    for (name, _), alike in dispatches.items():
        seen[name] += 1
        kernels.append(Kernel(name if seen[name] == 1 else f"{name} ({seen[name]})",
                              [Replay(same[0], (True,), len(same), TOLERANCES)
                               for same in alike.values()]))
    return kernels
