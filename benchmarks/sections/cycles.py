"""Modelled cycles, instructions and sends against the better Mesa, and the roofline figures."""

import json
from operator import attrgetter
from pathlib import Path
from statistics import geometric_mean, median

import large_forms
from session import Comparison, Session
from suites import Suite

MAX_SLOWDOWN = 0.02
LATENCY_SCALES = {"halved": 0.5, "doubled": 2}
FLOPS_PER_PAIR = 19

CYCLES, INSTRUCTIONS, SENDS = map(attrgetter, ("cycles", "instructions", "sends"))


def mean_ratios(comparisons: list[Comparison]) -> list[float]:
    return [geometric_mean(each.ratio(figure) for each in comparisons)
            for figure in (CYCLES, INSTRUCTIONS, SENDS)]


def row_of(comparison: Comparison, references: list[str]) -> list[str]:
    ours, best = comparison.ours, comparison.best(CYCLES)
    theirs = [comparison.references.get(name) for name in references]
    return [comparison.name, f"{ours.cycles:,}",
            *(f"{each.cycles:,}" if each else "-" for each in theirs),
            *(f"{comparison.ratio(figure):.2f}" for figure in (CYCLES, INSTRUCTIONS, SENDS)),
            f"{ours.simd} / {best.simd}", f"{ours.scratch_bytes} / {best.scratch_bytes}",
            f"{ours.limit} / {best.limit}"]


def changes_from(path: Path, title: str, comparisons: list[Comparison]) -> list[float]:
    """Each kernel's cycles over those in the --baseline file, which gains the kernels it lacks."""
    saved = json.loads(path.read_text()) if path.exists() else {}
    known = len(saved)
    changes = [each.ours.cycles / saved.setdefault(f"{title}: {each.name}", each.ours.cycles)
               for each in comparisons]
    if len(saved) != known:
        path.write_text(json.dumps(saved, indent=1))
    return changes


def print_kernels(session: Session, suite: Suite, comparisons: list[Comparison],
                  changes: list[float]) -> None:
    references = [driver.name for driver in session.references(suite.gpu)]
    rows = [["Kernel", session.ours(suite.gpu).name, *references, "Cycles", "Instructions", "Sends",
             "SIMD", "Scratch", "Limiting unit"],
            *(row_of(each, references) for each in comparisons),
            ["Geometric mean", "", *("" for _ in references),
             *(f"{ratio:.3f}" for ratio in mean_ratios(comparisons)), "", "", ""]]
    if changes:
        cells = [f"{change - 1:+.1%}" if change != 1 else ""
                 for change in (*changes, geometric_mean(changes))]
        for row, cell in zip(rows, ["Change", *cells], strict=True):
            row.append(cell)
    session.report.table(f"{suite.title}: modelled cycles, then ours over the better Mesa's", rows)


def compare_suite(session: Session, name: str) -> None:
    report_suite(session, session.suite(name))


def report_suite(session: Session, suite: Suite) -> None:
    report, comparisons = session.report, session.compare(suite)
    if not comparisons:
        return
    baseline, targets = session.options.baseline, suite.targets
    changes = changes_from(baseline, suite.title, comparisons) if baseline else []
    if suite.lists_kernels:
        print_kernels(session, suite, comparisons, changes)
    ratios = report.ratios[suite.title] = {each.name: each.ratio(CYCLES) for each in comparisons}
    cycles, instructions, sends = mean_ratios(comparisons)
    report.at_most(f"{suite.title} ({len(ratios)} kernels): modelled cycles", cycles, targets.mean)
    if targets.worst:
        worst = max(ratios, key=ratios.__getitem__)
        report.figure("- the median", f"{median(ratios.values()):.2f}")
        report.at_most(f"- the worst, {worst}", ratios[worst], targets.worst)
    if changes:
        report.at_most("- change from the baseline", geometric_mean(changes) - 1, MAX_SLOWDOWN,
                       "{:+.1%}")
    if suite.is_one_step:
        total = (sum(each.ours.cycles for each in comparisons)
                 / sum(each.best(CYCLES).cycles for each in comparisons))
        report.at_most("- summed over its dispatches", total, targets.mean)
    if "latency" in session.options.sections and targets.scaled:
        for change, scale in LATENCY_SCALES.items():
            if scaled := session.compare(suite, scale):
                ratio = mean_ratios(scaled)[0]
                report.target(f"- with latencies {change}", f"{ratio:.2f}",
                              f"under {targets.scaled:.2f}", ratio < targets.scaled)
    report.at_most("- executed instructions", instructions, 1)
    report.at_most("- executed sends", sends, 1)


def roofline(session: Session) -> None:
    """Useful work over what the modelled GPU could do in the same cycles."""
    gemm = large_forms.GEMM_M * large_forms.GEMM_N * large_forms.GEMM_K
    bounds = {
        "stream_triad": ("over 64 MiB, of the bandwidth", 3 * 16 * large_forms.TRIAD_VECTORS,
                         "peak_bytes_per_cycle", 0.85),
        "nbody": ("with 8,192 bodies, of peak", FLOPS_PER_PAIR * large_forms.BODIES ** 2,
                  "peak_flops_per_cycle", 0.55),
        "gemm_8x8": ("at 1024 x 1024 x 256, of peak", 2 * gemm, "peak_flops_per_cycle", 0.40)}
    suite = session.suite("large")
    if "large" not in session.options.sections:
        kernels = [each for each in suite.kernels if each.name in bounds]
        suite = Suite("Roofline", suite.gpu, kernels)
    for comparison in session.compare(suite):
        if comparison.name not in bounds:
            continue
        what, work, peak, least = bounds[comparison.name]
        ideal_cycles = work / comparison.ours.last_dispatch[peak]
        mesa = ideal_cycles / comparison.best(CYCLES).cycles
        session.report.at_least(f"Modelled {comparison.name} {what} (Mesa: {mesa:.0%})",
                                ideal_cycles / comparison.ours.cycles, least, "{:.0%}")
