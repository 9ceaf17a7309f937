"""Rewrites a capture with its data in binary files, which load far faster than text.

It also scales the check to the data. Drivers round, fuse and add differently, so floats need a
tolerance, and a fixed one would pass anything from a kernel whose results are all small.
"""

import math
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from captures import made_once
from suites import Replay

# A new number makes every cache convert its captures again.
VERSION = 1

CODES = {"uint8": "B", "uint16": "H", "uint32": "I", "float16": "e", "float": "f", "double": "d"}
# A float may be off by this share of itself, or of the kernel's typical result.
SINGLE_TOLERANCE = 0.002
HALF_TOLERANCE = 0.05
# The root mean square error of an image, in steps of its format.
IMAGE_TOLERANCE = 0.5

IMAGE_FORMATS = {"R8G8B8A8_UNORM": "Rgba8", "R8_UNORM": "R8", "R8_UINT": "R8ui"}

BUFFER = re.compile(r"^BUFFER (\S+) DATA_TYPE (\S+) DATA\n([^E]*)END\n", re.MULTILINE)
IMAGE = re.compile(r"^IMAGE (\S+) (FORMAT .*) DATA\n", re.MULTILINE)
EXPECT = re.compile(r"^EXPECT (\S+) IDX \d+ EQ (.*)", re.MULTILINE)


def numbers_of(text: str, kind: str) -> list[float]:
    """A capture writes an infinity as a number that overflows a float."""
    if kind.startswith("uint"):
        return list(map(int, text.split()))
    return list(map(float, (text if kind == "double" else text.replace("1.0e39", "inf")).split()))


def binary_buffer(folder: Path, name: str, kind: str, numbers: Sequence[float]) -> str:
    (folder / f"{name}.bin").write_bytes(struct.pack(f"<{len(numbers)}{CODES[kind]}", *numbers))
    return f"BUFFER {name} DATA_TYPE {kind} SIZE {len(numbers)} FILE BINARY {name}.bin\n"


def typical_change(before: list[float], after: list[float]) -> float:
    """The median, because a kernel may also compute on the garbage that pads its input."""
    sizes = [abs(new) for old, new in zip(before, after)
             if new != old and new != 0 and math.isfinite(new)]
    return median(sizes) if sizes else math.inf


def with_image_format(script: str) -> str:
    """Declares the format of storage images, without which Mesa cannot read them on these GPUs."""
    formats = set(re.findall(r"^IMAGE \S+ FORMAT (\S+)", script, re.MULTILINE))
    if "OpImageRead" not in script or len(formats) != 1:
        return script
    script = re.sub(r"(OpTypeImage .* 2) Unknown", rf"\1 {IMAGE_FORMATS[formats.pop()]}", script)
    return script.replace("OpCapability Shader\n",
                          "OpCapability Shader\nOpCapability StorageImageExtendedFormats\n")


def write_compact(capture: Path, folder: Path) -> None:
    head, _, tail = capture.read_text().partition("\nEXPECT ")
    expected: dict[str, list[str]] = {}
    for name, values in EXPECT.findall(f"EXPECT {tail}"):
        expected.setdefault(name, []).append(values)
    checks, scales = [], [math.inf]

    def convert(found: re.Match[str]) -> str:
        name, kind, text = found.groups()
        before = numbers_of(text, kind)
        if name in expected:
            after = numbers_of(" ".join(expected.pop(name)), kind)
            checks.extend([binary_buffer(folder, f"right_{name}", kind, after),
                           f"EXPECT {name} EQ_BUFFER right_{name}\n"])
            if not kind.startswith("uint"):
                scales.append(typical_change(before, after))
        return binary_buffer(folder, name, kind, before)

    head = with_image_format(BUFFER.sub(convert, head))
    formats = dict(IMAGE.findall(head))
    for name, lines in expected.items():
        checks += [f"IMAGE right_{name} {formats[name]} DATA\n", *(f"{each}\n" for each in lines),
                   f"END\nEXPECT {name} RMSE_BUFFER right_{name} TOLERANCE {IMAGE_TOLERANCE}\n"]
    (folder / "kernel.amber").write_text(f"{head}\n{''.join(checks)}")
    share = HALF_TOLERANCE if "OpCapability Float16" in head else SINGLE_TOLERANCE
    absolute = share * min(scales) if math.isfinite(min(scales)) else 0
    (folder / "options").write_text(f"--tolerance {absolute:.2e} --tolerance {100 * share:g}%\n")


def compact(capture: Path) -> Replay:
    folder = made_once(capture.with_suffix(f".v{VERSION}"),
                       lambda draft: write_compact(capture, draft))
    return Replay(folder / "kernel.amber", (True,),
                  run_options=tuple((folder / "options").read_text().split()))
