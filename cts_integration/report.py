"""What a run prints at its end."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .expectations import Expectation
from .results import Result

HEADINGS = ["Group", "Cases", "Run", "Pass", "Not supported", "Expected failure", "Fail"]
EXAMPLES = 3


@dataclass(frozen=True)
class GroupRun:
    name: str
    size: int
    results: list[Result]


def unexpected(results: Iterable[Result], expectations: list[Expectation]) -> list[Result]:
    return [result for result in results if result.failed
            and not any(expectation.explains(result) for expectation in expectations)]


def table(runs: list[GroupRun], expectations: list[Expectation]) -> str:
    """The counts by group, in Markdown."""
    counts = []
    for run in runs:
        failed = len(unexpected(run.results, expectations))
        counts.append([
            run.size, len(run.results), sum(result.passed for result in run.results),
            sum(not result.supported for result in run.results),
            sum(result.failed for result in run.results) - failed, failed,
        ])
    counts.append([sum(column) for column in zip(*counts)])
    names = [run.name for run in runs] + ["total"]
    rows = [HEADINGS] + [[name, *(f"{n:,}" for n in row)] for name, row in zip(names, counts)]
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(
        "| " + " | ".join([name.ljust(first), *map(str.rjust, cells, widths)]) + " |"
        for name, *cells in rows)


def by_cause(results: Iterable[Result]) -> str:
    """Groups the results whose messages differ only in their numbers, the commonest first."""
    causes = defaultdict(list)
    for result in results:
        cause = f"{result.status}: {result.message} {result.output}"
        causes[re.sub(r"0x[0-9a-f]+|\d+", "N", cause.partition("\n")[0])].append(result)
    lines = []
    for alike in sorted(causes.values(), key=len, reverse=True):
        lines.append(f"{len(alike)} x {alike[0].status} ({alike[0].message})")
        lines += [f"    > {line}" for line in alike[0].output.splitlines()[:EXAMPLES]]
        lines += [f"    {result.case}" for result in alike[:EXAMPLES]]
    return "\n".join(lines)


def outdated(results: list[Result], expectations: list[Expectation]) -> list[Expectation]:
    """Expectations whose cases ran, and all passed."""
    found = []
    for expectation in expectations:
        named = [result for result in results if result.case in expectation.cases]
        if named and all(result.passed for result in named):
            found.append(expectation)
    return found


def supported_only_by(other: Mapping[str, Result], results: Iterable[Result]) -> list[Result]:
    return [result for result in results
            if not result.supported and result.case in other and other[result.case].passed]
