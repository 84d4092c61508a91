"""Text that was joined from parts in different encodings. It is refused where it would split a group or hide rows."""

import re
import string
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rfc._util.errors import InputError
from rfc.datasets.cells.text import contains, key_of

_ADVICE = "save all of it as UTF-8, from its source"
_ACCENTS = re.compile(r"[^\x00-\x3e\x40-\x7f]+")  # or the question marks that replaced them
# What the accents of one encoding become in another.
_DEBRIS = re.compile("[?\ufffd√¤\x80-\x9f" + bytes(range(0x81, 0xA0)).decode("cp1252", "ignore") + "]")
_UTF8_MISREAD = re.compile("(?:[\xc2-\xf4][\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore") + "]+)+")


def check_spellings(column: str, levels: np.ndarray) -> None:
    """Refuse a column that has a category both as it is and garbled."""
    alike: dict[str, list[str]] = {}
    for level in map(str, levels):
        if _ACCENTS.search(level):
            alike.setdefault(_ACCENTS.sub("?", level).lower(), []).append(level)
    for skeleton, spellings in alike.items():
        for one, other in combinations(spellings[:200], 2):
            if _is_garbled(one, other, skeleton) or _is_garbled(other, one, skeleton):
                raise InputError(
                    f"column {column!r} mixes two encodings: it holds both {one!r} and {other!r}; {_ADVICE}, or if "
                    "those are different values, name its encoding with --encoding"
                )


def _is_garbled(one: str, other: str, skeleton: str) -> bool:
    """The two differ only in their accents, and have that `skeleton` without them."""
    if _DEBRIS.search(one) and re.search(r"[a-z]\?|\?[a-z]", skeleton) and re.search("[a-z].*[a-z].*[a-z]", skeleton):
        return True
    if _is_misread(one) and not _is_misread(other):
        return True
    return key_of(other.encode().decode("cp1251", "replace")) == key_of(one)


def _is_misread(level: str) -> bool:
    return all(_UTF8_MISREAD.fullmatch(run) for run in _ACCENTS.findall(level))


def check_rows(cells: pa.Array, name: str) -> None:
    """Refuse a garbled byte-order mark, and rows that have become one word, as they do when read as UTF-16."""
    foreign = cells.filter(pc.invert(pc.string_is_ascii(cells)))
    if contains(foreign, "^ï»¿").any():
        raise InputError(f"{name} mixes two encodings: it starts as UTF-8, but does not read as that; {_ADVICE}")
    for cell in foreign.filter(contains(foreign, r"^[^\x00-\xff]{40}")).to_pylist():
        pairs = cell.encode("utf-16-le")  # each of its letters may be two of a row's
        if pairs.count(b"\n") > 2 and 10 * len(pairs.translate(None, string.printable.encode())) < len(pairs):
            raise InputError(f"{name} mixes two encodings or is padded with NULs, so some rows are garbled; {_ADVICE}")
