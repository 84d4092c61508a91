"""A data set's groups in the user's own words."""

import re
from dataclasses import dataclass
from typing import Self

import pandas as pd

from rfc.checks.intersections import NOT_GIVEN
from rfc.datasets.table import listing
from rfc.results.metadata import DataInfo


@dataclass(frozen=True)
class NamedAttribute:
    """Groups that are compared with each other. `column` is empty if the run does not know where they came from."""

    column: str
    groups: list[str]
    labels: list[str]  # as tables name them, which for one of several attributes is such as sex=F

    @property
    def noun(self) -> str:
        """What a person misreports, or an outsider guesses."""
        return self.column.replace(", ", " and ") if self._is_intersection else self.column or "group"

    @property
    def _is_intersection(self) -> bool:
        return ", " in self.column and all(" & " in group for group in self.groups)

    def people(self, label: str) -> str:
        """Such as "people whose sex is F"."""
        group = listing([dict(zip(self.labels, self.groups, strict=True)).get(label, label)])
        if not self.column:
            return f"people in group {group}"
        if re.fullmatch(rf"(\S+<=)?{re.escape(self.column)}(<|>=)\S+", group):  # a band of a column that was cut
            return f"people with {group}"
        return f"people whose {self.noun} {'are' if self._is_intersection else 'is'} {group}"


@dataclass(frozen=True)
class Naming:
    attributes: list[NamedAttribute]

    @classmethod
    def of(cls, data: DataInfo) -> Self:
        labelled = [[str(label) for label in each] for each in data.attributes or [data.groups]]
        if len(labelled) > 1:
            return cls([_one_of_several(labels) for labels in labelled])
        return cls([NamedAttribute(data.group_column or "", labelled[0], labelled[0])])

    @property
    def noun(self) -> str:
        return " or ".join(each.noun for each in self.attributes)

    def groups_of(self, kinds: pd.Series) -> list[pd.Series]:
        """From the rows' `group` in a run's tables to their label on each attribute, missing if they gave none."""
        pattern = " & ".join(f"({'|'.join(map(re.escape, [*each.groups, NOT_GIVEN]))})" for each in self.attributes)
        matches = {kind: re.fullmatch(pattern, kind) for kind in kinds.unique()}
        parts = {kind: match.groups() for kind, match in matches.items() if match}
        found = []
        for at, each in enumerate(self.attributes):
            labels = dict(zip(each.groups, each.labels, strict=True))
            found.append(kinds.map({kind: labels.get(groups[at]) for kind, groups in parts.items()}))
        return found


def _one_of_several(labels: list[str]) -> NamedAttribute:
    column = labels[0].partition("=")[0]
    groups = [label.removeprefix(f"{column}=") for label in labels]
    return NamedAttribute(column, groups, labels)
