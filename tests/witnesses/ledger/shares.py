#!/usr/bin/env python3
"""Runs scripts on our driver, and prints the share of the executed instructions whose whole form
another driver emits too.

A witness counts on its own GPU. It also counts on that GPU's nearest relative, unless the form has
halves or 64-bit types, on which the relatives' rules differ. A form with no witness should be one
that a step of `genvk selftest` executes. The exit status is 1 if a share is below --least.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from collect import TESTS, Collector, list_forms
from records import GPUS, HERE, WHOLE_FORMS, read_witnesses

RELATIVES = {"ivb": "hsw", "hsw": "ivb", "bdw": "chv", "chv": "bdw", "skl": "bxt", "bxt": "skl"}
SPECIAL_TYPE = re.compile(r"\b(q|df|hf)\b")


def has_witness(witnesses, gpu, form):
    gpus = set().union(*witnesses[form].values())
    return gpu in gpus or (RELATIVES[gpu] in gpus and not SPECIAL_TYPE.search(form))


def executed_forms(build, gpu, scripts):
    """Scripts that fail or are skipped on this GPU count as far as they ran."""
    with tempfile.TemporaryDirectory() as kernels:
        subprocess.run([build / "bin/gensim", "--gpu", gpu, "--dump-kernels", kernels,
                        "--count-executions", "--", build / "bin/genvk", "run", "--no-spirv-val",
                        *scripts], capture_output=True)
        executed = +list_forms(build, gpu, kernels).whole
    if not executed:
        sys.exit(f"the scripts ran nothing on {gpu}")
    return executed


def scripts_in(path):
    return sorted(path.rglob("*.amber")) if path.is_dir() else [path]


def report(options, witnesses, gpu):
    """Prints a line for each workload, and returns the least share."""
    steps = [step for step in scripts_in(options.build / "share/genvk/selftest")
             if not step.name.startswith("time_")]
    probed = executed_forms(options.build, gpu, steps)
    shares = []
    for workload in options.workloads:
        executed = executed_forms(options.build, gpu, scripts_in(workload))
        others = [(form, count / executed.total()) for form, count in executed.most_common()
                  if not has_witness(witnesses, gpu, form)]
        shares.append(1 - sum(share for _, share in others))
        unprobed = [share for form, share in others if form not in probed]
        print(f"{gpu} {workload.name}: {shares[-1]:.2%} with a witness; {len(others)} of "
              f"{len(executed)} forms have none, and {len(unprobed)} of those, with "
              f"{sum(unprobed):.2%}, are not in the selftest either")
        for form, share in others[:options.list]:
            print(f"  {share:8.4%} {'probed' if form in probed else '      '} {form}")
    return min(shares)


def report_sequences(options, witnesses, gpu):
    with tempfile.TemporaryDirectory() as folder:
        ours = Collector(options.build, Path(folder)).ours(gpu).whole
    sequences = sorted(form for form in ours if form.startswith("sequence "))
    others = [form for form in sequences if not has_witness(witnesses, gpu, form)]
    print(f"{gpu}: {len(sequences) - len(others)} of {len(sequences)} sequences of three commands "
          "have a witness")
    for form in others[:options.list]:
        print(f"  {form}")


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", type=Path, default=[TESTS / "cases/bench"],
                        help="AmberScript files or folders of them, such as a program's captures")
    parser.add_argument("--build", type=lambda path: Path(path).resolve(),
                        default=HERE.parents[2] / "build")
    parser.add_argument("--gpu", nargs="+", choices=GPUS, default=GPUS)
    parser.add_argument("--list", type=int, default=0, metavar="N",
                        help="print the N most executed forms that have no witness")
    parser.add_argument("--least", type=float, default=0, metavar="PERCENT")
    parser.add_argument("--sequences", action="store_true", help="compare commands too")
    options = parser.parse_args()
    witnesses = read_witnesses(WHOLE_FORMS)
    least = min(report(options, witnesses, gpu) for gpu in options.gpu)
    for gpu in options.gpu if options.sequences else []:
        report_sequences(options, witnesses, gpu)
    return 1 if 100 * least < options.least else 0


if __name__ == "__main__":
    sys.exit(main())
