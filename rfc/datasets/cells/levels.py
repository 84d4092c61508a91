"""A column as categories. Each is called a level, and may be spelt in several ways."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rfc._util.errors import InputError
from rfc.datasets.cells.column import TableColumn
from rfc.datasets.cells.text import as_numpy, key_of, matches

GAP, NEW = -1, -2


def levels_of(column: TableColumn) -> tuple[np.ndarray, np.ndarray]:
    """Each row's level, or GAP, and the levels' names.

    Those are numbers where that loses nothing of their spelling, and otherwise the commonest spellings.
    """
    values = column.distinct
    if not len(values.written):
        return values.codes, np.array([], int)
    keys = column.keys.array.take(values.rows)
    typed = ~np.isnan(column.typed[values.rows])
    keys = pc.replace_substring_regex(pc.if_else(typed, values.written, keys), r"\.$", "")
    numbers = _as_numbers(keys)
    levels, names = _as_words(keys, values.written, values.counts) if numbers is None else numbers
    return np.append(levels, GAP)[values.codes], names


def _as_numbers(keys: pa.Array) -> tuple[np.ndarray, np.ndarray] | None:
    if matches(keys, r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?").all():
        names, levels = np.unique(pc.replace_substring_regex(keys, "[.,].*", "").cast(pa.int64()), return_inverse=True)
        return levels, names
    if not matches(keys, r"-?\d+(\.\d+)?(e-\d+)?").all():
        return None
    numbers = as_numpy(keys.cast(pa.float64()))
    names, levels = np.unique(numbers, return_inverse=True)
    pairs = zip(numbers.tolist(), keys.to_pylist(), strict=True)
    as_spelt = all(repr(number).removesuffix(".0") == key.removesuffix(".0") for number, key in pairs)
    return (levels, names) if as_spelt and len(names) == len(numbers) and np.abs(numbers).max() < 2**53 else None


def _as_words(keys: pa.Array, written: pa.Array, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tidy = pc.utf8_trim_whitespace(pc.replace_substring_regex(written, r"[\t-\r\x1c-\x1f\x85\pZ]+", " "))
    spellings = pa.record_batch({"key": keys, "rarity": -counts, "name": tidy})
    order = as_numpy(pc.sort_indices(spellings, [(name, "ascending") for name in spellings.schema.names]))
    ranks = as_numpy(keys.take(order).dictionary_encode().indices)
    levels = np.empty_like(ranks)
    levels[order] = ranks
    return levels, as_numpy(tidy.take(order))[np.unique(ranks, return_index=True)[1]]


def places_among(known: Sequence[str], column: TableColumn) -> np.ndarray:
    """Each row's place among `known` levels, or GAP, or NEW."""
    values = column.distinct
    names, typed = values.written.to_pylist(), ~np.isnan(column.typed[values.rows])
    exact = {name: place for place, name in enumerate(known)}
    places = np.array([exact.get(name, NEW) for name in names], int)
    vocabulary = Vocabulary(known)
    for value in np.flatnonzero((places == NEW) | typed):
        found = vocabulary.find(names[value], spelt=not typed[value])
        if len(found) > 1:
            raise InputError(
                f"{column.quote(values.codes == value)}, which could be the category {known[found[0]]!r} or "
                f"{known[found[1]]!r}; save that column as text, spelt as in the fit"
            )
        places[value] = found[0] if found else NEW
    return np.append(places, GAP)[values.codes]


class Vocabulary:
    """Finds known names in a table that may have been typed by somebody else, or saved by another program."""

    def __init__(self, known: Sequence[str]) -> None:
        self._by_spelling, self._by_meaning = defaultdict(list), defaultdict(list)
        for place, name in enumerate(known):
            self._by_spelling[_spelling(name)].append(place)
            self._by_meaning[_meaning(name)].append(place)

    def find(self, name: str, spelt: bool = True) -> list[int]:
        """The places that it could have. A number that the format holds as one was not `spelt` at all."""
        if spelt and _spelling(name) in self._by_spelling:
            return self._by_spelling[_spelling(name)]
        return self._by_meaning.get(_meaning(name), [])


def _spelling(name: str) -> str:
    return " & ".join(part.removesuffix(".") for part in key_of(name).split(" & "))


def _meaning(name: str) -> str:
    """Equal also for 01234 and 1234, for 1,50 and 1.5, for 50% and 0.5, and for TRUE and 1."""
    parts = []
    for part in _spelling(name).split(" & "):
        part = {"true": "1", "false": "0"}.get(part, re.sub(r"[ t]00:00(:00)?$", "", part))
        if re.fullmatch(r"[+-]?\d{1,15}([.,]\d+)?( ?%)?", part):
            number = float(part.rstrip(" %").replace(",", ".")) / (100 if part.endswith("%") else 1)
            part = f"{number:.15g}"
        parts.append(part)
    return " & ".join(parts)
