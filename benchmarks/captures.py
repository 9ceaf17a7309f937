"""Captures real programs' dispatches, once, so that every driver replays the same scripts."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from measure import BenchmarkError, Driver, Skip
from store import hash_of
from suites import ROOT, Kernel, Replay, Suite

# The drivers round differently, fuse differently and add in different orders.
TOLERANCES = ("--tolerance", "0.02", "--tolerance", "1%")
# The model's tokens are bytes, so this is a batch of 64.
PROMPT = "The_quick_brown_fox_jumps_over_the_lazy_dog_and_runs_far_off"
NO_REQUIRED_SIZE = "The program required no size."

Command = list[str | Path]


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Fills a folder unless it exists. Runs that share it never see it half made."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            draft = Path(name, "draft")
            draft.mkdir()
            make(draft)
            with suppress(OSError):  # Another run has made it meanwhile.
                draft.rename(folder)
    return folder


@dataclass
class Programs:
    """Installs the programs of scripts/clients, and runs them under the capture layer."""

    driver: Driver
    folder: Path
    # Where a build of ncnn is installed.
    ncnn: Path | None
    commands: dict[str, Command] = field(default_factory=dict)

    def command(self, name: str) -> Command:
        """Asks tests/clients/prepare.py to install or build a program, and returns its command."""
        if name not in self.commands:
            done = subprocess.run(
                [sys.executable, ROOT / "tests/clients/prepare.py", self.driver.build, name,
                 *([f"--ncnn={self.ncnn}"] if self.ncnn else [])], capture_output=True, text=True)
            if done.returncode != 0:
                raise Skip(done.stderr.strip())
            self.commands[name] = [*done.stdout.splitlines()]
        return self.commands[name]

    def capture(self, name: str, make_command: Callable[[], Command], *options: str,
                recipe: object = None, variables: dict[str, str] | None = None,
                must_be_whole: bool = True) -> list[Path]:
        """A capture stays until it is deleted, or its options or its `recipe` change."""
        def make(folder: Path) -> None:
            done = self.driver.simulate(
                ["--jobs", "1"],
                self.driver.with_driver(make_command(), "--capture", folder, *options),
                # ggml then names its pipelines.
                {"GGML_VK_DEBUG_MARKERS": "1", **(variables or {})})
            scripts = list(folder.glob("*.amber"))
            if done.status != 0 or not scripts or must_be_whole and "is left out" in done.errors:
                raise BenchmarkError(f"capturing {name} failed: "
                                     f"{done.output[-1000:]}{done.errors[-2000:]}")
            for script in scripts:
                free_subgroup_size(script)

        folder = made_once(self.folder / f"{name}-{hash_of(options, recipe)[:8]}", make)
        return sorted(folder.glob("*.amber"))

    def llama(self, tokens: int) -> Command:
        return [*self.command("llama"), "-p", PROMPT, "-n", str(tokens),
                *"-t 1 -c 128 --temp 0 -no-cnv --no-warmup --ignore-eos -fit off -ngl 99".split()]

    def prompt_scripts(self) -> list[Path]:
        return self.capture("llama-prompt", lambda: self.llama(1), recipe=PROMPT)

    def llama_prompt(self) -> Suite:
        scripts = self.prompt_scripts()
        return Suite("llama.cpp's prompt step", "skl", kernels_of(scripts), is_one_step=True)

    def llama_generation(self) -> Suite:
        first = len(self.prompt_scripts())
        scripts = self.capture("llama-generation", lambda: self.llama(2),
                               "--capture-dispatches", f"{first}-", recipe=PROMPT)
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
