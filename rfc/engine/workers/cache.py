"""What a worker keeps between jobs, within a bound on its memory."""

import gc
from collections.abc import Callable, Hashable, Iterator
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

DEFAULT_BYTES = 1_000_000_000
_MOST_ENTRIES = 64  # small objects are not weighed, so their number is bounded
_LEAST_ENTRIES = 2  # what one job needs at once


class Cache:
    """Drops what was used longest ago. An array that several entries share counts once."""

    def __init__(self, limit: float = DEFAULT_BYTES) -> None:
        self._limit = limit
        self._entries: dict[Hashable, tuple[Any, dict[int, int]]] = {}

    def get(self, key: Hashable, make: Callable[[], T], growth: int = 0) -> T:
        """`growth` is the bytes that the value will add to itself while it is used."""
        entry = self._entries.pop(key, None)
        if entry is not None:
            self._entries[key] = entry
            return entry[0]
        value = make()
        self._entries[key] = value, _footprint(value) | {id(value): growth}
        while len(self._entries) > _LEAST_ENTRIES and (len(self._entries) > _MOST_ENTRIES or self.size > self._limit):
            del self._entries[next(iter(self._entries))]
        return value

    def items(self) -> Iterator[tuple[Any, Any]]:
        return ((key, value) for key, (value, _) in self._entries.items())

    @property
    def size(self) -> int:
        return sum({part: n for _, parts in self._entries.values() for part, n in parts.items()}.values())


def _footprint(value: Any) -> dict[int, int]:
    """The bytes of each array and sparse factorisation that the value holds, by its id."""
    found, seen, stack = {}, set(), [value]
    while stack:
        each = stack.pop()
        if id(each) in seen or isinstance(each, type | ModuleType):
            continue
        seen.add(id(each))
        if isinstance(each, np.ndarray):
            if isinstance(each.base, np.ndarray):
                stack.append(each.base)
            else:
                found[id(each)] = each.nbytes
        elif type(each).__name__ == "SuperLU":  # SciPy's, whose arrays are not Python objects
            found[id(each)] = 12 * each.nnz
        else:
            stack.extend((each.__closure__ or ()) if isinstance(each, FunctionType) else gc.get_referents(each))
    return found
