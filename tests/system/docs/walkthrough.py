#!/usr/bin/env python3
"""Rewrites the listings of the shader walkthrough with what their commands print."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("GENVK_BUILD", ROOT / "build"))
PAGE = ROOT / "docs/internals/shader_walkthrough.md"
LISTING = re.compile(r"```console\n\$ ([^\n]*)\n.*?```", re.DOTALL)


def listing_of(command):
    environment = {"PATH": f"{BUILD / 'bin'}:{os.defpath}"}
    output = subprocess.check_output(["bash", "-o", "pipefail", "-c", command], cwd=ROOT,
                                     env=environment, text=True)
    return f"```console\n$ {command}\n{output.rstrip()}\n```"


def current_page():
    return LISTING.sub(lambda found: listing_of(found[1]), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page())
