"""Numbers as people write them: a figure with separators, a unit around it, and perhaps brackets for a minus."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.cells.text import Shapes, as_numpy, texts

Mark = Literal[".", ","]
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}

_BARE = r"[+-]?(?:[\d.,' ]+(?:e[+-]?\d+)?|inf|infinity)"
_LETTER = r"[^\x00-@\[-`{-~]"  # or a currency's sign. Unicode's own classes take long to compile
_UNIT = rf"(?:{_LETTER}|[$%/])(?:{_LETTER}|[$%/.])*"
_DRESSED = (
    rf"^(?P<open>[-+( ]*)(?P<front>{_UNIT}|)(?P<space> ?)(?P<sign>[-+( ]*)"
    rf"(?P<figure>[.,]?\d(?:[\d.,' ]*\d)?|-)(?P<close>\)? ?)(?P<back>{_UNIT}[23]?|)(?P<end>[-)]?)$"
)
_LONGEST = 60  # bytes


def _pattern(decimal: Mark) -> str:
    thousands = OTHER_MARK[decimal]
    western = rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    number = rf"(?:\d+|{western}|{indian})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[+-]?(?:(?:{number})(?:e[+-]?\d+)?|inf|infinity)"


@dataclass(frozen=True)
class Dress:
    """What stands around a figure. In "$ (12.50)", the `front` is "$", and it is `spaced` and negative."""

    front: str = ""
    back: str = ""
    spaced: bool = False
    sign: int = 1  # 0 if the signs and brackets make no sense

    @property
    def unit(self) -> str:
        """The same for "$5" and "5 $", and for "1 day" and "2 days"."""
        back = self.back.rstrip(".")
        return self.front.rstrip(".") + (back.removesuffix("s") if len(back) > 2 else back)


class Figures:
    """Each of some keys as a figure in a dress. A key that is nothing of the kind stays whole, and fits no mark.

    Attributes:
        dresses: The distinct ones. The first is that of a bare figure.
        dress: Each key's place among them.
        text, shapes: Of the figures.
    """

    def __init__(self, keys: pa.Array, shapes: Shapes) -> None:
        self.dresses, self.dress = [Dress()], np.zeros(len(keys), np.intp)
        self.text, self.shapes = keys, shapes
        dressed = ~shapes.like(rf"{_BARE}|[^\d-]*") & (as_numpy(pc.binary_length(keys)) <= _LONGEST)
        if not dressed.any():
            return
        parts = pc.extract_regex(keys.filter(dressed), _DRESSED)
        dressed[dressed] = as_numpy(parts.is_valid())
        parts = parts.drop_null()
        self.text = pc.replace_with_mask(keys, dressed, parts.field("figure"))
        self.shapes = Shapes(self.text)
        around = [parts.field(name) for name in ("open", "front", "space", "sign", "close", "back", "end")]
        found = pc.binary_join_element_wise(*around, texts(["#"])[0]).dictionary_encode()
        self.dresses += [_dress(*each.split("#")) for each in found.dictionary.to_pylist()]
        self.dress[dressed] = as_numpy(found.indices) + 1

    @cached_property
    def having(self) -> dict[Mark, np.ndarray]:
        """For the point and the comma, the figures that have it."""
        return {mark: self.shapes.having(mark) for mark in OTHER_MARK}

    @cached_property
    def fits(self) -> dict[Mark, np.ndarray]:
        """For each decimal mark, the figures that it makes numbers of."""
        return {mark: self.shapes.like(_pattern(mark)) & (self._signs != 0) for mark in OTHER_MARK}

    @cached_property
    def _signs(self) -> np.ndarray:
        return np.array([each.sign for each in self.dresses])[self.dress]

    def read(self, decimal: Mark) -> np.ndarray:
        """NaN where the mark does not fit."""
        fits = self.fits[decimal]
        plain = self.text.filter(fits)
        for mark, instead in [(OTHER_MARK[decimal], ""), (" ", ""), ("'", ""), (",", ".")]:
            if mark in self.shapes:
                plain = pc.replace_substring(plain, mark, instead)
        numbers = np.full(len(fits), np.nan)
        numbers[fits] = as_numpy(plain.cast(pa.float64()))
        return numbers * self._signs


def _dress(opening: str, front: str, space: str, sign: str, closing: str, back: str, end: str) -> Dress:
    signs = re.sub(" ", "", f"{opening}{sign}#{closing}{end}")
    meaning = {"#": 1, "+#": 1, "-#": -1, "#-": -1, "(#)": -1}.get(signs, 0)
    return Dress(front, back, bool(space) or closing.endswith(" "), meaning)
