"""Arrays of text, and their keys: the spellings by which cells are compared."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.table import fold

TEXT = pd.StringDtype("pyarrow", np.nan)
_ODD = r"(?s).*(?:[^ -~€£¥]|  ).*"  # all that `key_of` could change, other than case and outer spaces
_DIGITS_AS_ONE = bytes.maketrans(b"23456789", b"11111111")
_PLAIN_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{ZERO WIDTH SPACE}": None}
)


def texts(values: Iterable[str]) -> pa.Array:
    return pa.array(values, pa.large_string())


def as_numpy(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def contains(text: pa.Array, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(text, pattern))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return contains(text, f"^(?:{pattern})$")


def any_of(words: Iterable[str]) -> str:
    """A pattern for exactly these."""
    return "|".join(map(re.escape, words))


@dataclass(frozen=True, eq=False)
class Shaped:
    """Texts with their shapes, in which 1 stands for every digit but 0.

    A table of millions of numbers has few shapes, and a pattern is tried only once on each.
    """

    array: pa.Array
    _shapes: pa.Array
    _places: np.ndarray  # of each text's shape
    _tried: dict[str, np.ndarray]

    @classmethod
    def each(cls, arrays: Sequence[pa.Array]) -> list["Shaped"]:
        """Arrays that share their shapes, and so the work on them."""
        found = pa.chunked_array(map(_masked, arrays), pa.large_string()).dictionary_encode().chunks
        tried: dict[str, np.ndarray] = {}
        return [
            cls(array, shapes.dictionary, as_numpy(shapes.indices), tried)
            for array, shapes in zip(arrays, found, strict=True)
        ]

    def like(self, pattern: str, unless: str | None = None) -> np.ndarray:
        """Marks the texts whose whole shape is like the one pattern, and not like the other."""
        marked = self._tried_on_shapes(pattern)
        if unless is not None:
            marked = marked & ~self._tried_on_shapes(unless)
        return marked.take(self._places) if marked.any() else np.zeros(len(self._places), bool)

    def _tried_on_shapes(self, pattern: str) -> np.ndarray:
        if pattern not in self._tried:
            self._tried[pattern] = matches(self._shapes, pattern)
        return self._tried[pattern]

    def having(self, pattern: str) -> np.ndarray:
        """Marks the texts in whose shape that occurs."""
        return self.like(f"(?s).*(?:{pattern}).*")

    def replacing(self, marked: np.ndarray, others: pa.Array) -> "Shaped":
        return Shaped.each([pc.replace_with_mask(self.array, marked, others)])[0]


def _masked(text: pa.Array) -> pa.Array:
    *layout, content = text.buffers()
    masked = pa.py_buffer(content.to_pybytes().translate(_DIGITS_AS_ONE))
    return pa.Array.from_buffers(text.type, len(text), [*layout, masked], offset=text.offset)


def key_of(text: str) -> str:
    """Equal for spellings that differ only in case, spacing, Unicode form or the script of their digits."""
    plain = fold(unicodedata.normalize("NFKC", text).translate(_PLAIN_SIGNS))
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), plain)


def keys_of(arrays: Sequence[pa.Array]) -> list[Shaped]:
    """`key_of` for each text of each array."""
    found = []
    for keys in Shaped.each([pc.ascii_trim_whitespace(pc.ascii_lower(array)) for array in arrays]):
        odd = keys.like(_ODD)
        if odd.any():
            spellings = keys.array.filter(odd).dictionary_encode()
            keys = keys.replacing(odd, texts(map(key_of, spellings.dictionary.to_pylist())).take(spellings.indices))
        found.append(keys)
    return found
