"""What a search minimises: a weighted sum of fairness metrics, each signed so that lower is less fair."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from rfc._util.errors import InputError
from rfc.metrics.scores import METRICS
from rfc.spec.values import one_of

_TERM = re.compile(r"\s*(?:(?P<weight>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*\*\s*)?(?P<name>[a-z]\w*)\s*")
_PLUS = re.compile(r"(?<![\d.]e)\+")  # but not the one in 1e+3
_FAIRNESS = {name: metric.fairness for name, metric in METRICS.items() if metric.fairness}


@dataclass(frozen=True)
class Objective:
    terms: tuple[tuple[float, str], ...]  # (weight, metric)

    @classmethod
    def parse(cls, text: str) -> Self:
        """A name with a colon is that of a user's function, whose score is higher when fairer."""
        if ":" in str(text):
            return cls(((1.0, text),))
        terms = []
        for part in _PLUS.split(str(text).lower()):
            match = _TERM.fullmatch(part)
            weight = float(match["weight"] or 1) if match else 0
            if not match or not 0 < weight < float("inf"):
                raise InputError(
                    f"cannot read the objective {text!r}: write a sum with positive weights, such as "
                    f"5*balance+entropy, of {', '.join(_FAIRNESS)}; each is pushed in its unfair direction"
                )
            terms.append((weight, one_of(match["name"], _FAIRNESS, "objective")))
        return cls(tuple(terms))

    def __str__(self) -> str:
        return "+".join(name if w == 1 else f"{repr(w).removesuffix('.0')}*{name}" for w, name in self.terms)

    @property
    def metrics(self) -> list[str]:
        return [name for _, name in self.terms]

    @property
    def worst(self) -> float:
        """The least value that there can be, if that is known."""
        return sum(weight * (METRICS[name].worst if name in METRICS else -math.inf) for weight, name in self.terms)

    def value(self, score: Callable[[str], Any]) -> float:
        """`score` gives a metric's value by name. The result is NaN if one of them is undefined."""
        return float(sum(weight * _FAIRNESS.get(name, float)(score(name)) for weight, name in self.terms))
