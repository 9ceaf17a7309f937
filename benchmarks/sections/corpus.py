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


def report_sources(session: Session, comparisons: list[Comparison]) -> None:
    """ggml supplies most of the kernels, so the headline alone could hide the other programs."""
    means = []
    for source, group in groupby(comparisons, source_of):
        ratios = [each.ratio(CYCLES) for each in group]
        means.append(geometric_mean(ratios))
        session.report.figure(f"- cycles of {source} alone ({len(ratios)} kernels)",
                              f"{means[-1]:.2f}")
    if len(means) > 1:
        session.report.figure("- cycles with those weighted alike", f"{geometric_mean(means):.2f}")


def compare_half(session: Session, half: str, gpu: str) -> None:
    kernels = kernels_of(half, session.programs, session.is_chosen, session.report)
    is_untuned = half == "untuned"
    packaged = Suite(f"The {half} half on {gpu}", gpu,
                     [each for each in kernels if not each.name.startswith(UNPACKAGED)],
                     targets=Targets(MAX_MEAN, MAX_RATIO, MAX_SCALED_MEAN if is_untuned else None),
                     lists_kernels=not is_untuned or session.options.list_untuned)
    report_suite(session, packaged)
    report_sources(session, session.compare(packaged))
    report_suite(session, replace(
        packaged, title=f"ncnn's {half} half on {gpu}", targets=Targets(MAX_MEAN, MAX_RATIO),
        kernels=[each for each in kernels if each.name.startswith(UNPACKAGED)]))
