"""The result of a case, and the journal that lets an interrupted run go on."""

import json
import threading
from dataclasses import asdict, dataclass
from pathlib import Path

from .files import RunError

# Khronos counts the two warnings as passes.
PASSING = ("Pass", "QualityWarning", "CompatibilityWarning")
NOT_SUPPORTED = "NotSupported"


@dataclass(frozen=True)
class Result:
    case: str
    status: str  # deqp-vk's own word, or Crash, Timeout or Missing.
    message: str = ""
    output: str = ""  # What else a failing case printed, such as the driver's complaints.
    seconds: float = 0.0

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    @property
    def supported(self) -> bool:
        return self.status != NOT_SUPPORTED

    @property
    def failed(self) -> bool:
        return self.supported and not self.passed


def read_results(folder: Path) -> dict[str, Result]:
    """The last result of each case in a run's folder."""
    path = folder / "results.jsonl"
    results = {}
    # What follows the last newline is a line that an interruption cut short.
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
        try:
            result = Result(**json.loads(line))
        except (ValueError, TypeError) as error:
            raise RunError(f"{path}:{number}: not a result: {error}") from error
        results[result.case] = result
    return results


class Journal:
    """The results of a run so far. Each is on disk as soon as it is known."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "results.jsonl"
        self._lock = threading.Lock()
        with self._path.open("ab+") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
        self.results = read_results(folder)

    def add(self, result: Result) -> None:
        with self._lock, self._path.open("a") as file:
            self.results[result.case] = result
            file.write(json.dumps(asdict(result)) + "\n")
