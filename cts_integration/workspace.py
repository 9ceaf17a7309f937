"""The folder of a run: what it was started with, its lists of cases, and its results."""

import fcntl
import hashlib
import json
import os
from pathlib import Path

from .deqp import Deqp
from .files import RunError
from .results import Journal


def stamp(path: Path) -> str:
    status = path.stat()
    return f"{path}, {status.st_size} bytes, modified {status.st_mtime_ns}"


def driver_stamp(manifest: Path) -> str:
    try:
        name = json.loads(manifest.read_text(encoding="utf-8-sig"))["ICD"]["library_path"]
        library = manifest.parent / name
    except (ValueError, KeyError, TypeError) as error:
        raise RunError(f"{manifest} is not the manifest of a Vulkan driver") from error
    # A bare name is for the dynamic linker to find.
    return stamp(library if library.exists() else manifest)


class Workspace:
    def __init__(self, folder: Path, settings: dict[str, str], fresh: bool, retry: bool) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        try:
            # The descriptor stays open, so the lock lasts as long as the process.
            fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RunError(f"another run is using {folder}") from error
        path = folder / "settings.json"
        if fresh:
            (folder / "results.jsonl").unlink(missing_ok=True)
        elif path.exists():
            self._check_resumable(json.loads(path.read_text()), settings, retry)
        _write_whole(path, json.dumps(settings, indent=2))
        self.journal = Journal(folder)

    def _check_resumable(self, before: dict[str, str], now: dict[str, str], retry: bool) -> None:
        for key in ("GPU", "driver") if retry else now:
            if before.get(key) != now[key]:
                raise RunError(f"{self.folder} holds results of another {key}: give another "
                               "--output, or --fresh to discard them")

    def cases(self, deqp: Deqp, root: str) -> list[str]:
        """The cases of a top-level group, which deqp-vk takes seconds to list."""
        version = hashlib.sha1(stamp(deqp.program).encode()).hexdigest()[:8]
        path = self.folder / f"cases-{root}-{version}.txt"
        if not path.exists():
            _write_whole(path, "\n".join(deqp.list_cases(root)))
        return path.read_text().split()


def _write_whole(path: Path, text: str) -> None:
    """An interruption leaves the old file or the new one, never half of one."""
    draft = path.with_suffix(".part")
    draft.write_text(text)
    draft.replace(path)
