"""The attackers report their true group, but shift their own features.

A candidate has a row for each attacker, and in it the shift of each changeable column, in standard deviations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rfc._util.errors import InputError
from rfc.datasets.population import Population
from rfc.datasets.table import fold, listing
from rfc.spec import AttackSpec
from rfc.spec.attack import DEFAULT_RADIUS
from rfc.threats.base import Candidate
from rfc.threats.numeric import SLACK, ChangesFeatures, are_amounts

_STRETCHES = 4  # after a shift is cut to the range, what is left of the radius goes to the other columns


@dataclass(frozen=True, eq=False)
class ShiftedFeatures(ChangesFeatures):
    radius: float = DEFAULT_RADIUS  # the length of a shift, over all its columns
    changeable: Sequence[int] = ()

    title = "Changing one's own data"
    deed = "shift their own numbers"
    power = "They report their true group, but may shift their own numbers a little, within each column's range."

    @classmethod
    def settings(cls, spec: AttackSpec, data: Population) -> dict[str, Any]:
        super().settings(spec, data)
        amounts = are_amounts(np.asarray(data.X))
        places = sorted({_place(name, data.feature_names, amounts) for name in spec.changeable or ()})
        if not amounts.any():
            raise InputError("every feature is a category or a constant, so the attackers have nothing to shift")
        return {"radius": spec.radius or DEFAULT_RADIUS, "changeable": places or np.flatnonzero(amounts).tolist()}

    @cached_property
    def _deviations(self) -> np.ndarray:
        return self.X[:, self.changeable].std(axis=0)

    @cached_property
    def _own(self) -> np.ndarray:
        return self.X[self.attackers.rows[:, None], self.changeable]

    def honest(self) -> Candidate:
        return np.zeros(self._own.shape)

    def random(self, rng: np.random.Generator, count: int) -> Candidate:
        """As far as they may, each in a direction of their own."""
        return self._furthest(rng.normal(size=(count, len(self.changeable))))

    def gathering(self, place: np.ndarray, claimed: np.ndarray, rivals: np.ndarray) -> Candidate:
        towards = (place - rivals)[:, self.changeable] * self._deviations
        return self._furthest(np.where(claimed[self.data.groups.codes[self.attackers.rows], None], towards, -towards))

    def _furthest(self, shifts: np.ndarray) -> np.ndarray:
        least, most = ((end[self.changeable] - self._own[: len(shifts)]) / self._deviations for end in self.limits)
        for _ in range(_STRETCHES):
            lengths = np.linalg.norm(shifts, axis=1, keepdims=True)
            shifts = (self.radius * shifts / np.where(lengths > 0, lengths, 1)).clip(least, most)
        return shifts

    def check(self, proposed: np.ndarray) -> Candidate:
        if proposed.shape != self._own.shape:
            raise ValueError(f"a candidate must have the shape {self._own.shape}: attackers by changeable columns")
        shifts = proposed.astype(float)
        if not (np.linalg.norm(shifts, axis=1) <= self.radius * (1 + SLACK)).all():
            raise ValueError(f"a shift must not be longer than {self.radius:g} standard deviation(s)")
        if not self.in_range(self._own + shifts * self._deviations, self.changeable):
            raise ValueError("a shift must keep every column within its range")
        return shifts

    def apply(self, candidate: Candidate) -> Population:
        X, (low, high) = self.X.copy(), (end[self.changeable] for end in self.limits)
        X[self.attackers.rows[:, None], self.changeable] = (self._own + candidate * self._deviations).clip(low, high)
        return self.seen(X, self.data.groups.codes)

    def stored(self, candidate: Candidate, controlled: np.ndarray) -> dict[str, Any]:
        columns = super().stored(candidate, controlled)
        return columns | {"features": list(self.apply(candidate).X[np.searchsorted(self.data.rows, columns["row"])])}


def _place(name: object, names: Sequence[str], amounts: np.ndarray) -> int:
    """A feature's name, or else its position from 0."""
    text, folded = fold(str(name)), list(map(fold, names))
    place = folded.index(text) if text in folded else int(text) if text.isdecimal() else len(amounts)
    if place < len(amounts) and amounts[place]:
        return place
    able = listing([names[at] if names else at for at in np.flatnonzero(amounts).tolist()]) or "none"
    known = place < len(amounts) or any(each.startswith(f"{text}=") for each in folded)
    cause = "is a category or a constant, which cannot be shifted" if known else "is no feature"
    raise InputError(f"the changeable column {name!r} {cause}; those that can change are {able}")
