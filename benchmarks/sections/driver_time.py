"""The host's time to record a dispatch and to submit, against the faster Mesa."""

from session import Session

# By the timer's key: what it is, its unit in seconds, and the most that it may be of Mesa's.
FIGURES = {"dispatch": ("Recording a dispatch", "ns", 1e-9, 0.8),
           "chained_dispatch": ("Recording one with a new pipeline and a barrier", "ns", 1e-9, 0.8),
           "submit": ("Submitting and waiting", "us", 1e-6, 1.0)}


def driver_time(session: Session) -> None:
    drivers = [session.ours("skl"), *session.references("skl")]
    # The drivers take turns, so that other load on the machine affects all alike.
    turns = [[driver.run_timer("driver_time")[0] for driver in drivers]
             for _ in range(session.options.rounds)]
    rows = []
    for key, (figure, unit, seconds, limit) in FIGURES.items():
        least = [min(turn[i][key] for turn in turns) for i in range(len(drivers))]
        ratio = least[0] / min(least[1:])
        rows.append([f"{figure}, {unit}", *(f"{each / seconds:.1f}" for each in least),
                     f"{ratio:.2f}"])
        session.report.at_most(f"{figure}, of Mesa's time", ratio, limit)
    session.report.table("The driver's CPU time",
                         [["Figure", *(driver.name for driver in drivers), "Ratio"], *rows])
