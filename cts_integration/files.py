"""Reading the runner's TOML files, and the patterns of case names in them."""

import fnmatch
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

PACKAGE = "dEQP-VK."


class RunError(Exception):
    """The run cannot go on. The text tells the user why."""


class Patterns:
    """Shell-style patterns of case names, with or without the leading `dEQP-VK.`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.texts = [pattern.removeprefix(PACKAGE) for pattern in patterns]
        self._regex = re.compile("|".join(fnmatch.translate(text) for text in self.texts))

    def __contains__(self, case: str) -> bool:
        return bool(self.texts) and self._regex.match(case) is not None


def read_tables(path: Path, name: str, required: dict[str, type],
                optional: dict[str, type]) -> list[dict[str, Any]]:
    """The `[[name]]` tables of a file, with their keys and types checked."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RunError(f"{path}: {error}") from error
    tables = document.pop(name, [])
    if document or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise RunError(f"{path}: only [[{name}]] tables belong here")
    types = required | optional
    for number, table in enumerate(tables, start=1):
        place = f"{path}: [[{name}]] number {number}"
        for key in required:
            if not table.get(key):
                raise RunError(f"{place} has no '{key}'")
        for key, value in table.items():
            if key not in types:
                raise RunError(f"{place} has the unknown key '{key}'")
            if not isinstance(value, types[key]):
                raise RunError(f"{place}: '{key}' must be a {types[key].__name__}")
            if isinstance(value, list) and not all(isinstance(item, str) for item in value):
                raise RunError(f"{place}: '{key}' must hold strings")
    return tables
