"""Loops that Numba compiles when they are first used."""

import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from numbers import Number
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

# What lets a sum be taken in any order, and so several terms at a time. Infinities keep their meaning.
VECTORISED = {"reassoc", "nsz", "nnan", "contract"}


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, with its result kept on disk where there is a folder to write to.

    Other threads run beside it, so Ctrl-C can end a command in the middle of one.
    """
    options = {"nogil": True, **options}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba renews its copy only when the function's own file changes. It names that copy by the __qualname__.
        borrowed = b"".join([Path(__file__).read_bytes(), *_borrowed(function.__globals__)])
        function.__qualname__ += "_" + hashlib.sha256(borrowed).hexdigest()[:8]
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written
            return numba.njit(**options)(function)

    return compile_lazily


def _borrowed(names: Mapping[str, Any]) -> Iterator[bytes]:
    """What a module's kernels can take from other files, and so have compiled into them: kernels and numbers."""
    values = list(names.values())
    for module in filter(inspect.ismodule, names.values()):
        values += vars(module).values()
    for value in values:
        if isinstance(value, Number):
            yield repr(value).encode()
        elif is_jitted(value) and value.__module__ != names["__name__"]:
            function = value.py_func  # whose name stands for all that it borrows in turn
            yield function.__qualname__.encode() + Path(inspect.getfile(function)).read_bytes()
