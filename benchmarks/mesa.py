"""Finds Debian's Mesa, and unpacks the newer one of bookworm-backports beside it."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from manifests import system_manifest
from measure import BenchmarkError, Driver, Skip
from store import Store

# Mesa has two drivers for these GPUs, and each lists only its own.
LIBRARIES = {"anv": "intel", "hasvk": "intel_hasvk"}
BACKPORTS = "bookworm-backports"
PACKAGES = ("mesa-vulkan-drivers", "libdrm2", "libdrm-amdgpu1")
LIBRARY_FOLDER = "usr/lib/x86_64-linux-gnu"


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchmarkError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def unpack_backports(destination: Path) -> None:
    """Downloads and unpacks Mesa with private package lists, so the system is not changed."""
    mirrors = output_of("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                        "Release: bookworm").split()
    if not mirrors:
        raise BenchmarkError("apt has no source for Debian 12")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(
            "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
            f"{mirrors[0]} {BACKPORTS} main\n")
        apt = ["apt-get", "-qq", f"-oDir::Etc::SourceList={work}/sources.list",
               "-oDir::Etc::SourceParts=-", f"-oDir::State::Lists={work}/lists",
               f"-oDir::Cache={work}", "-oAcquire::Languages=none"]
        output_of(*apt, "update", "--error-on=any")
        output_of(*apt, "download", *(f"{each}/{BACKPORTS}" for each in PACKAGES), folder=work)
        for package in work.glob("*.deb"):
            output_of("dpkg-deb", "--extract", package, work / "root")
        for library in LIBRARIES.values():
            # A path with a slash is relative to the manifest.
            manifest = {"file_format_version": "1.0.0", "ICD": {
                "api_version": "1.3.0",
                "library_path": f"./{LIBRARY_FOLDER}/libvulkan_{library}.so"}}
            (work / f"root/{library}.json").write_text(json.dumps(manifest))
        shutil.move(work / "root", destination)


def first_that_runs(drivers: list[Driver], store: Store) -> Driver:
    reason = "none is installed"
    for driver in drivers:
        if driver.manifest.exists() and not (reason := store.probe(driver)):
            return driver
    raise BenchmarkError(f"no Mesa driver runs on {drivers[0].gpu}: {reason}")


def version_of(library: Path) -> str:
    """Reads a version such as 22.3 from the driver's description of itself."""
    contents = library.read_bytes() if library.exists() else b""
    found = re.search(rb"%s (2\d\.\d)\.\d\S* build ", contents)
    return found[1].decode() if found else ""


def in_place_of(ours: Driver, name: str, manifest: Path, libraries: Path | None = None) -> Driver:
    driver = replace(ours, manifest=manifest,
                     environment=(("LD_LIBRARY_PATH", str(libraries)),) if libraries else ())
    version = version_of(driver.library) if manifest.exists() else ""
    return replace(driver, name=f"{name} {version}".strip())


def find_debian_mesa(ours: Driver, store: Store) -> Driver:
    return first_that_runs([in_place_of(ours, name, system_manifest(library))
                            for name, library in LIBRARIES.items()], store)


def find_backported_mesa(ours: Driver, root: Path, store: Store) -> Driver:
    try:
        if not root.exists():
            print(f"Unpacking Mesa from {BACKPORTS} into {root}", file=sys.stderr)
            unpack_backports(root)
        return first_that_runs([
            in_place_of(ours, name, root / f"{library}.json", root / LIBRARY_FOLDER)
            for name, library in LIBRARIES.items()], store)
    except (BenchmarkError, OSError) as error:
        raise Skip(str(error)) from error
