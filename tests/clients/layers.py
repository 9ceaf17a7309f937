"""Our layers, under llama.cpp, over our driver and over lavapipe."""

import json
import re
import shutil
from pathlib import Path

from bench import expect, run
from programs import ggml_program, install_llama, model

LEAST_KERNELS = 20
# The drivers round differently, fuse differently and add in different orders.
TOLERANCES = ["--tolerance", "0.02", "--tolerance", "1%"]


def completion(bench):
    return [install_llama(bench) / "llama-completion", "-m", model(bench, "Q4_K_M"), "-p", "hello",
            *"-n 3 --temp 0 -no-cnv --ignore-eos".split()]


def profile(bench):
    trace, counts = bench.folder / "trace.json", []
    for driver in (bench, bench.on_lavapipe()):
        trace.unlink(missing_ok=True)
        plain, _ = driver.on_device(*completion(bench), options=["--validate"])
        known = set(driver.messages)
        profiled, _ = driver.on_device(*completion(bench),
                                       options=["--validate", "--profile", trace])
        expect(profiled == plain, "profiling changed the text")
        expect(driver.messages == known, f"the layer caused {driver.messages - known}")
        events = json.loads(trace.read_text())["traceEvents"]
        counts.append(sum("groups" in event.get("args", {}) for event in events))
    expect(min(counts) > 0, "a trace holds no dispatch")
    return f"the same text, with {counts[0]} dispatches timed on genvk and {counts[1]} on lavapipe"


def replay(source, target):
    """Captures each kernel once on one driver, and counts the modules that pass on the other."""
    folder = source.folder / "captures"
    shutil.rmtree(folder, ignore_errors=True)
    source.on_device(*completion(source), options=["--validate"])
    known = set(source.messages)
    source.on_device(*completion(source),
                     options=["--validate", "--capture", folder / "model", "--capture-once"])
    expect(source.messages == known, f"the layer caused {source.messages - known}")
    source.on_device(ggml_program(source), " 64",
                     options=["--capture", folder / "operators", "--capture-once"])

    where = ["--driver", target.driver] if target.driver else ["--sim", target.gpu]
    output, _ = run(target.genvk, "run", *where, *TOLERANCES, *sorted(folder.glob("*/*.amber")))
    kernels = {re.search(r"^SHADER.*?\n(.*?)^END", Path(path).read_text(), re.M | re.S)[1]
               for path in re.findall(r"^PASS (.*\.amber)", output, re.MULTILINE)}
    expect(len(kernels) >= LEAST_KERNELS, f"only {len(kernels)} kernels were replayed:\n{output}")
    return len(kernels)


def capture(bench):
    lavapipe = bench.on_lavapipe()
    return (f"{replay(lavapipe, bench)} kernels from lavapipe pass on genvk, "
            f"and {replay(bench, lavapipe)} the other way")
