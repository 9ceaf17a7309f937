"""The failures that we expect, each with its reason."""

from dataclasses import dataclass
from pathlib import Path

from .files import Patterns, read_tables
from .results import Result


@dataclass(frozen=True)
class Expectation:
    reason: str
    cases: Patterns
    text: str  # Must be in the failure's report, so that another failure is not excused.

    def explains(self, result: Result) -> bool:
        report = f"{result.status} ({result.message})\n{result.output}"
        return result.failed and result.case in self.cases and self.text in report


def load_expectations(path: Path, driver: str) -> list[Expectation]:
    """Those that hold for `driver`, the first word of a manifest's name."""
    tables = read_tables(path, "failure", optional={},
                         required={"reason": str, "drivers": list, "cases": list, "text": str})
    return [
        Expectation(table["reason"], Patterns(table["cases"]), table["text"])
        for table in tables if driver in table["drivers"]
    ]
