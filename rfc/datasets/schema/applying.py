"""From a table and a schema to numbers. Nothing is guessed here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from rfc._util.errors import InputError
from rfc._util.memory import require_memory
from rfc.datasets.cells.amounts import WordsAmongNumbers, refusal
from rfc.datasets.cells.levels import GAP, NEW, places_among
from rfc.datasets.schema import Cut, Levels, Numbers, Quantity, Schema
from rfc.datasets.schema.drift import FALSE_ALARMS, Spread, change_of_shares
from rfc.datasets.schema.people import People
from rfc.datasets.table import listing

_BLOCK = 8192  # rows of the matrix, which stay in the processor's cache while their columns are written
Part = TypeVar("Part", bound=Quantity | Levels)


@dataclass(frozen=True, eq=False)
class Reading:
    """One column as its `part` of the schema reads it: numbers, or places among its levels."""

    name: str  # as this table spells it
    part: Quantity | Levels
    values: np.ndarray

    @cached_property
    def _counts(self) -> np.ndarray:
        """The rows of each level, then the gaps, then the new values."""
        assert isinstance(self.part, Levels)
        known = np.bincount(self.values[self.values >= 0], minlength=len(self.part.levels))
        return np.r_[known, np.sum(self.values == GAP), np.sum(self.values == NEW)]

    @property
    def gaps(self) -> int:
        return int(np.sum(self.values == GAP if isinstance(self.part, Levels) else np.isnan(self.values)))

    @property
    def new(self) -> int:
        return int(self._counts[-1]) if isinstance(self.part, Levels) else 0

    def change(self, chance: float) -> str | None:
        """How it is far from the schema's summary, if it is."""
        if isinstance(self.part, Numbers) and self.part.unit is None:  # it has no say in anybody's cluster
            return None
        if isinstance(self.part, Quantity):
            return self.part.spread.change(self.values, chance) if self.part.spread else None
        if self.part.counts is None:
            return None
        names = [*map(repr, self.part.levels), "empty"]
        return change_of_shares(names, self._counts, np.array(self.part.counts), chance)

    def summarised(self, part: Part) -> Part:
        """With a summary of these values."""
        if isinstance(part, Quantity):
            return replace(part, spread=Spread.of(self.values))
        counts = self._counts[:-1]
        return replace(part, counts=tuple(counts.tolist()) if counts.any() else None)


@dataclass(frozen=True, eq=False)
class Applied:
    """A table's `features` and `cuts`, read by a `schema`."""

    schema: Schema
    people: People
    features: list[Reading]
    cuts: list[Reading]

    def changes(self) -> list[str]:
        """A clause for each column that is far from its summary."""
        readings = [*self.features, *self.cuts]
        changes = {each.name: each.change(FALSE_ALARMS / len(readings)) for each in readings}
        return [f"in column {name!r}, {change}" for name, change in changes.items() if change]

    def surprises(self) -> list[str]:
        """Lines of the notice, about cells that a saved schema has no value for."""
        kinds = {
            "gaps, treated as in the fit": [(each.name, each.gaps) for each in self.features],
            "new categories, which count as none of the known ones": [(each.name, each.new) for each in self.features],
        }
        found = {what: [f"{name} ({count:,})" for name, count in counts if count] for what, counts in kinds.items()}
        return [f"{what}: {listing(columns, 30)}" for what, columns in found.items() if columns]

    def summarised(self) -> Schema:
        """The schema, with summaries of this table."""
        features = [each.summarised(part) for each, part in zip(self.features, self.schema.features, strict=True)]
        cuts = iter(self.cuts)
        groups = [each if isinstance(each, str) else next(cuts).summarised(each) for each in self.schema.groups]
        return replace(self.schema, features=tuple(features), groups=tuple(groups))

    def matrix(self) -> np.ndarray:
        """X, shape (n_rows, n_features)."""
        given, features = self.people.table.matrix, self.schema.features
        unscaled = all(isinstance(each, Numbers) and (each.offset, each.unit) == (0, 1) for each in features)
        if given is not None and unscaled:
            return given
        n_rows, starts = len(self.people.table.frame), np.cumsum([0, *(len(each.names) for each in features)])
        what = f"a matrix of {n_rows:,} rows and {starts[-1]:,} features"
        require_memory(16 * n_rows * int(starts[-1]), what, "leave out the columns with the most categories")
        X = np.zeros((n_rows, starts[-1]))
        for first in range(0, n_rows, _BLOCK):
            block = X[first : first + _BLOCK]
            for feature, at, reading in zip(features, starts[:-1], self.features, strict=True):
                values = reading.values[first : first + _BLOCK]
                if isinstance(feature, Numbers):
                    block[:, at] = feature.encoded(values)
                else:
                    places = np.where(values == GAP, len(feature.levels), values) if feature.has_gaps else values
                    rows = np.flatnonzero(places >= 0)
                    block[rows, at + places[rows]] = 1
        return X


def apply(schema: Schema, people: People) -> Applied:
    table = people.table
    cuts = [(name, part) for name, part in zip(people.groups, schema.groups, strict=True) if isinstance(part, Cut)]
    if table.matrix is None:
        readings = _read(people, [*((table.find(part.column), part) for part in schema.features), *cuts])
        return Applied(schema, people, readings[: len(schema.features)], readings[len(schema.features) :])
    if table.matrix.shape[1] != len(schema.features):
        raise InputError(f"X has {table.matrix.shape[1]:,} features, but the model has {len(schema.features):,}")
    features = [Reading(part.column, part, each) for part, each in zip(schema.features, table.matrix.T, strict=True)]
    return Applied(schema, people, features, _read(people, cuts))


def _read(people: People, parts: Sequence[tuple[str, Quantity | Levels]]) -> list[Reading]:
    readings, mixed = [], []
    for name, part in parts:
        column = people.columns[name]
        if isinstance(part, Levels):
            readings.append(Reading(name, part, places_among(part.levels, column)))
            continue
        try:
            numbers = part.notation.read(people.amounts[name], people.hints, part.spread)
        except WordsAmongNumbers as error:
            mixed.append(error)
            continue
        if isinstance(part, Numbers) and part.fill is None and np.isnan(numbers).any():
            raise InputError(f"column {name!r} has gaps, and this model was saved with no value to fill them")
        readings.append(Reading(name, part, column.finite(numbers)))
    if mixed:
        raise refusal(mixed, people.columns.values(), may_be_left=False)
    return readings
