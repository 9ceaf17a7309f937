"""Compile times of the pipelines that real programs create, on genvk beside Mesa's anv.

Each program of scripts/clients runs under the profile layer on a GPU that executes nothing.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ANV = "intel"
MAX_MILLISECONDS = 200
MAX_MEGABYTES = 200

# By program: the milliseconds of each pipeline, and the whole process's peak megabytes.
Results = dict[str, tuple[list[float], float]]


def gather(names: list[str], *options: str) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([str(ROOT / "scripts/clients"), "--trace", folder, *options, *names],
                       stdout=subprocess.DEVNULL, check=True)
        results: Results = {}
        for trace in sorted(Path(folder).glob("*.json")):
            events = json.loads(trace.read_text())["traceEvents"]
            times = [event["dur"] / 1000 for event in events if event.get("cat") == "compile"]
            results[trace.stem] = times, int(trace.with_suffix(".kib").read_text()) * 1024 / 1e6
        return results


def cells(results: Results, name: str) -> str:
    if name not in results:
        return "- | - | - | -"
    times, megabytes = results[name]
    return (f"{len(times)} | {statistics.geometric_mean(times):.1f} | {max(times):.0f} | "
            f"{megabytes:.0f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="programs of scripts/clients; default: all")
    names = parser.parse_args().names
    ours, theirs = gather(names), gather(names, "--driver", ANV)
    if not ours:
        sys.exit("no program ran; scripts/clients says why")

    print("| Program | Pipelines | Mean ms | Slowest ms | Peak MB "
          "| anv: pipelines | Mean ms | Slowest ms | Peak MB |")
    print("|---" * 9 + "|")
    for name in ours:
        print(f"| {name} | {cells(ours, name)} | {cells(theirs, name)} |")
    slowest = max(max(times) for times, _ in ours.values())
    largest = max(megabytes for _, megabytes in ours.values())
    for what, value, limit in (("Slowest pipeline, ms", slowest, MAX_MILLISECONDS),
                               ("Largest process, MB", largest, MAX_MEGABYTES)):
        print(f"\n{what}: {value:.0f} (target {limit}: {'met' if value < limit else 'missed'})")
    return 0


if __name__ == "__main__":
    sys.exit(main())
