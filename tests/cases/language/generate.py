"""Writes scripts that cover the shading language, with expectations computed here in Python."""

import argparse
from pathlib import Path

import arithmetic
import images
import memory
import subgroups


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for subject in (arithmetic, images, memory, subgroups):
        for script in subject.scripts():
            (folder / f"{script.name}.amber").write_text(script.text(), encoding="utf-8")


if __name__ == "__main__":
    main()
