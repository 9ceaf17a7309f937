"""Checks the timing model against clpeak's published results, with kernels that Mesa compiles."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from manifests import system_manifest

ROOT = Path(__file__).resolve().parent.parent
TOLERANCE = 0.15
SKIPPED = 77

GROUP = 256
ARITHMETIC_GROUPS = 105  # Whole waves of SIMD16 threads on both GPUs.
ROUNDS = 32
STEPS = 16
BANDWIDTH_BYTES = 16 << 20
FETCHES = 16


@dataclass
class Kernel:
    unit: str
    work: int  # Operations or bytes.
    script: str


def script(features: str, source: str, buffers: dict[str, int], groups: int) -> str:
    """The buffers are bound in order, and have these many dwords."""
    lines = ["#!amber", features, "SHADER compute kernel GLSL", "#version 450",
             "#extension GL_EXT_shader_explicit_arithmetic_types : require",
             f"layout(local_size_x = {GROUP}) in;", source, "END"]
    lines += [f"BUFFER {name} DATA_TYPE uint32 SIZE {size} FILL 0"
              for name, size in buffers.items()]
    lines += ["PIPELINE compute run", "ATTACH kernel"]
    lines += [f"BIND BUFFER {name} AS storage DESCRIPTOR_SET 0 BINDING {binding}"
              for binding, name in enumerate(buffers)]
    return "\n".join([*lines, "END", f"RUN run {groups} 1 1", ""])


def arithmetic(vector: str, unit: str, feature: str = "") -> Kernel:
    """As in clpeak, each multiply-add needs the one before, in vectors of four."""
    source = f"""
layout(binding = 0) buffer Sums {{ float sums[]; }};
void main() {{
  {vector} x = {vector}(uvec4(1, 2, 3, 4) + gl_WorkGroupID.x), y = {vector}(gl_LocalInvocationID.x);
  for (uint i = 0; i < {ROUNDS} + gl_WorkGroupID.y; ++i) {{
    {"x = y * x + y; y = x * y + x; " * (STEPS // 2)}
  }}
  sums[gl_GlobalInvocationID.x] = float(y.x + y.y + y.z + y.w);
}}"""
    items = ARITHMETIC_GROUPS * GROUP
    return Kernel(unit, items * ROUNDS * STEPS * 4 * 2,
                  script(feature and f"DEVICE_FEATURE {feature}", source, {"sums": items},
                         ARITHMETIC_GROUPS))


def bandwidth() -> Kernel:
    """As in clpeak, each invocation adds up vectors that lie a workgroup apart."""
    source = f"""
layout(binding = 0) readonly buffer Values {{ vec4 values[]; }};
layout(binding = 1) writeonly buffer Sums {{ float sums[]; }};
void main() {{
  uint first = gl_WorkGroupID.x * {GROUP * FETCHES} + gl_LocalInvocationID.x;
  vec4 sum = vec4(0);
  for (uint i = 0; i < {FETCHES}; ++i) sum += values[first + i * {GROUP}];
  sums[gl_GlobalInvocationID.x] = sum.x + sum.y + sum.z + sum.w;
}}"""
    items = BANDWIDTH_BYTES // 16 // FETCHES
    return Kernel("GB/s", BANDWIDTH_BYTES,
                  script("", source, {"values": BANDWIDTH_BYTES // 4, "sums": items},
                         items // GROUP))


KERNELS = {"f32": arithmetic("vec4", "GFLOPS"),
           "f16": arithmetic("f16vec4", "GFLOPS", "Float16Int8Features.shaderFloat16"),
           "f64": arithmetic("dvec4", "GFLOPS", "shaderFloat64"),
           "int32": arithmetic("ivec4", "GIOPS"),
           "bandwidth": bandwidth()}


@dataclass
class Device:
    name: str
    pci_id: str
    manifest: Path
    published: dict[str, int]  # The best row of each test in clpeak's own result files.


DEVICES = [Device("UHD 620", "5917", system_manifest("intel"),
                  {"f32": 436, "f16": 738, "f64": 110, "int32": 146, "bandwidth": 30}),
           Device("HD 4600", "0416", system_manifest("intel_hasvk"),
                  {"f32": 376, "bandwidth": 21})]


def modelled_rate(build: Path, device: Device, kernel: Kernel) -> tuple[float, str]:
    """Returns the rate in billions a second, and the hardware unit that limits it."""
    with tempfile.TemporaryDirectory() as folder:
        source, stats = Path(folder, "kernel.amber"), Path(folder, "stats.jsonl")
        source.write_text(kernel.script)
        finished = subprocess.run(
            [build / "bin/gensim", "--gpu", device.pci_id, "--timing", "--stats", stats, "--",
             build / "bin/genvk", "run", "--driver", device.manifest, source],
            env=os.environ | {"MESA_SHADER_CACHE_DISABLE": "true"}, capture_output=True, text=True)
        if finished.returncode != 0:
            sys.exit(f"a kernel failed on the {device.name}:\n{finished.stdout}{finished.stderr}")
        dispatch = json.loads(stats.read_text())
    return kernel.work / dispatch["seconds"] / 1e9, dispatch["limit"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", metavar="FOLDER")
    build = parser.parse_args().build
    if not all(device.manifest.exists() for device in DEVICES):
        print("Skipped: mesa-vulkan-drivers is not installed")
        return SKIPPED
    print("| GPU | Kernel | Modelled | Published | Error | Limit |\n|---|---|---:|---:|---:|---|")
    misses = 0
    for device in DEVICES:
        for name, published in device.published.items():
            rate, limit = modelled_rate(build, device, KERNELS[name])
            error = rate / published - 1
            misses += abs(error) > TOLERANCE
            print(f"| {device.name} | {name}, {KERNELS[name].unit} | {rate:.1f} | {published} "
                  f"| {error:+.1%} | `{limit}` |", flush=True)
    if misses:
        print(f"{misses} of these are off by more than {TOLERANCE:.0%}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
