"""Instructions that the simulator executes in a second, without the timing model."""

import os
import re
import tempfile
from pathlib import Path

from measure import BenchmarkError, Driver
from session import Session
from suites import Replay

MIN_MILLIONS_A_SECOND = 80
MIN_TWO_CORE_GAIN = 1.8
MAX_PEAK_MEGABYTES = 300
# Each run lasts long enough to even out most noise.
MAX_ROUNDS = 2


def time_kernel(driver: Driver, replay: Replay, jobs: int) -> tuple[int, float, int]:
    """Its instructions, its seconds by the wall clock, and the process's peak bytes."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, replay.script.name)
        script.write_text(replay.script.read_text().replace("RUN run_kernel",
                                                            "RUN TIMED_EXECUTION run_kernel"))
        finished, dispatches = driver.run_script(script, ["--jobs", str(jobs)])
    took = re.search(r"took (\S+) ms", finished.output)
    if finished.status != 0 or not took:
        raise BenchmarkError(f"{replay.script} failed: {finished.errors}{finished.output}")
    return (dispatches[replay.measured.index(True)]["instructions"], float(took[1]) / 1000,
            finished.peak_bytes)


def simulator_speed(session: Session) -> None:
    driver, report = session.ours("skl"), session.report
    job_counts = (1, 2) if len(os.sched_getaffinity(0)) >= 2 else (1,)
    rows, totals, peak_bytes = [], [0.0] * (1 + len(job_counts)), 0
    for kernel in session.suite("large").kernels:
        turns = [[time_kernel(driver, kernel.replays[0], jobs) for jobs in job_counts]
                 for _ in range(min(session.options.rounds, MAX_ROUNDS))]
        instructions = turns[0][0][0]
        seconds = [min(turn[i][1] for turn in turns) for i in range(len(job_counts))]
        totals = [total + each for total, each in zip(totals, (instructions, *seconds))]
        peak_bytes = max(peak_bytes, turns[0][0][2])
        rows.append([kernel.name, *(f"{instructions / each / 1e6:.0f}" for each in seconds)])
    if not rows:
        return
    rates = [totals[0] / each / 1e6 for each in totals[1:]]
    report.table("The simulator: millions of instructions a second",
                 [["Kernel", *("One core", "Two cores")[:len(rates)]], *rows,
                  ["All together", *(f"{rate:.0f}" for rate in rates)]])
    report.at_least("Simulated instructions a second, on one core", rates[0],
                    MIN_MILLIONS_A_SECOND, "{:.0f} M")
    if len(rates) == 2:
        report.at_least("- on two cores", rates[1] / rates[0], MIN_TWO_CORE_GAIN, "{:.2f}x")
    else:
        report.skip("- on two cores", "this process may use only one")
    report.at_most("- peak memory of a simulated run", peak_bytes / 1e6, MAX_PEAK_MEGABYTES,
                   "{:.0f} MB")
