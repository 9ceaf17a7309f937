"""One half of the corpus on one GPU. Only kernels that anyone can install make its headline."""

from dataclasses import replace
from itertools import groupby
from statistics import geometric_mean

from corpus.halves import kernels_of
from sections.cycles import CYCLES, report_suite
from session import Comparison, Session
from suites import Suite, Targets

UNPACKAGED = "ncnn/"
MAX_MEAN, MAX_RATIO, MAX_SCALED_MEAN = 0.82, 1.03, 0.95


def source_of(comparison: Comparison) -> str:
    return comparison.name.partition("/")[0]


def compare_half(session: Session, half: str, gpu: str) -> None:
    kernels = kernels_of(half, session.programs, session.is_chosen, session.report)
    targets = Targets(MAX_MEAN, MAX_RATIO, MAX_SCALED_MEAN if half == "untuned" else None)
    packaged = Suite(f"The {half} half on {gpu}", gpu,
                     [each for each in kernels if not each.name.startswith(UNPACKAGED)],
                     targets=targets)
    report_suite(session, packaged)
    for source, group in groupby(session.compare(packaged), source_of):
        ratios = [each.ratio(CYCLES) for each in group]
        session.report.figure(f"- cycles of {source} alone ({len(ratios)} kernels)",
                              f"{geometric_mean(ratios):.2f}")
    report_suite(session, Suite(f"ncnn's {half} half on {gpu}", gpu,
                                [each for each in kernels if each.name.startswith(UNPACKAGED)],
                                targets=replace(targets, scaled=None)))
