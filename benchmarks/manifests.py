"""Finds the system's Vulkan drivers and the user's cache, for the benchmarks and the tests."""

import os
from pathlib import Path


def system_manifest(name: str) -> Path:
    """The manifest of a driver such as "lvp". Debian 12 has the architecture in its name."""
    older = Path(f"/usr/share/vulkan/icd.d/{name}_icd.x86_64.json")
    return older if older.exists() else older.with_name(f"{name}_icd.json")


def user_cache() -> Path:
    """Holds outside programs and what is measured on them, for all checkouts of one user."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "genvk"
