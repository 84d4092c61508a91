"""The threat of a request, and the rows that its attackers come from: anyone, given rows, a group, or a choice."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import Categories
from rfc.datasets.population import Population
from rfc.datasets.table import fold, listing
from rfc.spec.attack import DEFAULT_FRACTION, DEFAULT_THREAT, AttackSpec
from rfc.spec.names import SCORED, THREATS
from rfc.spec.values import listed, lookup
from rfc.threats.attackers import Attackers
from rfc.threats.base import Candidate, Threat


@dataclass(frozen=True, eq=False)
class Selection:
    threat: type[Threat]
    eligible: np.ndarray  # a mask over the rows of X
    fractions: list[float]
    pool: float | None
    everyone: bool  # is scored, the attackers too
    supplied: Candidate | None  # every row's entry, if the perturbation is given
    recorded: str | None  # JSON of what is not the default, with hashes in place of rows
    settings: Mapping[str, Any]  # the threat's own

    @classmethod
    def of(cls, spec: AttackSpec, data: Population, index: pd.Index | None = None) -> Self:
        """`index` is that of the rows, if the user gave any of the data in pandas."""
        threat, group, chosen, supplied = THREATS[spec.threat], spec.attacker_group, spec.choose_attackers, None
        eligible = None if spec.attackers is None else row_mask(spec.attackers, data.rows, "attackers", index)
        if spec.perturbation is not None:
            if group is not None or chosen:
                raise InputError("a supplied perturbation already says who lies, so attackers cannot be chosen for it")
            if any(each is not None for each in (spec.search, spec.fraction, spec.pool)):
                raise InputError("a supplied perturbation is scored as it is, so it takes no search, fraction or pool")
            lies = spec.perturbation
            lies = checks.in_order(lies, index, "perturbation") if isinstance(lies, pd.Series) else lies
            supplied, eligible = threat.supplied(lies, data, eligible)
        given, eligible = eligible is not None, np.ones(data.n_rows, bool) if eligible is None else eligible
        if group is not None:
            (code,) = group_codes([group], data.groups)
            group, eligible = data.groups.names.tolist()[code], eligible & (data.groups.codes == code)
        if not eligible.any():
            raise InputError("there is no attacker: no row was given, is in that group, or differs from its true group")
        share, pool = float(eligible.mean()), spec.pool
        everyone = spec.scored == "everyone" if spec.scored else chosen and pool is None and not given
        if given and eligible.all() and not everyone:
            raise InputError("every row is an attacker, so none is left to score; list only the rows that may lie")
        if chosen and pool is None and not everyone:  # or a search could lower a score just by unscoring rows
            pool = share if given else share / 2
        fractions = list(dict.fromkeys(spec.fraction or [share if given and not chosen else DEFAULT_FRACTION]))
        described = {
            "rows": _digest(eligible) if given else None,
            "group": group,
            "chosen": chosen or None,
            "perturbation": None if supplied is None else _digest(supplied),
            "scored": "everyone" if everyone else None,
            "threat": None if spec.threat == DEFAULT_THREAT else spec.threat,
        }
        settings = threat.settings(spec, data)
        kept = {name: value for name, value in (described | settings).items() if value is not None}
        recorded = json.dumps(kept, default=str) if kept else None
        return cls(threat, eligible, fractions, pool, everyone, supplied, recorded, settings)

    def draw(self, data: Population, fraction: float, seed: int, chosen: bool = False) -> Threat:
        drawn = Attackers.draw(self.eligible, fraction, self.pool, seed, chosen, self.everyone)
        return replace(self.threat.among(data, drawn), **self.settings)


def selections(trials: pd.DataFrame) -> pd.Series:
    """Each trial's `selection`, as JSON even where it is null."""
    return trials.get("selection", pd.Series(None, trials.index, object)).fillna("{}")


def stated(recorded: object) -> dict[str, Any]:
    """What a trial's `selection` says, which is nothing if it is null."""
    return json.loads(recorded) if isinstance(recorded, str) else {}


def threats_in(records: Iterable[object]) -> list[type[Threat]]:
    names = dict.fromkeys(stated(each).get("threat", DEFAULT_THREAT) for each in dict.fromkeys(records))
    return [lookup(name, THREATS, "threat") for name in names]


def scored_on(records: Iterable[object]) -> str:
    """In words."""
    words = (threats_in([each])[0].scored_on or SCORED[stated(each).get("scored", "others")] for each in set(records))
    return ", or ".join(sorted(set(words)))


def who_acts(recorded: object, shares: str) -> str:
    """In words, for the report."""
    selection = stated(recorded)
    if "perturbation" in selection:
        return f"The rows of a supplied perturbation ({shares} of all), whose lies are scored without a search."
    if threats_in([recorded])[0].adds_rows:
        return f"Fake rows, as many as {shares} of the real ones."
    among = ["the rows that were listed"] if "rows" in selection else []
    among += [f"the group {selection['group']}"] if "group" in selection else []
    how = "chosen by the searches that can choose" if "chosen" in selection else "drawn at random"
    return f"{shares} of all rows, {how}{' among ' + ' in '.join(among) if among else ''}."


def group_codes(values: ArrayLike, groups: Categories) -> np.ndarray:
    """Groups may be named by their text, as they are on a command line, and in any case or spacing."""
    wanted = pd.Index(np.asarray(values, object))
    codes = pd.Index(groups.names.astype(object)).get_indexer(wanted)
    codes = np.where(codes < 0, pd.Index(groups.names.astype(str)).get_indexer(wanted.astype(str)), codes)
    spellings = [_spelling(name) for name in groups.names.tolist()]
    for at in np.flatnonzero(codes < 0):
        text = _spelling(wanted[at])
        codes[at] = spellings.index(text) if spellings.count(text) == 1 else -1
    if (codes < 0).any():
        raise InputError(
            f"there is no group {wanted.tolist()[codes.argmin()]!r}; the groups are {listing(groups.names.tolist())}"
        )
    return codes


def _spelling(name: object) -> str:
    return fold(str(name)).removesuffix(".0")


def row_mask(rows: Any, positions: np.ndarray, what: str, index: pd.Index | None = None) -> np.ndarray:
    given, rows = rows, np.asarray(rows if hasattr(rows, "shape") else listed(rows))
    if rows.dtype == bool:
        return checks.column(checks.in_order(given, index, what), what, len(positions)).astype(bool)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise InputError(f"{what} must list row positions, as whole numbers from 0, or be a mask with a value per row")
    unknown = rows[~np.isin(rows, positions)]
    if unknown.size:
        raise InputError(f"row {unknown[0]} in {what} was dropped or is not among the rows 0 to {positions[-1]}")
    repeated = pd.Index(rows).duplicated()
    if repeated.any():
        raise InputError(f"row {rows[repeated.argmax()]} appears twice in {what}")
    return np.isin(positions, rows)


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.astype("<f8" if array.dtype.kind == "f" else "<i8").tobytes()).hexdigest()[:16]
