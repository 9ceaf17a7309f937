"""The files that say which driver emits which form, and on which GPUs."""

from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
GPUS = ["ivb", "hsw", "bdw", "chv", "skl", "bxt"]
ASPECTS, WHOLE_FORMS = HERE / "witnesses.txt", HERE / "whole_witnesses.txt"
HEADING = "# Written by `ledger.py --witness`: a form, then each driver and where it emits it.\n"


def rows(path):
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return [[cell.strip() for cell in line.split(" | ")] for line in lines]


def read_witnesses(path):
    """Form to driver to GPUs."""
    witnesses = defaultdict(lambda: defaultdict(set))
    for form, *cells in rows(path):
        for driver, *gpus in map(str.split, cells):
            witnesses[form][driver].update(gpus)
    return witnesses


def add_witness(path, driver, gpu, forms):
    witnesses = read_witnesses(path)
    for form in forms:
        witnesses[form][driver].add(gpu)
    lines = [" | ".join([form, *(" ".join([name, *sorted(gpus, key=GPUS.index)])
                                 for name, gpus in sorted(drivers.items()) if gpus)])
             for form, drivers in sorted(witnesses.items()) if any(drivers.values())]
    path.write_text(HEADING + "\n".join(lines) + "\n")
