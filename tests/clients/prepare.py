"""Installs or builds one client for the benchmarks, and prints its command, a word on each line."""

import argparse
import sys
from pathlib import Path

import programs
from bench import Bench, Failure, Skip
from tiny_model import REAL_WIDTH


def on_real_width(bench, quantization):
    return [programs.install_llama(bench) / "llama-debug",
            "-m", programs.model(bench, quantization, REAL_WIDTH)]


COMMANDS = {
    "llama": lambda bench, _: [programs.install_llama(bench) / "llama-completion",
                               "-m", programs.model(bench, "Q4_K_M")],
    "logits-Q4_0": lambda bench, _: on_real_width(bench, "Q4_0"),
    "logits-Q4_K_M": lambda bench, _: on_real_width(bench, "Q4_K_M"),
    "ggml": lambda bench, _: [programs.ggml_program(bench)],
    "vkfft": lambda bench, _: [programs.vkfft_program(bench)],
    "ffmpeg": lambda bench, _: programs.ffmpeg(bench),
    "ncnn": lambda bench, options: [programs.ncnn_program(bench, options.ncnn)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("name", choices=COMMANDS)
    parser.add_argument("--ncnn", type=Path, metavar="PREFIX")
    options = parser.parse_args()
    try:
        print(*COMMANDS[options.name](Bench(options.build.resolve(), "skl"), options), sep="\n")
    except (Failure, Skip) as reason:
        sys.exit(str(reason))


if __name__ == "__main__":
    main()
