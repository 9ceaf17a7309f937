#!/usr/bin/env python3
"""Plants a fault in one part of the simulated GPU at a time, and checks that the report of
`genvk selftest` names that part, and no other.

Neither the sources nor the build change: each fault gets a copy of the simulator of its own.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from run import ROOT, build_library

LIBRARY = "lib/libgensim.so"
# `name` is also the start of the cause that the report must give.
FAULTS = [
    {"name": "the math unit",
     "file": "simulator/eu/semantics/math_unit.cpp",
     "old": "std::exp2(wide),",
     "new": "std::exp2(wide) * 1.001,"},
    {"name": "the data port's atomics",
     "file": "simulator/shared_functions/data_port/atomics.cpp",
     "old": "return old + first;",
     "new": "return old | first;"},
    {"name": "the data port's typed messages",
     "file": "simulator/shared_functions/data_port/typed_port.cpp",
     "old": "store(texels[lane], load<uint32_t>(transfer.data + 4 * lane));",
     "new": "store(texels[lane], load<uint32_t>(transfer.data + 4 * lane) & ~8U);"},
    {"name": "the sampler",
     "file": "simulator/shared_functions/sampler/filter.cpp",
     "old": "(fixed >> kFractionBits) +",
     "new": "(fixed >> kFractionBits) + 1 +"},
    # The gateway lets each thread go on as soon as it arrives.
    {"name": "barriers",
     "file": "simulator/shared_functions/shared_functions.cpp",
     "old": "group.at_barrier |= arriving;",
     "new": "return group.threads[thread.index].set_dword(file::kNotification, 1);"},
    # Every GPU gets an erratum of Ivy Bridge, which only the reruns can tell.
    {"name": "an erratum that this GPU was not known to have, min_max_flushes_double_denormals",
     "file": "simulator/eu/semantics/alu.cpp",
     "old": "errata.min_max_flushes_double_denormals &&",
     "new": "",
     "steps": ["--only", "probe_double_denormals"]},
]


def build_simulator(fault, build, folder):
    """Gives a gensim that loads a simulator with the fault."""
    for name in ("bin", "lib"):
        (folder / name).mkdir()
    build_library(fault, build, LIBRARY, folder / LIBRARY)
    return shutil.copy(build / "bin/gensim", folder / "bin")


def is_named(fault, options):
    with tempfile.TemporaryDirectory() as name:
        report = Path(name) / "report.txt"
        steps = [] if options.all_steps else fault.get(
            "steps", ["--only", "2_parts", "--rerun-time", "0"])
        done = subprocess.run(
            [build_simulator(fault, options.build, Path(name)), "--gpu", options.gpu, "--",
             options.build / "bin/genvk", "selftest", "--report", report, *steps],
            stdout=subprocess.DEVNULL)
        text = report.read_text()
    causes = re.findall(r"(?m)^Likely cause: (.*)", text)
    named = (done.returncode == 1 and len(causes) == 1
             and re.match(re.escape(fault["name"]) + "[.,]", causes[0]) is not None)
    print(f"named: {causes[0]}" if named else f"MISSED: {fault['name']}\n{text}", flush=True)
    return named


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="only the faults so named")
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    parser.add_argument("--gpu", default="skl")
    parser.add_argument("--all-steps", action="store_true",
                        help="run every step and the reruns, not only the steps for single parts")
    options = parser.parse_args()
    faults = [fault for fault in FAULTS if fnmatch(fault["name"], options.pattern)]
    if not faults:
        sys.exit(f"no fault is named {options.pattern}")
    named = sum(is_named(fault, options) for fault in faults)
    print(f"{named} of {len(faults)} faults were named")
    return 0 if named == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
