"""Completes the nine Amber scripts of the CTS that cannot run as they are.

Eight read an input.txt that does not come with them. They compare two instructions on whatever it
holds, so they are copied unchanged beside one of our own. The ninth is a template, filled in here.
"""

import argparse
import math
import random
import shutil
import struct
import subprocess
import sys
from pathlib import Path

SKIPPED = 77
INPUT_WORDS = 1296
SIGN = 1 << 31
INFINITY = 0x7F800000
# Zero, the ends of the denormals, the least normal, around one, the last fraction, and the largest.
EDGES = (0, 1, 0x007FFFFF, 0x00800000, 0x3F7FFFFF, 0x3F800000, 0x3F800001, 0x4AFFFFFF, 0x4B000000,
         INFINITY - 1, INFINITY)

LDEXP = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Significands { float significands[]; };
layout(binding = 1) buffer Exponents { int exponents[]; };
layout(binding = 2) buffer Results { float results[]; };
layout(push_constant) uniform Count { uint count; };
void main() {
  uint i = gl_LocalInvocationIndex;
  if (i < count) results[i] = ldexp(significands[i], exponents[i]);
}
"""


def float_bits():
    """The edges of both signs, then floats of any exponent. None is a NaN."""
    words = [edge | sign for edge in EDGES for sign in (0, SIGN)]
    rng = random.Random(1)
    while len(words) < INPUT_WORDS:
        words.append(rng.randrange(INFINITY) | rng.choice((0, SIGN)))
    return "".join(f"{word:#010x}\n" for word in words)


def assembly_of(glsl, folder):
    binary = folder / "ldexp.spv"
    subprocess.run(["glslangValidator", "-V", "--quiet", "--stdin", "-S", "comp", "-o", binary],
                   input=glsl, text=True, check=True)
    return subprocess.check_output(["spirv-dis", binary], text=True)


def fill_template(template, folder):
    pairs = [(x, exponent) for x in (0.0, 0.75, -1.5, 1000.125)
             for exponent in (-120, -24, -1, 0, 1, 31, 32, 117)]
    results = struct.pack(f"{len(pairs)}f", *(math.ldexp(*pair) for pair in pairs))
    expected = " ".join(f"{x:.9e}" for [x] in struct.iter_unpack("f", results))
    return template.format(
        device_features="", spirv_asm=assembly_of(LDEXP, folder), count=len(pairs),
        amber_float_type="float", significands=" ".join(str(x) for x, _ in pairs),
        amber_int_type="int32", exponents=" ".join(str(exponent) for _, exponent in pairs),
        initial_results=" ".join(["-7.0"] * len(pairs)),
        expects=f"EXPECT results IDX 0 TOLERANCE 0.0 EQ {expected}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", type=Path, help="the folder of the CTS's scripts")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    if not options.scripts.is_dir():
        print("Skipped: GENVK_CASES does not hold these scripts")
        sys.exit(SKIPPED)
    options.output.mkdir(parents=True, exist_ok=True)
    for script in options.scripts.rglob("*struct_?_comp.amber"):
        shutil.copyfile(script, options.output / script.name)
    (options.output / "input.txt").write_text(float_bits())
    template = (options.scripts / "ldexp/template.amber").read_text()
    (options.output / "template.amber").write_text(fill_template(template, options.output))


if __name__ == "__main__":
    main()
