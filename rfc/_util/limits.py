"""The most that rfc takes. Input past a limit is refused before it costs much time or memory."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rfc._util.errors import InputError


class LimitError(InputError):
    """The input is past one of the limits."""


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str

    def check(self, count: float, what: str) -> None:
        """Refuse `what`, such as a file's name, if its `count` is past the limit."""
        if count > self.most:
            raise self.refusal(what)

    def refusal(self, what: str) -> LimitError:
        return LimitError(f"{what} is past the limit of {self.most:,} {self.unit}; {self.advice}")


BYTES = Limit(4_000_000_000, "bytes after decompression", "save fewer rows or columns")
CELLS = Limit(250_000_000, "cells", "save fewer rows or columns")
COLUMNS = Limit(100_000, "columns", "save fewer, or save the features as an .npz file")
LINE = Limit(10_000_000, "bytes in a line", "check that it is a table, with a line for each row")
EMPTY_CELLS = Limit(10_000_000, "empty cells in a table that is over 99% empty", "delete the stray cells")
NESTING = Limit(64, "levels of nesting", "check that it is what you meant to give")
QUOTAS = Limit(20_000, "clusters times groups", "use fewer clusters, or merge groups")

# The time and memory that TOML's parser needs for a dotted key grow with the square of its length.
_KEY_PART = r"""\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*"""
_DEEP_KEY = re.compile(f"(?:{_KEY_PART}){{{NESTING.most + 1}}}")


def load_json(text: str | bytes, name: str) -> Any:
    """As `json.loads`, but it raises an `InputError` about `name`, which is a `LimitError` if it nests too deeply."""
    return _load(lambda: json.loads(text), name, "JSON")


def load_toml(text: str, name: str) -> Any:
    """As `load_json`, for TOML."""
    if _DEEP_KEY.search(text):
        raise NESTING.refusal(name)
    return _load(lambda: tomllib.loads(text), name, "TOML")


def _load(parse: Callable[[], object], name: str, language: str) -> object:
    try:
        loaded = parse()
    except RecursionError:
        raise NESTING.refusal(name) from None
    except ValueError as error:
        raise InputError(f"{name} is not valid {language}: {error}") from None
    level = [loaded]
    for _ in range(NESTING.most):
        level = [inner for outer in level for inner in _contents(outer)]
    if any(isinstance(each, dict | list) for each in level):
        raise NESTING.refusal(name)
    return loaded


def _contents(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []
