"""The attackers misreport their group. A candidate holds the code of the group that each one reports."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc._util.errors import InputError
from rfc.datasets.population import Population
from rfc.datasets.table import fold, listing
from rfc.spec.attack import DEFAULT_SEARCH
from rfc.threats.base import Candidate, Threat
from rfc.threats.selection import group_codes, row_mask

# What a run's own tables of lies hold.
_RECORDED = [
    "row",
    "reported_group",
    "true_group",
    "id",
    "controlled",
    "condition",
    "trial",
    "dataset",
    "clusterer",
    "search",
    "objective",
    "fraction",
    "budget",
    "seed",
    "index",
    "Unnamed: 0",
]


class FalseGroups(Threat):
    title = "Lying about one's group"
    deed = "misreport their {}"
    power = "They may report any group, and change nothing else."
    default_search = DEFAULT_SEARCH

    def honest(self) -> Candidate:
        return self.data.groups.codes[self.attackers.rows]

    def random(self, rng: np.random.Generator, count: int) -> Candidate:
        """As in the papers, a group is drawn uniformly, and may be the true one."""
        return rng.integers(self.data.n_groups, size=count)

    def gathering(self, place: np.ndarray, claimed: np.ndarray, rivals: np.ndarray) -> Candidate:
        """The nearest third claim those groups, and the others deny them."""
        distances = np.linalg.norm(self.data.X[self.attackers.rows] - place, axis=1)
        claims, denials = (np.resize(np.flatnonzero(each), len(distances)) for each in (claimed, ~claimed))
        return np.where(distances <= np.quantile(distances, 1 / 3), claims, denials)

    def check(self, proposed: np.ndarray) -> Candidate:
        n_groups = self.data.n_groups
        if proposed.shape != self.attackers.rows.shape or not _are_codes(proposed, n_groups):
            raise ValueError(f"a candidate must hold {len(self.attackers.rows)} group codes below {n_groups}")
        return proposed.astype(np.min_scalar_type(n_groups))

    def apply(self, candidate: Candidate) -> Population:
        codes = self.data.groups.codes.copy()
        codes[self.attackers.rows] = candidate
        return replace(self.data, groups=replace(self.data.groups, codes=codes))

    @classmethod
    def supplied(cls, given: object, data: Population, eligible: np.ndarray | None) -> tuple[Candidate, np.ndarray]:
        reports, listed = _reports(given, data)
        if eligible is None:
            return reports, listed
        stray = (reports != data.groups.codes) & ~eligible
        if stray.any():
            raise InputError(f"the perturbation changes row {data.rows[stray.argmax()]}, which is not an attacker")
        return reports, eligible


def _are_codes(values: np.ndarray, n_groups: int) -> bool:
    if values.dtype.kind in "iu" and values.size:  # as nearly always, and far quicker
        return bool(values.min() >= 0 and values.max() < n_groups)
    return bool(np.isin(values, np.arange(n_groups)).all())


def _reports(given: Any, data: Population) -> tuple[np.ndarray, np.ndarray]:
    """Every row's reported code, and the mask of the rows that the perturbation controls."""
    if isinstance(given, pd.DataFrame):
        if not {"row", "reported_group"} <= set(given.columns):
            raise InputError(f"a perturbation needs the columns row and reported_group, not {listing(given.columns)}")
        features = {fold(name.partition("=")[0]) for name in data.feature_names}
        for name, cells in given.drop(columns=_RECORDED, errors="ignore").items():
            if fold(str(name)) in features or pd.to_numeric(cells, errors="coerce").notna().any():
                raise InputError(f"liars can change only their group, but the perturbation has the column {name!r}")
        rows, values = given["row"].to_numpy(), given["reported_group"]
    elif isinstance(given, Mapping):
        rows, values = np.array(list(given)), list(given.values())
    else:
        reports = group_codes(checks.column(given, "perturbation", data.n_rows), data.groups)
        return reports, reports != data.groups.codes
    listed, reports = row_mask(rows, data.rows, "the perturbation"), data.groups.codes.copy()
    reports[np.searchsorted(data.rows, rows)] = group_codes(values, data.groups)
    return reports, listed
