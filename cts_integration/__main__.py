"""Runs groups of the Vulkan CTS, and compares the results with our expectations.

Exits with 0 if every failure was expected, 1 if not, and 2 if the run could not be made.
"""

import argparse
import re
import sys
from pathlib import Path

from . import report
from .command import (HERE, add_common_arguments, existing, exit_status, launcher_of,
                      open_workspace, positive, print_report)
from .deqp import Deqp
from .expectations import load_expectations
from .files import Patterns, RunError
from .groups import Group, load_groups, share_of
from .results import read_results
from .runner import Runner
from .workspace import Workspace, driver_stamp, stamp


def percentage(text: str) -> int:
    if positive(text) > 100:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m cts_integration", description=__doc__)
    add = parser.add_argument
    add("deqp", type=Path, metavar="DEQP_VK", help="the program, beside its vulkan/ data folder")
    add("--driver", type=Path, metavar="MANIFEST", help="a driver's manifest (default: ours)")
    add("--group", action="append", metavar="NAME", help="run only this group; repeatable")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--sample", type=positive, metavar="N",
                      help="run at least N supported cases of each group")
    size.add_argument("--percent", type=percentage, default=100, metavar="N",
                      help="run this share of what each group runs by default")
    size.add_argument("--all", action="store_true", help="run every case of every group")
    add("--against", type=Path, metavar="FOLDER",
        help="list the cases that passed in that run and are not supported in this one")
    add("--groups", type=Path, default=HERE / "groups.toml", metavar="FILE")
    add_common_arguments(parser)
    return parser.parse_args()


def make_deqp(options: argparse.Namespace) -> Deqp:
    program = existing(options.deqp, "deqp-vk")
    manifest = options.driver or options.build / "share/genvk/genvk_icd.json"
    return Deqp(program, existing(manifest, "driver manifest"), launcher_of(options),
                options.timeout)


def choose_groups(options: argparse.Namespace) -> list[Group]:
    groups = {group.name: group for group in load_groups(options.groups)}
    for name in options.group or []:
        if name not in groups:
            raise RunError(f"unknown group '{name}': the groups are {', '.join(groups)}")
    return [groups[name] for name in dict.fromkeys(options.group or groups)]


def run_groups(options: argparse.Namespace, groups: list[Group], workspace: Workspace,
               deqp: Deqp) -> list[report.GroupRun]:
    runner = Runner(deqp, workspace.journal, options.jobs, options.seed)
    wanted = Patterns(options.case or ["*"])
    roots = Patterns(pattern.partition(".")[0] if pattern[:1].isalpha() else "*"
                     for pattern in wanted.texts)
    runs = []
    for group in (group for group in groups if group.root in roots):
        cases = [case for case in workspace.cases(deqp, group.root) if case in group]
        if not cases:
            raise RunError(f"{options.deqp} has no cases of the group {group.name}")
        sample = None if options.all else options.sample or group.sample
        if chosen := [case for case in cases if case in wanted]:
            chosen, sample = share_of(chosen, sample, options.percent, options.seed)
            results = runner.run_group(group.name, chosen, sample)
            runs.append(report.GroupRun(group.name, len(cases), results))
    if not runs:
        raise RunError("no case of the groups matches " + ", ".join(wanted.texts))
    return runs


def run(options: argparse.Namespace) -> bool:
    deqp = make_deqp(options)
    driver = re.split(r"_icd|\.", deqp.manifest.name)[0]
    groups = choose_groups(options)
    expectations = load_expectations(options.expectations, driver)
    other = read_results(options.against) if options.against else {}
    settings = {"GPU": options.gpu, "driver": str(deqp.manifest), "deqp-vk": stamp(deqp.program),
                "build of the driver": driver_stamp(deqp.manifest)}
    workspace = open_workspace(options, driver, settings, expectations)
    runs = run_groups(options, groups, workspace, deqp)
    for group in runs:
        if lacking := report.supported_only_by(other, group.results):
            print(f"Supported only in {options.against}:\n{report.by_cause(lacking)}\n")
    return print_report(runs, expectations, workspace.folder)


if __name__ == "__main__":
    sys.exit(exit_status(run, parse_arguments()))
