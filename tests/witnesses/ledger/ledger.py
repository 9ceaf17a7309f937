#!/usr/bin/env python3
"""Lists each form that our driver emits over the cases, with who else emits it on that GPU.

It fails if a form has neither a witness in witnesses.txt nor a line in citations.txt, or if
an entry of the inventory says that we never emit it.
"""

import argparse
import sys
import tempfile
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from collect import Collector

sys.path.append(str(Path(__file__).resolve().parents[1] / "inventory"))
from inventory import forbidden_forms  # noqa: E402

HERE = Path(__file__).resolve().parent
GPUS = ["ivb", "hsw", "bdw", "chv", "skl", "bxt"]
WITNESS_GPUS = {"mesa": GPUS, "intel": ["bdw", "skl", "bxt"], "beignet": GPUS}
HEADING = "# Written by `ledger.py --witness`: a form, then each driver and where it emits it.\n"


def rows(path):
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return [[cell.strip() for cell in line.split(" | ")] for line in lines]


def read_witnesses():
    """Form to driver to GPUs."""
    witnesses = defaultdict(lambda: defaultdict(set))
    for form, *cells in rows(HERE / "witnesses.txt"):
        for driver, *gpus in map(str.split, cells):
            witnesses[form][driver].update(gpus)
    return witnesses


def write_witnesses(witnesses):
    lines = [" | ".join([form, *(" ".join([driver, *sorted(gpus, key=GPUS.index)])
                                 for driver, gpus in sorted(drivers.items()) if gpus)])
             for form, drivers in sorted(witnesses.items()) if any(drivers.values())]
    (HERE / "witnesses.txt").write_text(HEADING + "\n".join(lines) + "\n")


def record_witness(collector, options):
    witnesses, driver = read_witnesses(), options.witness
    for gpu in (gpu for gpu in options.gpu if gpu in WITNESS_GPUS[driver]):
        extra = {"mesa": [options.scripts], "intel": [], "beignet": [options.beignet]}[driver]
        forms = getattr(collector, driver)(gpu, *extra)
        for drivers in witnesses.values():
            drivers[driver].discard(gpu)
        for form in forms:
            witnesses[form][driver].add(gpu)
        write_witnesses(witnesses)
        print(f"{driver} emits {len(forms)} forms on {gpu}", flush=True)


def find_citation(citations, gpu, form):
    """A pattern may have alternatives, parted by ' / '."""
    return next((source for gpus, patterns, source in citations
                 if (gpus == "all" or gpu in gpus.split())
                 and any(fnmatchcase(form, each) for each in patterns.split(" / "))), None)


def check(collector, options):
    witnesses, citations = read_witnesses(), rows(HERE / "citations.txt")
    unproven, forbidden, summary = defaultdict(list), [], []
    for gpu in options.gpu:
        counts, forms = Counter(), sorted(collector.ours(gpu))
        forbidden += [f"{gpu} emits '{form}', against this rule: {entry['rule']}"
                      for pattern, entry in forbidden_forms(gpu)
                      for form in forms if fnmatchcase(form, pattern)]
        for form in forms:
            drivers = [driver for driver, gpus in witnesses[form].items() if gpu in gpus]
            source = None if drivers else find_citation(citations, gpu, form)
            counts["witnessed" if drivers else "cited" if source else "neither"] += 1
            if not drivers and not source:
                unproven[form].append(gpu)
            if not options.quiet:
                print(f"{gpu} | {form} | {', '.join(drivers) or source or 'NEITHER'}")
        total = counts.total()
        summary.append(f"{gpu}: {total} forms, {counts['witnessed']} with a witness "
                       f"({counts['witnessed'] / total:.0%}), {counts['cited']} cited, "
                       f"{counts['neither']} with neither")
    if unproven:
        print("Stop emitting these, or add each to tests/witnesses/ledger/citations.txt "
              "with its source:")
    for form, gpus in sorted(unproven.items()):
        print(f"{' '.join(gpus)} | {form} | ")
    print("\n".join(forbidden + summary))
    return 1 if unproven or forbidden else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[2] / "build")
    parser.add_argument("--gpu", nargs="+", choices=GPUS, default=GPUS)
    parser.add_argument("--quiet", action="store_true", help="list only the forms with neither")
    parser.add_argument("--witness", choices=WITNESS_GPUS,
                        help="run this driver instead, and rewrite its part of witnesses.txt")
    parser.add_argument("--scripts", nargs="*", default=[], help="more AmberScript for Mesa")
    parser.add_argument("--beignet", type=Path, default=HERE.parents[2] / "build/beignet",
                        help="the folder that scripts/beignet unpacks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        collector = Collector(options.build.resolve(), Path(folder))
        return (record_witness if options.witness else check)(collector, options)


if __name__ == "__main__":
    sys.exit(main())
