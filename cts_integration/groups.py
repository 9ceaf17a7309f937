"""The groups of cases that we run, and how a seeded sample is drawn from one."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .files import Patterns, read_tables
from .results import Result

# When few of the cases so far were supported, a round is at most this many times what the sample
# lacks, or as long as all the rounds before it.
MAX_ROUND_FACTOR = 20
# Starting deqp-vk takes seconds, so a round aims a little too high rather than need another.
ROUND_MARGIN = 1.1


@dataclass(frozen=True)
class Group:
    name: str
    include: Patterns
    exclude: Patterns
    sample: int | None  # Supported cases in a default run; None runs the whole group.

    @property
    def root(self) -> str:
        """The top-level group of deqp-vk that holds the cases."""
        return self.name.partition(".")[0]

    def __contains__(self, case: str) -> bool:
        return case in self.include and case not in self.exclude


def load_groups(path: Path) -> list[Group]:
    tables = read_tables(path, "group", required={"name": str},
                         optional={"include": list, "exclude": list, "sample": int})
    return [
        Group(table["name"], Patterns(table.get("include", [table["name"] + ".*"])),
              Patterns(table.get("exclude", [])), table.get("sample"))
        for table in tables
    ]


def shuffled(cases: Iterable[str], seed: int) -> list[str]:
    """Orders by a hash of the name, so a change to the list leaves the rest of a sample alone."""
    return sorted(cases, key=lambda case: hashlib.sha1(f"{seed} {case}".encode()).digest())


def share_of(cases: list[str], sample: int | None, percent: int,
             seed: int) -> tuple[list[str], int | None]:
    """Scales the group's sample by a percentage, or its list of cases if it has no sample."""
    if sample is not None:
        return cases, math.ceil(sample * percent / 100)
    return shuffled(cases, seed)[:math.ceil(len(cases) * percent / 100)], None


def rounds(order: list[str], sample: int | None,
           results: Mapping[str, Result]) -> Iterator[list[str]]:
    """Successive slices of `order`, until `sample` of their cases were supported.

    Only running a case tells whether it is supported, so the caller must put a slice's results
    in `results` before it asks for the next.
    """
    taken = supported = 0
    wanted = len(order) if sample is None else sample
    while taken < len(order) and supported < wanted:
        lacking = wanted - supported
        likely = lacking * ROUND_MARGIN * (taken + 1) / (supported + 1)
        cases = order[taken:taken + math.ceil(min(likely, max(lacking * MAX_ROUND_FACTOR, taken)))]
        yield cases
        taken += len(cases)
        supported += sum(results[case].supported for case in cases)
