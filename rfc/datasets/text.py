"""Arrow's kernels on arrays of text. Unlike pandas' string methods, a call on a short array costs microseconds."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Text: TypeAlias = pa.Array | pa.ChunkedArray

_FEW = 20
_STR = pd.StringDtype("pyarrow", np.nan)
_EMPTY = pa.scalar("", pa.large_string())


def text_of(cells: pd.Series) -> Text:
    """Null where a cell is."""
    return pa.array((cells if cells.dtype == _STR else cells.astype(_STR).where(cells.notna())).array)


def as_pandas(text: Text) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.ArrowStringArray(text, dtype=_STR)


def as_numpy(array: Text) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def as_floats(text: pa.Array) -> np.ndarray:
    """From digits of any script."""
    if _is_ascii(text):
        return as_numpy(text.cast(pa.float64()))
    return np.array([float(each) for each in text.to_pylist()])


def lengths(text: Text) -> np.ndarray:
    """In bytes, and 0 for a null."""
    return as_numpy(pc.binary_length(text.fill_null(_EMPTY) if text.null_count else text))


def may_have_spaces(text: Text) -> bool:
    """False only if it is all visible ASCII, so that nothing is there to trim or to normalise."""
    return _least_byte(text) <= ord(" ")


def contains(text: Text, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(text, _for(text, pattern)))


def occurs(text: Text, pattern: str) -> bool:
    """Whether any value contains it, which the first few often show."""
    return bool(contains(text[:_FEW], pattern).any() or (len(text) > _FEW and contains(text, pattern).any()))


def matches(text: Text, pattern: str) -> np.ndarray:
    return contains(text, f"^(?:{pattern})$")


def replaced(text: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(text, _for(text, pattern), replacement)


def distinct(text: Text) -> tuple[np.ndarray, pa.Array]:
    """Each cell's place among the distinct values (-1 for a null), and those values in order of appearance."""
    encoded = text.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    codes = encoded.indices.fill_null(-1) if text.null_count else encoded.indices
    return as_numpy(codes).astype(np.intp), encoded.dictionary


def _for(text: Text, pattern: str) -> str:
    """As in Python, a pattern's digits are those of any script. That compiles slowly, so it is said only if need be."""
    if r"\d" in pattern and not _is_ascii(text) and pc.any(pc.match_substring_regex(text, r"[^\P{Nd}0-9]")).as_py():
        return pattern.replace(r"\d", r"\p{Nd}")
    return pattern


def _is_ascii(text: Text) -> bool:
    return _least_byte(text) >= 0


def _least_byte(text: Text) -> int:
    """Signed, so that those beyond ASCII are negative. A slice counts as the whole that it is taken from."""
    contents = (each.buffers()[2] for each in getattr(text, "chunks", [text]))
    return min((np.frombuffer(each, np.int8).min() for each in contents if each), default=127)
