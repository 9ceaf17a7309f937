"""Spreads a group's cases over the cores, and shows how far they are."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Protocol

from .groups import rounds, shuffled
from .results import Journal, Result

# Each process builds its group's tree of cases anew, so shards are large.
MAX_SHARD = 4000
TERMINAL_PROGRESS_SECONDS = 0.5
LOG_PROGRESS_SECONDS = 30


class Suite(Protocol):
    """A program of a CTS."""

    @property
    def stop(self) -> threading.Event:
        """Set when the user has stopped the run."""

    def run(self, cases: list[str]) -> Iterator[Result]:
        """One result for each case."""


class Runner:
    def __init__(self, suite: Suite, journal: Journal, jobs: int, seed: int) -> None:
        self._suite = suite
        self._journal = journal
        self._jobs = jobs
        self._seed = seed

    def run_group(self, name: str, cases: list[str], sample: int | None) -> list[Result]:
        """The results of the sample, of which only those that the journal lacks are run."""
        results = self._journal.results
        chosen: list[str] = []
        for more in rounds(shuffled(cases, self._seed), sample, results):
            chosen += more
            self._run_shards(name, [case for case in more if case not in results], chosen)
        return [results[case] for case in sorted(chosen)]

    def _run_shards(self, name: str, cases: list[str], chosen: list[str]) -> None:
        count = min(len(cases), self._jobs * math.ceil(len(cases) / (self._jobs * MAX_SHARD)))
        interval = TERMINAL_PROGRESS_SECONDS if sys.stderr.isatty() else LOG_PROGRESS_SECONDS
        start = time.monotonic()
        with ThreadPoolExecutor(self._jobs) as pool:
            running = {pool.submit(self._run_shard, cases[i::count]) for i in range(count)}
            try:
                while running:
                    done, running = wait(running, interval, FIRST_EXCEPTION)
                    for shard in done:
                        shard.result()
                    self._show_progress(name, chosen, time.monotonic() - start, not running)
            except BaseException:
                self._suite.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _run_shard(self, cases: list[str]) -> None:
        for result in self._suite.run(cases):
            self._journal.add(result)

    def _show_progress(self, name: str, chosen: list[str], seconds: float, last: bool) -> None:
        known = [result for case in chosen if (result := self._journal.results.get(case))]
        failed = sum(result.failed for result in known)
        line = f"{name}: {len(known)} of {len(chosen)} cases, {failed} failed, {seconds:.0f} s"
        overwrite = sys.stderr.isatty() and not last
        print(line, end="\r" if overwrite else "\n", file=sys.stderr, flush=True)
