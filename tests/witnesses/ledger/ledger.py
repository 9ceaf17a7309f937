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
from records import ASPECTS, GPUS, HERE, WHOLE_FORMS, add_witness, read_witnesses, rows

sys.path.append(str(Path(__file__).resolve().parents[1] / "inventory"))
from inventory import forbidden_forms  # noqa: E402

WITNESS_GPUS = {"mesa": GPUS, "mesa25": GPUS, "intel": ["bdw", "skl", "bxt"], "beignet": GPUS,
                "rusticl": ["bdw", "skl", "bxt"]}


def record_witness(collector, options):
    driver = options.witness
    for gpu in (gpu for gpu in options.gpu if gpu in WITNESS_GPUS[driver]):
        forms = getattr(collector, driver)(gpu, options)
        add_witness(ASPECTS, driver, gpu, forms.aspects)
        add_witness(WHOLE_FORMS, driver, gpu, forms.whole)
        print(f"{driver} emits {len(forms.whole)} whole forms on {gpu}, in {forms.kernels} kernels",
              flush=True)


def find_citation(citations, gpu, form):
    """A pattern may have alternatives, parted by ' / '."""
    return next((source for gpus, patterns, source in citations
                 if (gpus == "all" or gpu in gpus.split())
                 and any(fnmatchcase(form, each) for each in patterns.split(" / "))), None)


def check(collector, options):
    witnesses, citations = read_witnesses(ASPECTS), rows(HERE / "citations.txt")
    unproven, forbidden, summary = defaultdict(list), [], []
    for gpu in options.gpu:
        counts, forms = Counter(), sorted(collector.ours(gpu).aspects)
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
                        help="run this driver instead, and add what it emits to the witnesses")
    parser.add_argument("--scripts", nargs="*", default=[], help="more AmberScript for Mesa")
    parser.add_argument("--programs", nargs="*", default=[], help="more OpenCL C for the others")
    parser.add_argument("--only-those", action="store_true",
                        help="compile only --scripts or --programs, and none of our cases")
    parser.add_argument("--mesa25", type=Path, help="the folder where benchmarks/run unpacks it")
    parser.add_argument("--beignet", type=Path, default=HERE.parents[2] / "build/beignet",
                        help="the folder that scripts/beignet unpacks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        collector = Collector(options.build.resolve(), Path(folder))
        return (record_witness if options.witness else check)(collector, options)


if __name__ == "__main__":
    sys.exit(main())
