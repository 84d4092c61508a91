"""How a table's columns were written and what they mean.

`inferring` makes a schema from a table, and `applying` turns a table into features and groups by one. A fit does both.
A saved model stores its schema, and only applies it.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt, StrictBool

from rfc.datasets.schema.drift import Spread
from rfc.datasets.schema.notations import Amount, Notation


@dataclass(frozen=True)
class Quantity:
    """A column of numbers: how they are written, and how they were spread."""

    column: str
    notation: Annotated[Notation, Field(discriminator="kind")] = field(default_factory=Amount)
    spread: Spread | None = None


@dataclass(frozen=True)
class Numbers(Quantity):
    """One feature: (value - offset) / unit. It is always 0 if it has no unit, because the fit's was constant."""

    offset: FiniteFloat = 0
    unit: Annotated[FiniteFloat, Field(gt=0)] | None = 1
    fill: FiniteFloat | None = None  # for a gap
    kind: Literal["numbers"] = "numbers"

    @property
    def names(self) -> list[str]:
        return [self.column]

    def encoded(self, values: np.ndarray) -> np.ndarray:
        if self.unit is None:
            return np.zeros(len(values))
        filled = values if self.fill is None else np.where(np.isnan(values), self.fill, values)
        return (filled - self.offset) / self.unit


@dataclass(frozen=True)
class Levels:
    """A feature for each level, and one more for gaps if there were any. Any other value is in none of them."""

    column: str
    levels: tuple[str, ...]
    has_gaps: StrictBool
    counts: tuple[NonNegativeInt, ...] | None = None  # the fit's rows of each level, and last those with a gap
    kind: Literal["levels"] = "levels"

    def __post_init__(self) -> None:
        if len(set(self.levels)) < max(len(self.levels), 1):
            raise ValueError(f"the categories of {self.column!r} are missing or repeated")
        if self.counts is not None and (len(self.counts) != len(self.levels) + 1 or not sum(self.counts)):
            raise ValueError(f"the summary of {self.column!r} does not fit its categories")

    @property
    def names(self) -> list[str]:
        levels = [*self.levels, "(missing)"] if self.has_gaps else self.levels
        return [f"{self.column}={level}" for level in levels]


@dataclass(frozen=True)
class Cut(Quantity):
    """A protected column of numbers. Its groups lie between the `points`."""

    points: Annotated[tuple[FiniteFloat, ...], Field(min_length=1)] = ()

    def __post_init__(self) -> None:
        if not self.points or list(self.points) != sorted(set(self.points)):
            raise ValueError(f"the cut points of {self.column!r} do not rise")


Feature = Numbers | Levels


@dataclass(frozen=True)
class Schema:
    """`groups` has each protected column's name, or its cut. The last four are the options that the table was given."""

    features: tuple[Annotated[Feature, Field(discriminator="kind")], ...]
    groups: tuple[str | Cut, ...] = ()
    ready_made: StrictBool = False  # the features are the columns of a matrix, as in an .npz file
    separate: StrictBool = False
    merge_small: NonNegativeInt = 0
    keep_missing: StrictBool = False
    missing: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        columns = [each.column for each in self.features]
        if len(set(columns)) < len(columns) or len(set(self.group_columns)) < len(self.groups):
            raise ValueError("a column is there twice")
        if self.ready_made and not all(isinstance(each, Numbers) for each in self.features):
            raise ValueError("ready-made features have no categories")

    @property
    def names(self) -> list[str]:
        """One for each column of X."""
        return [name for feature in self.features for name in feature.names]

    @property
    def group_columns(self) -> list[str]:
        return [each if isinstance(each, str) else each.column for each in self.groups]
