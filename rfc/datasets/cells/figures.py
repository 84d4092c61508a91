"""Numbers as people write them: a figure with separators, a unit around it, and perhaps brackets for a minus."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.cells.text import Shaped, as_numpy, texts

Mark = Literal[".", ","]
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}

_BARE = r"[+-]?(?:[\d.,' ]+(?:e[+-]?\d+)?|inf|infinity)"
_LETTER = r"[^\x00-@\[-`{-~]"  # or a currency's sign. Unicode's own classes take long to compile
_UNIT = rf"(?:{_LETTER}|[$%/])(?:{_LETTER}|[$%/.])*"
_BACK = rf"(?:(?:sq|cu|fl|square|cubic|per)\.? )?{_UNIT}[123]?(?: (?:per|pro|par|a) {_UNIT}| old| ago)?|"
_DRESSED = (
    rf"^(?P<open>[-+( ]*)(?P<front>{_UNIT}|)(?P<space> ?)(?P<sign>[-+( ]*)"
    rf"(?P<figure>[.,]?\d(?:[\d.,' ]*\d)?|-)(?P<close>\)? ?)(?P<back>{_BACK})(?P<end>[-)]?)$"
)
_SIGNS = {"usd": "$", "us$": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "jpy": "¥", "円": "¥", "inr": "₹"}


@cache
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

    @cached_property
    def unit(self) -> str:
        """The same for "$5" and "5 USD", and for "1 day" and "2 days"."""
        unit = self.front.rstrip(".") + re.sub(r"(?<=\S\S)s(?= |$)", "", self.back.rstrip("."))
        return _SIGNS.get(unit, unit)


_NO_DRESS = Dress()


class Figures:
    """Each of some keys as a figure in a dress. A key that is nothing of the kind stays whole, and fits no mark.

    Attributes
    ----------
    text
        The figures.
    dresses, dress
        The different ones, and each key's place among them.
    fits
        For each decimal mark, the figures that it makes numbers of.
    """

    def __init__(self, keys: Shaped) -> None:
        self.text, self.dresses, self.dress = keys, [_NO_DRESS], np.zeros(len(keys.array), np.int32)
        dressed = keys.like(_DRESSED, unless=f"{_BARE}|.{{60,}}")
        if dressed.any():
            self._undress(dressed)
        sensible = self._wearing([each.sign != 0 for each in self.dresses])
        self.fits = {mark: self.text.like(_pattern(mark)) & sensible for mark in OTHER_MARK}

    def _undress(self, dressed: np.ndarray) -> None:
        found = self.text.array.filter(dressed).dictionary_encode()
        parts = pc.extract_regex(found.dictionary, _DRESSED)
        dressed[dressed] = as_numpy(parts.is_valid().take(found.indices))
        if not dressed.any():
            return
        parts = parts.take(found.indices).drop_null()
        self.text = self.text.replacing(dressed, parts.field("figure"))
        around = [parts.field(name) for name in ("open", "front", "space", "sign", "close", "back", "end")]
        dresses = pc.binary_join_element_wise(*around, texts(["#"])[0]).dictionary_encode()
        self.dresses += [_dress(*each.split("#")) for each in dresses.dictionary.to_pylist()]
        self.dress[dressed] = as_numpy(dresses.indices) + 1

    def _wearing(self, dresses: list[bool]) -> np.ndarray:
        """From marks on the dresses to marks on the keys."""
        return np.ones(len(self.dress), bool) if all(dresses) else np.take(dresses, self.dress)

    def in_unit(self, unit: str) -> np.ndarray:
        return self._wearing([each.unit == unit for each in self.dresses])

    def having(self, mark: str) -> np.ndarray:
        return self.text.having(f"[{mark}]")

    def read(self, decimal: Mark) -> np.ndarray:
        """NaN where the mark does not fit."""
        fits = self.fits[decimal]
        plain = self.text.array if fits.all() else self.text.array.filter(fits)
        for mark, instead in [(OTHER_MARK[decimal], ""), (" ", ""), ("'", ""), (",", ".")]:
            if self.having(mark).any():
                plain = pc.replace_substring(plain, mark, instead)
        numbers = np.full(len(fits), np.nan)
        numbers[fits] = as_numpy(plain.cast(pa.float64()))
        numbers[~self._wearing([each.sign > 0 for each in self.dresses])] *= -1
        return numbers


def _dress(opening: str, front: str, space: str, sign: str, closing: str, back: str, end: str) -> Dress:
    signs = re.sub(" ", "", f"{opening}{sign}#{closing}{end}")
    meaning = {"#": 1, "+#": 1, "-#": -1, "#-": -1, "(#)": -1}.get(signs, 0)
    return Dress(front, back, bool(space) or closing.endswith(" "), meaning)
