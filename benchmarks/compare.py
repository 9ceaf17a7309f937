"""Compares genvk with Mesa on the simulator. With no PATH and no --gpu, it measures every figure
that has a target. With either, it prints one table for those scripts on that GPU."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import documents
import plot
from corpus.halves import HALVES
from manifests import user_cache
from measure import BenchmarkError, Skip
from sections import cycles, real_sizes
from sections.compile_time import REPEATS_PER_ROUND, compile_time
from sections.corpus import compare_half
from sections.driver_time import driver_time
from sections.scaling import scaling
from sections.scripts import compare_scripts
from sections.simulator_speed import simulator_speed
from session import Session
from suites import BENCH_FOLDER, ROOT, Targets

SUITES = ("bench2-skl", "bench2-hsw", "skl", "hsw", "large", "clspv", "prompt", "generation",
          "vkfft", "ggml")
SECTIONS: dict[str, Callable[[Session], None]] = {
    **{f"{half}-{gpu}": partial(compare_half, half=half, gpu=gpu)
       for half in reversed(HALVES) for gpu in ("skl", "hsw")},
    "products": real_sizes.products, "attention": real_sizes.attention,
    "token": real_sizes.token, "upscaler": real_sizes.upscaler,
    **{name: partial(cycles.compare_suite, name=name) for name in SUITES},
    "latency": lambda _: None,  # It adds rows to the suites that are chosen.
    "roofline": cycles.roofline, "compile": compile_time, "scaling": scaling,
    "driver": driver_time, "simulator": simulator_speed}
DEFAULT_SECTIONS = [name for name in SECTIONS if name != "ggml"]


def section_list(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(SECTIONS):
        raise argparse.ArgumentTypeError(f"no section named {', '.join(sorted(unknown))}; "
                                         f"choose from {', '.join(SECTIONS)}")
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="AmberScript files, or folders of them")
    add("--gpu", help="a family or PCI id (default: skl)")
    add("--sections", type=section_list, metavar="A,B",
        help=f"from {', '.join(SECTIONS)} (default: all but ggml)")
    add("--only", default="*", metavar="PATTERN,...", help="only the kernels so named")
    add("--list-untuned", action="store_true", help="print each kernel of the untuned half")
    add("--rounds", type=int, default=5,
        help=f"turns of {REPEATS_PER_ROUND} compiles for each driver (default: 5)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)),
        help="modelled runs at a time (default: one for each core)")
    add("--fresh", action="store_true", help="model every kernel again, though an earlier run did")
    add("--docs", type=Path, nargs="?", const=ROOT / "docs", metavar="FOLDER",
        help="a run that rewrites the tables and the plot in the docs")
    add("--baseline", type=Path, metavar="FILE",
        help="show the change from the cycles in this file, and add those that it lacks")
    add("--debug", metavar="WORDS", help="GENVK_DEBUG for our driver")
    add("--plot", type=Path, metavar="FILE", help="the SVG (default: cycles.svg in the build)")
    add("--driver", type=Path, metavar="MANIFEST", help="in place of genvk")
    add("--reference", type=Path, metavar="MANIFEST", help="in place of Mesa")
    add("--no-backports", action="store_true", help="compare with the installed Mesa alone")
    add("--ncnn", type=Path, metavar="PREFIX", help="where a build of ncnn is installed")
    add("--build", type=Path, default=ROOT / "build", metavar="FOLDER")
    add("--gensim", type=Path, metavar="PROGRAM", help="in place of the build's simulator")
    add("--work", type=Path, default=user_cache() / "benchmarks", metavar="FOLDER",
        help="for inputs and stored results (default: %(default)s)")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.jobs) < 1:
        parser.error("--rounds and --jobs must be at least 1")
    if arguments.paths or arguments.gpu:
        if arguments.sections:
            parser.error("--sections has its own scripts and GPUs, so give it no PATH or --gpu")
        arguments.no_backports = True
    if arguments.docs:
        if arguments.paths or arguments.gpu:
            parser.error("--docs has its own scripts and GPUs, so give it no PATH or --gpu")
        if not (arguments.docs / documents.METHOD).is_file():
            parser.error(f"--docs: {arguments.docs} has no {documents.METHOD}")
    arguments.sections = arguments.sections or DEFAULT_SECTIONS
    return arguments


def run_sections(session: Session) -> None:
    report = session.report
    for name, section in SECTIONS.items():
        if name in session.options.sections:
            try:
                section(session)
            except Skip as reason:
                report.skip(f"Section {name}", str(reason))
    if not report.targets and not report.has_failure:
        raise BenchmarkError("--sections and --only leave nothing to measure")
    report.print_targets()
    if session.store.reused:
        print(f"{len(session.store.reused)} of Mesa's modelled results come from earlier runs. "
              "--fresh measures them again.")
    if session.options.docs:
        documents.write(session.options.docs, report)
    if report.ratios:
        options = session.options
        path = options.plot or (options.docs or options.build) / "cycles.svg"
        path.write_text(plot.draw(report.ratios, Targets().mean))
        print(f"The plot is {path}", file=sys.stderr)


def main() -> int:
    options = parse_arguments()
    session = Session(options)
    try:
        if options.paths or options.gpu:
            compare_scripts(session, options.paths or [BENCH_FOLDER], options.gpu or "skl")
        else:
            run_sections(session)
    except (BenchmarkError, OSError) as error:
        print(f"benchmarks/run: {error}", file=sys.stderr)
        return 2
    return 1 if session.report.has_failure else 0


if __name__ == "__main__":
    sys.exit(main())
