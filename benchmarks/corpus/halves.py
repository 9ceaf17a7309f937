"""Captures the corpus, and splits it by a hash of each kernel's name.

The compiler is tuned on one half. The other is run only to report.
"""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from captures import Programs
from corpus import own
from corpus.cases import CASES, Case
from corpus.compact import compact
from measure import BenchmarkError, Skip
from report import Report
from store import digest
from suites import ROOT, Kernel

HALVES = ("tuning", "untuned")


def half_of(kernel: str) -> str:
    return HALVES[hashlib.sha256(kernel.encode()).digest()[0] % 2]


def capture(programs: Programs, case: Case) -> dict[int, Path]:
    """The first dispatch of each of the run's pipelines, by its number."""
    # ggml's cases are only named here. Their sizes are in the program.
    sizes = digest(ROOT / "tests/clients/ggml_real_sizes.cpp") if case.program == "ggml" else ""
    with tempfile.NamedTemporaryFile("w") as network:
        print(case.network, file=network, flush=True)
        scripts = programs.capture(
            f"{case.program}-{case.name}",
            lambda: [*programs.command(case.program), *([network.name] if case.network else []),
                     *case.arguments],
            "--capture-once", recipe=(case.arguments, case.network, sizes))
    return {int(script.name.partition("-")[0]): script for script in scripts}


def kernels_of(half: str, programs: Programs, is_chosen: Callable[[str], bool],
               report: Report) -> list[Kernel]:
    def is_wanted(name: str) -> bool:
        return half_of(name) == half and is_chosen(name)

    kernels = []
    missing: dict[str, str] = {}
    for case in CASES:
        for name, number in zip(case.kernel_names(), case.dispatches):
            if not is_wanted(name) or case.program in missing:
                continue
            try:
                scripts = capture(programs, case)
            except Skip as reason:
                missing[case.program] = str(reason)
                continue
            if number not in scripts:
                raise BenchmarkError(f"the capture of {name} lacks dispatch {number}")
            kernels.append(Kernel(name, [compact(scripts[number])]))
    for program, why in missing.items():
        report.skip(f"The kernels of {program} in the {half} half", why)
    genvk = programs.driver.build / "bin/genvk"
    return kernels + [Kernel(f"own/{name}", [own.replay(name, programs.folder, genvk)])
                      for name in own.JOBS if is_wanted(f"own/{name}")]
