"""What the sections of one run share: the drivers, the suites, and the results so far."""

from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatch

import suites
from captures import Programs
from counts import Counts, count
from large_forms import large
from measure import Driver, Skip
from mesa import find_backported_mesa, find_debian_mesa
from report import Report
from store import Store
from suites import Suite


@dataclass
class Comparison:
    name: str
    ours: Counts
    # The counts of each reference driver that ran the kernel, by name.
    references: dict[str, Counts]

    def best(self, figure: Callable[[Counts], int]) -> Counts:
        return min(self.references.values(), key=figure)

    def ratio(self, figure: Callable[[Counts], int]) -> float:
        """Every thread ends with a send, so no count is zero."""
        return figure(self.ours) / figure(self.best(figure))


class Session:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.report = Report()
        self.work = options.work.resolve()
        self.store = Store(self.work / "results", options.fresh)
        self.programs = Programs(replace(self.ours("skl"), environment=()), self.work / "captures",
                                 options.ncnn and options.ncnn.resolve())
        self._references: dict[str, list[Driver]] = {}
        self._suites: dict[str, Suite] = {}
        self._comparisons: dict[tuple[str, float], list[Comparison]] = {}

    def ours(self, gpu: str) -> Driver:
        build, other = self.options.build.resolve(), self.options.driver
        return Driver("driver" if other else "genvk",
                      other.resolve() if other else build / "share/genvk/genvk_icd.json", build,
                      (self.options.gensim or build / "bin/gensim").resolve(), gpu,
                      (("GENVK_DEBUG", self.options.debug),) if self.options.debug else ())

    def references(self, gpu: str) -> list[Driver]:
        if gpu not in self._references:
            self._references[gpu] = self._find_references(self.ours(gpu))
        return self._references[gpu]

    def _find_references(self, ours: Driver) -> list[Driver]:
        if self.options.reference:
            return [replace(ours, name="reference", manifest=self.options.reference.resolve(),
                            environment=())]
        drivers = [find_debian_mesa(ours, self.store)]
        if not self.options.no_backports:
            try:
                drivers.append(find_backported_mesa(ours, self.work / "mesa-backports", self.store))
            except Skip as reason:
                self.report.skip(f"Mesa from backports, on {ours.gpu}", str(reason))
        return drivers

    def suite(self, name: str) -> Suite:
        if name not in self._suites:
            ours, programs = self.ours("skl"), self.programs
            makers: dict[str, Callable[[], Suite]] = {
                "skl": lambda: suites.bench("skl"), "hsw": lambda: suites.bench("hsw"),
                "bench2-skl": lambda: suites.bench2("skl", 0.85),
                "bench2-hsw": lambda: suites.bench2("hsw", 0.88),
                "large": lambda: large(self.work / "large", ours.build / "bin/genvk"),
                "clspv": suites.clspv, "prompt": programs.llama_prompt,
                "generation": programs.llama_generation, "vkfft": programs.vkfft,
                "ggml": programs.ggml}
            suite = makers[name]()
            suite.kernels = [each for each in suite.kernels if self.is_chosen(each.name)]
            self._suites[name] = suite
        return self._suites[name]

    def is_chosen(self, kernel: str) -> bool:
        return any(fnmatch(kernel, pattern) for pattern in self.options.only.split(","))

    def compare(self, suite: Suite, latency_scale: float = 1) -> list[Comparison]:
        """Compares the kernels that ran right on ours and on a reference; reports the rest."""
        key = (suite.title, latency_scale)
        if key not in self._comparisons:
            self._comparisons[key] = self._compare(suite, latency_scale)
        return self._comparisons[key]

    def _compare(self, suite: Suite, latency_scale: float) -> list[Comparison]:
        ours, references = self.ours(suite.gpu), self.references(suite.gpu)
        with ThreadPoolExecutor(self.options.jobs) as pool:
            pending = [{driver.name: pool.submit(count, driver, kernel, latency_scale,
                                                 self.store.run)
                        for driver in (ours, *references)} for kernel in suite.kernels]
        comparisons = []
        for kernel, futures in zip(suite.kernels, pending):
            results = {name: future.result() for name, future in futures.items()}
            for name, counts in list(results.items()):
                if not counts.is_complete:
                    self.report.leave_out(kernel.name, name, counts.skipped, counts.failed)
                    del results[name]
            if ours.name in results and len(results) > 1:
                comparisons.append(Comparison(kernel.name, results.pop(ours.name), results))
        return comparisons
