#!/usr/bin/env python3
"""Runs random shaders, and compares their results with those of an independent evaluator.

The seed picks the shader, and in turn the GPU, the SIMD width and whether spills are forced.
A failing shader is saved as AmberScript; --reduce shrinks it first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from generator import Generator
from statements import walk

BATCH = 20


@dataclass(frozen=True)
class Configuration:
    width: int
    debug: str
    arguments: tuple


def configuration(seed, options):
    if options.driver:
        return Configuration(options.driver_width, "", ("--driver", options.driver))
    width = (8, 16, 32)[seed % 3]
    debug = f"check,simd{width}" + (",spill" if seed // 3 % 3 == 0 else "")
    return Configuration(width, debug, ("--sim", options.gpu[seed // 9 % len(options.gpu)]))


def run(shaders, how, options):
    """What went wrong, or None."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{shader.seed}.amber") for shader in shaders]
        for shader, path in zip(shaders, paths):
            path.write_text(shader.script(how.width))
        result = subprocess.run([options.genvk, "run", *how.arguments, *paths], text=True,
                                env={**os.environ, "GENVK_DEBUG": how.debug},
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    passed = result.returncode == 0 and f"{len(shaders)} passed, 0 failed" in result.stdout
    return None if passed else result.stdout or f"exit status {result.returncode}"


def shrink(shader, still_fails):
    """Removes runs of statements, from long to short and from outside in, while it still fails."""
    bodies = [shader.body] + [body for statement in reversed(list(walk(shader.body)))
                              for body in statement.bodies]
    for body in bodies:
        in_use = [shader.body] + [each for s in walk(shader.body) for each in s.bodies]
        length = len(body) if any(body is each for each in in_use) else 0
        while length:
            for start in reversed(range(0, len(body), length)):
                removed = body[start:start + length]
                del body[start:start + length]
                if not still_fails():
                    body[start:start] = removed
            length //= 2


def report(shader, how, options):
    """Whether the shader fails on its own."""
    if run([shader], how, options) is None:
        return False
    for _ in range(2 if options.reduce else 0):
        shrink(shader, lambda: run([shader], how, options) is not None)
    path = options.keep / f"random_{shader.seed}.amber"
    options.keep.mkdir(parents=True, exist_ok=True)
    path.write_text(shader.script(how.width))
    print(f"GENVK_DEBUG={how.debug} genvk run {' '.join(how.arguments)} {path}")
    print(run([shader], how, options)[:600], flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genvk", default=Path(__file__).parents[2] / "build/bin/genvk")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--gpu", nargs="+", default=["skl"])
    parser.add_argument("--driver", help="check the evaluator against this driver's manifest")
    parser.add_argument("--driver-width", type=int, default=8, help="that driver's subgroup size")
    parser.add_argument("--only-32-bit", action="store_true")
    parser.add_argument("--reduce", action="store_true")
    parser.add_argument("--keep", type=Path, default=Path("."), help="where failures are saved")
    options = parser.parse_args()

    seeds = defaultdict(list)
    for seed in range(options.first, options.first + options.count):
        seeds[configuration(seed, options)].append(seed)
    failed = 0
    for how, its_seeds in seeds.items():
        for start in range(0, len(its_seeds), BATCH):
            shaders = [Generator(seed, not options.only_32_bit).shader()
                       for seed in its_seeds[start:start + BATCH]]
            if (output := run(shaders, how, options)) is not None:
                alone = sum(report(shader, how, options) for shader in shaders)
                print("" if alone else output, end="")
                failed += max(alone, 1)
    print(f"random: {options.count - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
