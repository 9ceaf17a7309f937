"""Runs suites of the OpenCL CTS, and compares the results with our expectations.

Exits with 0 if every failure was expected, 1 if not, and 2 if the run could not be made.
"""

import argparse
import sys
from pathlib import Path

from . import report
from .command import (HERE, add_common_arguments, existing, exit_status, launcher_of,
                      open_workspace, positive, print_report)
from .expectations import load_expectations
from .files import Patterns, RunError
from .opencl_suite import OpenClSuite, SuiteTable, load_suites
from .runner import Runner
from .workspace import stamp


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m cts_integration.opencl", description=__doc__)
    add = parser.add_argument
    add("cts", type=Path, metavar="FOLDER", help="a build of the CTS, with its test_* programs")
    add("--driver", type=Path, metavar="LIBRARY", help="a driver or its .icd file (default: ours)")
    add("--suite", action="append", metavar="NAME", help="run only this suite; repeatable")
    add("--sample", type=positive, metavar="N", help="run at least N supported cases of each suite")
    add("--suites", type=Path, default=HERE / "opencl_suites.toml", metavar="FILE")
    add_common_arguments(parser)
    return parser.parse_args()


def choose_suites(options: argparse.Namespace) -> list[SuiteTable]:
    tables = {table.name: table for table in load_suites(options.suites)}
    for name in options.suite or []:
        if name not in tables:
            raise RunError(f"unknown suite '{name}': the suites are {', '.join(tables)}")
    return [tables[name] for name in dict.fromkeys(options.suite or tables)]


def find_program(folder: Path, name: str) -> Path:
    for path in sorted(folder.rglob(name)):
        if path.is_file():
            return path.absolute()
    raise RunError(f"there is no program {name} below {folder}")


def run(options: argparse.Namespace) -> bool:
    library = existing(options.driver or options.build / "lib/libgenvk_opencl.so", "driver")
    driver = library.name.removeprefix("lib").partition(".")[0]
    suites = [OpenClSuite(table, find_program(options.cts, table.program), library,
                          launcher_of(options), options.timeout)
              for table in choose_suites(options)]
    expectations = load_expectations(options.expectations, driver)
    settings = {"GPU": options.gpu, "driver": str(library), "CTS": str(options.cts.absolute()),
                "build of the driver": stamp(library)}
    workspace = open_workspace(options, driver, settings, expectations)
    wanted = Patterns(options.case or ["*"])
    runs = []
    for suite in suites:
        cases = suite.list_cases()
        if chosen := [case for case in cases if case in wanted]:
            runner = Runner(suite, workspace.journal, options.jobs, options.seed)
            name, sample = suite.table.name, options.sample or suite.table.sample
            runs.append(report.GroupRun(name, len(cases), runner.run_group(name, chosen, sample)))
    if not runs:
        raise RunError("no case of the suites matches " + ", ".join(wanted.texts))
    return print_report(runs, expectations, workspace.folder)


if __name__ == "__main__":
    sys.exit(exit_status(run, parse_arguments()))
