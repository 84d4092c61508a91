"""Arrays of text. Arrow's kernels cost microseconds on a short array, which counts in a table of 1,000 columns."""

import re
import unicodedata
from collections.abc import Iterable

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


def among(text: pa.Array, words: Iterable[str]) -> np.ndarray:
    return as_numpy(pc.is_in(text, texts(words)))


class Shapes:
    """Texts with 1 for every digit but 0. A million numbers have few shapes, and each is looked at once."""

    def __init__(self, text: pa.Array) -> None:
        *layout, content = text.buffers()
        masked = pa.py_buffer(content.to_pybytes().translate(_DIGITS_AS_ONE))
        found = pa.Array.from_buffers(text.type, len(text), [*layout, masked], offset=text.offset).dictionary_encode()
        self._distinct, self._places = found.dictionary, as_numpy(found.indices)
        self._content = self._distinct.buffers()[-1].to_pybytes()

    def __contains__(self, letter: str) -> bool:
        return letter.encode() in self._content

    def like(self, pattern: str) -> np.ndarray:
        """Marks the texts whose whole shape is like that."""
        return matches(self._distinct, pattern).take(self._places)

    def among(self, words: Iterable[str]) -> np.ndarray:
        return among(self._distinct, words).take(self._places)

    def having(self, part: str) -> np.ndarray:
        return as_numpy(pc.match_substring(self._distinct, part)).take(self._places)


def key_of(text: str) -> str:
    """Equal for spellings that differ only in case, spacing, Unicode form or the script of their digits."""
    plain = fold(unicodedata.normalize("NFKC", text).translate(_PLAIN_SIGNS))
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), plain)


def keys_of(text: pa.Array) -> pa.Array:
    """`key_of` for each."""
    keys = pc.ascii_trim_whitespace(pc.ascii_lower(text))
    odd = Shapes(keys).like(_ODD)
    if not odd.any():
        return keys
    return pc.replace_with_mask(keys, odd, texts(map(key_of, keys.filter(odd).to_pylist())))
