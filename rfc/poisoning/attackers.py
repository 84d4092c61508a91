"""Attackers that are not a random share of all rows: given rows, one group, a search's choice, or given lies."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc.checks import Categories
from rfc.datasets.table import listing
from rfc.errors import InputError

DEFAULT_FRACTION = 0.15


@dataclass(frozen=True, eq=False)
class Selection:
    """Who may lie. The default is anyone."""

    eligible: np.ndarray | None = None  # a mask over the rows of X
    given: bool = False  # the eligible rows were listed, so by default they all lie
    group: Any = None
    chosen: bool = False
    reports: np.ndarray | None = None  # every row's group code under a supplied perturbation

    def share(self) -> float:
        return 1.0 if self.eligible is None else float(self.eligible.mean())

    def default_fraction(self) -> float:
        return self.share() if self.given and not self.chosen else DEFAULT_FRACTION

    def default_pool(self) -> float | None:
        """A search that chose among all rows could lower a score just by taking rows out of the scoring.

        So it chooses within a pool, and the rows outside are scored whatever it does.
        """
        return None if not self.chosen else self.share() if self.given else self.share() / 2

    def describe(self) -> str | None:
        """JSON for the trial's specification, with hashes in place of rows."""
        described = {
            "rows": _digest(self.eligible) if self.given else None,
            "group": self.group,
            "chosen": self.chosen or None,
            "perturbation": None if self.reports is None else _digest(self.reports),
        }
        stated = {name: value for name, value in described.items() if value is not None}
        return json.dumps(stated, default=str) if stated else None


def select(
    groups: Categories, positions: np.ndarray, attackers: Any, group: Any, chosen: Any, perturbation: Any
) -> Selection:
    """`positions` holds each row's position in the input, which is how users name rows."""
    eligible = None if attackers is None else _mask(attackers, positions, "attackers")
    reports = None
    if perturbation is not None:
        if group is not None or chosen:
            raise InputError("a supplied perturbation already says who lies, so attackers cannot be chosen for it")
        reports, listed = _reports(perturbation, groups, positions)
        if eligible is not None and (stray := (reports != groups.codes) & ~eligible).any():
            raise InputError(f"the perturbation changes row {positions[stray.argmax()]}, which is not an attacker")
        eligible = listed if eligible is None else eligible
    given = eligible is not None
    if group is not None:
        (code,) = _codes([group], groups)
        group = groups.names.tolist()[code]
        eligible = (groups.codes == code) & (True if eligible is None else eligible)
    if eligible is not None and not eligible.any():
        raise InputError("there is no attacker: no row was given, is in that group, or differs from its true group")
    if eligible is not None and eligible.all():
        raise InputError("every row is an attacker, so none is left to score; list only the rows that may lie")
    return Selection(eligible, given, group, checks.flag(chosen, "choose_attackers"), reports)


def _reports(perturbation: Any, groups: Categories, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every row's reported code, and the mask of the rows that the perturbation controls."""
    if isinstance(perturbation, pd.DataFrame):
        if not {"row", "reported_group"} <= set(perturbation.columns):
            raise InputError(
                f"a perturbation needs the columns row and reported_group, not {listing(perturbation.columns)}"
            )
        rows, values = perturbation["row"].to_numpy(), perturbation["reported_group"]
    elif isinstance(perturbation, Mapping):
        rows, values = np.array(list(perturbation)), list(perturbation.values())
    else:
        reports = _codes(checks.column(perturbation, "perturbation", len(positions)), groups)
        return reports, reports != groups.codes
    listed, reports = _mask(rows, positions, "the perturbation"), groups.codes.copy()
    reports[np.searchsorted(positions, rows)] = _codes(values, groups)
    return reports, listed


def _codes(values: Any, groups: Categories) -> np.ndarray:
    """Groups may be named by their text, as they are on a command line."""
    wanted = pd.Index(np.asarray(values, object))
    codes = pd.Index(groups.names.astype(object)).get_indexer(wanted)
    codes = np.where(codes < 0, pd.Index(groups.names.astype(str)).get_indexer(wanted.astype(str)), codes)
    if (codes < 0).any():
        raise InputError(
            f"there is no group {wanted.tolist()[codes.argmin()]!r}; the groups are {listing(groups.names.tolist())}"
        )
    return codes


def _mask(rows: Any, positions: np.ndarray, what: str) -> np.ndarray:
    rows = np.asarray(rows if hasattr(rows, "shape") else checks.listed(rows))
    if rows.dtype == bool:
        return checks.column(rows, what, len(positions))
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise InputError(f"{what} must list row positions, as whole numbers from 0, or be a mask with a value per row")
    if (unknown := rows[~np.isin(rows, positions)]).size:
        raise InputError(f"row {unknown[0]} in {what} was dropped or is not among the rows 0 to {positions[-1]}")
    if (repeated := pd.Index(rows).duplicated()).any():
        raise InputError(f"row {rows[repeated.argmax()]} appears twice in {what}")
    return np.isin(positions, rows)


def _digest(array: Any) -> str:
    return hashlib.sha256(np.asarray(array, "<i8").tobytes()).hexdigest()[:16]
