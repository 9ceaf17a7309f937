"""The bench scripts, resized to fill the GPU. Lavapipe computes what they must give."""

import hashlib
import random
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import Skip
from suites import BENCH_FOLDER, Suite, Targets, bench_kernel

LAVAPIPE = "lvp"
SAMPLES = 256
INIT_WORKGROUP = 64


@dataclass(frozen=True)
class Form:
    # Elements of the buffers that grow. The last is the output.
    buffers: dict[str, int]
    groups: tuple[int, int]
    # The first push constants.
    parameters: tuple[int, ...] = ()
    # Absolute. An output of integers has none.
    tolerance: float = 0


TRIAD_VECTORS = 1398272  # The three arrays together are just over 64 MiB.
BODIES = 8192
GEMM_M, GEMM_N, GEMM_K = 1024, 1024, 256

FORMS = {
    "conv_5x5": Form({"src": 1024 * 512, "dst": 1024 * 512}, (64, 32), (1024, 512), 1e-5),
    "fft_radix4": Form({"src": 1024 * 512, "dst": 1024 * 512}, (1024, 1), (), 1e-4),
    "gemm_8x8": Form({"a": GEMM_M * GEMM_K, "b": GEMM_K * GEMM_N, "c": GEMM_M * GEMM_N},
                     (GEMM_N // 64, GEMM_M // 64), (GEMM_N // 4, GEMM_K // 4), 1e-4),
    "histogram_bytes": Form({"src": 1 << 20, "bins": 256}, (128, 1), (1 << 18,)),
    "matvec_q4": Form({"quants": 4096 * 256, "scales": 4096 * 64, "y": 4096}, (2048, 1), (), 1e-3),
    "nbody": Form({"body": 4 * BODIES, "velocity": 4 * BODIES}, (BODIES // 64, 1), (BODIES,), 1e-3),
    # A ray that grazes a surface may stop a step sooner or later.
    "raymarch": Form({"steps": 256 * 256, "depth": 256 * 256}, (32, 32), (256,), 0.02),
    "scan_block": Form({"src": 1 << 20, "totals": 1024, "dst": 1 << 20}, (1024, 1)),
    "sha256": Form({"message": 16384 * 16, "digest": 16384 * 8}, (256, 1)),
    "softmax": Form({"src": 1024 * 1000, "dst": 1024 * 1000}, (1024, 1), (), 1e-6),
    "sort_bitonic": Form({"keys": 256 * 512}, (256, 1)),
    "stream_triad": Form({name: 4 * TRIAD_VECTORS for name in "xyz"}, (1024, 1), (TRIAD_VECTORS,),
                         1e-5),
}


def resize(text: str, form: Form) -> str:
    """The same shaders over more data, with no expectations yet."""
    for name, size in form.buffers.items():
        text = re.sub(rf"^(BUFFER {name} .* SIZE )\d+", rf"\g<1>{size}", text, flags=re.MULTILINE)
        text = re.sub(rf"if \(i < \d+u\) {name}\[i\]", f"if (i < {size}u) {name}[i]", text)
    values = "".join(f" {value}" for value in form.parameters)
    text = re.sub(rf"^#.*\n(BUFFER params .* DATA)( \d+){{{len(form.parameters)}}}",
                  rf"\1{values}", text, flags=re.MULTILINE)
    made = max(map(int, re.findall(r"if \(i < (\d+)u\)", text)))
    # One dimension holds only 65,535 workgroups.
    rows = made // INIT_WORKGROUP // 65535 + 1
    columns = -(-made // (INIT_WORKGROUP * rows))
    text = text.replace("uint i = gl_GlobalInvocationID.x;\n  if (i <",
                        f"uint i = gl_GlobalInvocationID.x + {columns * INIT_WORKGROUP}u * "
                        "gl_GlobalInvocationID.y;\n  if (i <")
    text = re.sub(r"^(#!amber\n)(#.*\n)*", r"\1", text[:text.index("\nRUN ")])
    return (f"{text}\nRUN run_init {columns} {rows} 1\n"
            f"RUN run_kernel {form.groups[0]} {form.groups[1]} 1\n\n")


def expectations(script: Path, form: Form, genvk: Path) -> str:
    name, size = list(form.buffers.items())[-1]
    saved = script.with_suffix(".bin")
    done = subprocess.run([genvk, "run", "--driver", LAVAPIPE, "--save", f"{name}={saved}", script],
                          capture_output=True, text=True)
    if done.returncode != 0:
        raise Skip(f"lavapipe cannot run {script}: {done.stdout}{done.stderr}")
    data = saved.read_bytes()
    saved.unlink()
    tolerance = f"TOLERANCE {form.tolerance:.1e} " if form.tolerance else ""
    lines = []
    for index in sorted({0, size - 1, *random.Random(1).sample(range(size), SAMPLES)}):
        value, = struct.unpack_from("<f" if form.tolerance else "<I", data, 4 * index)
        number = f"{value:.9e}" if form.tolerance else value
        lines.append(f"EXPECT {name} IDX {4 * index} {tolerance}EQ {number}\n")
    return "".join(lines)


def large(folder: Path, genvk: Path) -> Suite:
    folder.mkdir(parents=True, exist_ok=True)
    kernels = []
    for name, form in FORMS.items():
        script = folder / f"{name}.amber"
        text = resize((BENCH_FOLDER / script.name).read_text(), form)
        digest = hashlib.sha256(repr(form).encode()).hexdigest()[:8]
        text += f"# From lavapipe, for form {digest}.\n"
        if not script.exists() or not script.read_text().startswith(text):
            draft = script.with_suffix(".draft.amber")
            draft.write_text(text)
            script.write_text(text + expectations(draft, form, genvk))
            draft.unlink()
        kernels.append(bench_kernel(script))
    return Suite("Bench kernels that fill the GPU", "skl", kernels,
                 targets=Targets(worst=1.05))
