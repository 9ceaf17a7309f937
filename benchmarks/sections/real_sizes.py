"""Real programs at real sizes, against the GPU's peak or against Mesa.

Each program checks its results against its own CPU code. They choose their kernels by what the
driver offers, so an operator is captured again when that changes, and the others run whole.
"""

import math
import tempfile
from array import array
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, run

from captures import Command
from corpus.compact import compact
from counts import count, simulator_options
from measure import BenchmarkError, Dispatch, Driver
from session import Session
from suites import ROOT, Kernel

GPUS = ("skl", "hsw")

ROWS, DEPTH, COLUMNS = 384, 2048, 256
WEIGHT_TYPES = ("q4_0", "q4_K", "q6_K", "q8_0", "f16")
# For Q4_0. The other types may reach a tenth less.
MIN_SHARE_OF_PEAK = {"skl": 0.8, "hsw": 0.3}
MIN_SHARE_WITHOUT_HALVES = {"skl": 0.4}

HEAD_SIZE, QUERIES, KEYS, HEADS = 64, 64, 256, 16
MIN_ATTENTION_SHARE = {"skl": 0.16}

MIN_SHARE_OF_BANDWIDTH = {"skl": 0.68, "hsw": 0.6}
MAX_BATCHES = 4
# The driver's copies and fills are dispatches too, but run fewer instructions a thread than this.
MIN_KERNEL_LENGTH = 60
# The two back ends round activations differently, as the CPU quantizes them to 8 bits.
MAX_LOGIT_ERROR = 0.05

UPSCALER_INPUT = ("40", "40", "3")
MAX_UPSCALER_RATIO = 0.45


def model(driver: Driver, command: Command, may_cut: bool = False) -> list[Dispatch]:
    """The walkers of a program that must succeed."""
    finished, walkers = driver.run_program(simulator_options(1), driver.with_driver(command),
                                           may_cut=may_cut)
    if finished.status != 0 or not walkers:
        raise BenchmarkError(f"{' '.join(map(str, command))} failed on {driver.name}, "
                             f"{driver.gpu}: {finished.output[-1000:]}{finished.errors[-1000:]}")
    return walkers


def report_share(session: Session, figure: str, share: float, least: float | None) -> None:
    if least:
        session.report.at_least(figure, share, least, "{:.1%}")
    else:
        session.report.figure(figure, f"{share:.1%}")


def measure_operator(session: Session, name: str, gpu: str, words: list[object], flops: int,
                     least: float | None, variables: dict[str, str] | None = None) -> None:
    if not session.is_chosen(f"{name}-{gpu}"):
        return
    programs = replace(session.programs, driver=replace(session.programs.driver, gpu=gpu))
    scripts = programs.capture(
        f"{name}-{gpu}", lambda: [*programs.command("ggml"), "--real", *map(str, words)],
        recipe=(words, programs.driver.features()), variables=variables)
    kernel = Kernel(f"{name}-{gpu}", list(map(compact, scripts)))
    ours = session.ours(gpu)
    counts = count(ours, kernel, 1, session.store.run)
    if not counts.is_complete:
        session.report.leave_out(kernel.name, ours.name, counts.skipped, counts.failed)
        return
    peak = counts.cycles * counts.last_dispatch["peak_flops_per_cycle"]
    report_share(session, f"ggml's {name} on {gpu}, of the f32 peak", flops / peak, least)


def products(session: Session) -> None:
    def measure(name: str, gpu: str, kind: str, least: float | None,
                variables: dict[str, str] | None = None) -> None:
        measure_operator(session, name, gpu, ["product", kind, ROWS, DEPTH, COLUMNS],
                         2 * ROWS * DEPTH * COLUMNS, least, variables)

    for gpu in GPUS:
        for kind in WEIGHT_TYPES:
            measure(f"product_{kind}", gpu, kind,
                    MIN_SHARE_OF_PEAK[gpu] * (1 if kind == "q4_0" else 0.9))
        measure("product_q4_0_no_halves", gpu, "q4_0", MIN_SHARE_WITHOUT_HALVES.get(gpu),
                {"GGML_VK_DISABLE_F16": "1"})


def attention(session: Session) -> None:
    for gpu in GPUS:
        measure_operator(session, "flash_attention", gpu,
                         ["attention", "f16", HEAD_SIZE, QUERIES, KEYS, HEADS],
                         4 * HEAD_SIZE * QUERIES * KEYS * HEADS, MIN_ATTENTION_SHARE.get(gpu))


def logits_in(folder: Path) -> "array[float]":
    return array("f", min(folder.glob("*.bin"), key=lambda path: len(path.name)).read_bytes())


def model_token(driver: Driver, program: Command) -> list[Dispatch]:
    """The walkers of the first token of an empty prompt, cut into batches as by default."""
    with tempfile.TemporaryDirectory() as name:
        def command(folder: str) -> Command:
            return [*program, "-p", "", "-t", "1", "-c", "256", "-fa", "on", "-fit", "off",
                    "--no-warmup", "--save-logits", "--logits-output-dir", Path(name, folder)]
        run([*command("cpu"), "-dev", "none"], stdout=DEVNULL, stderr=DEVNULL, check=True)
        walkers = model(driver, [*command("gpu"), "-ngl", "99"], may_cut=True)
        right, actual = logits_in(Path(name, "cpu")), logits_in(Path(name, "gpu"))
    error = math.dist(right, actual) / math.hypot(*right)
    if not error < MAX_LOGIT_ERROR:
        raise BenchmarkError(f"on {driver.gpu} the logits are {error:.1%} off the CPU's")
    # Loading the model comes before the token, and reading the logits after it.
    kernels = [i for i, each in enumerate(walkers)
               if each["instructions"] >= MIN_KERNEL_LENGTH * each["threads"]]
    return walkers[kernels[0]:kernels[-1] + 1]


def token(session: Session) -> None:
    for gpu in GPUS:
        for kind in ("Q4_0", "Q4_K_M"):
            if not session.is_chosen(f"token_{kind}-{gpu}"):
                continue
            program = session.programs.command(f"logits-{kind}")
            walkers = model_token(session.ours(gpu), program)
            cycles = walkers[-1]["end_cycle"] - walkers[0]["start_cycle"]
            # A token reads all of the file but its embeddings, which are under 1%.
            share = Path(program[-1]).stat().st_size / (cycles * walkers[0]["peak_bytes_per_cycle"])
            report_share(session, f"llama.cpp's token_{kind} on {gpu}, of the memory bandwidth",
                         share, MIN_SHARE_OF_BANDWIDTH[gpu])
            session.report.at_most("- its batches", len({each["batch"] for each in walkers}),
                                   MAX_BATCHES, "{}")


def upscaler(session: Session) -> None:
    command = [*session.programs.command("ncnn"), ROOT / "tests/clients/upscaler.param",
               *UPSCALER_INPUT]
    ours, *theirs = (sum(each["cycles"] for each in model(driver, command))
                     for driver in (session.ours("hsw"), *session.references("hsw")))
    session.report.at_most("ncnn's upscaler with default options on hsw: modelled cycles",
                           ours / min(theirs), MAX_UPSCALER_RATIO)
