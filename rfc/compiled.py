"""Loops that Numba compiles when they are first used."""

from collections.abc import Callable
from typing import Any

import numba

# What lets a sum be taken in any order, and so several terms at a time. Infinities keep their meaning.
VECTORISED = {"reassoc", "nsz", "nnan", "contract"}


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, with its result kept on disk where there is a folder to write to."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            return numba.njit(**options)(function)

    return compile_lazily
