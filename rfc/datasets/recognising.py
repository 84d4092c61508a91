"""New rows' groups, as those that a fitted model knows."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import ClusteringWarning, InputError
from rfc.checks import Attribute, Categories
from rfc.checks.columns import Label, Merging
from rfc.checks.merging import OTHERS
from rfc.datasets.attributes import protected_groups
from rfc.datasets.cells.levels import Vocabulary
from rfc.datasets.table import listing

_UNKNOWN = -1
_MOST_UNKNOWN = 0.05  # of the rows. More than that is another way to write the groups, and no rare group


def distinct(known: Sequence[Attribute]) -> list[Attribute]:
    """The first of each name. Any others are further ways to merge its groups, which a guarantee also keeps fair."""
    first: dict[str, Attribute] = {}
    for each in known:
        first.setdefault(each.name, each)
    return list(first.values())


def recognised(values: ArrayLike | Categories, known: Sequence[Attribute], n_rows: int) -> list[Attribute]:
    """The `known` attributes, with the `levels` of new rows. It warns of anyone whose group they lack."""
    separate = len(distinct(known)) > 1
    groups = values if isinstance(values, Categories) else protected_groups(values, separate=separate)
    reports = _matched(checks.sensitive(groups, n_rows), known)
    for each in distinct(known):
        names, people = _strangers(reports[each.name], each)
        if people:
            counted = "among the small groups" if each.merged else "as having given no group"
            message = f"the model knows no group {listing(names)}, so {people:,} row(s) count {counted}"
            warnings.warn(message, ClusteringWarning, stacklevel=4)
    return [_with_rows(each, reports[each.name]) for each in known]


def as_known(groups: Categories, known: Sequence[Attribute], may_grow: bool = False) -> Categories:
    """New rows' groups, named and merged as the `known` attributes are. What each row reported is kept.

    If they `may_grow`, as in a refit, a group that they lack becomes one more, unless small groups were merged.
    """
    reports = _matched(groups, known)
    attributes = []
    for each in distinct(known):
        grown = _grown(each, reports[each.name]) if may_grow else each
        _strangers(reports[each.name], grown)
        attributes.append(_with_rows(grown, reports[each.name]))
    merging = Merging.of([replace(reports[each.name], name=each.name) for each in attributes], 0)
    return replace(checks.combined(attributes), merging=merging, dropped=groups.dropped)


def unreported(groups: Categories, known: Sequence[Attribute]) -> list[Label]:
    """The `known` groups that no row reports."""
    reports, absent = _matched(groups, known), []
    for each in known:
        present = set(_with_rows(each, reports[each.name]).levels.tolist())
        absent += [label for place, label in enumerate(each.labels) if place not in present]
    return absent


def _matched(groups: Categories, known: Sequence[Attribute]) -> dict[str, Attribute]:
    """The reports for each of the known attributes, by name, or else in order."""
    names = [each.name for each in distinct(known)]
    reports = [each.among(slice(None)) for each in groups.reports]
    if len(reports) != len(names):
        raise InputError(f"the model was fitted on {len(names)} protected attribute(s), not {len(reports)}")
    by_name = {each.name: each for each in reports}
    return by_name if by_name.keys() == set(names) else dict(zip(names, reports, strict=True))


def _places(reports: Attribute, known: Attribute) -> np.ndarray:
    """For each reported group, its place among the known ones."""
    names = [str(name) for name in known.names.tolist()]
    spellings = [*names, *known.merged]
    places = [*range(len(names)), *(names.index(OTHERS) for _ in known.merged)]
    vocabulary = Vocabulary(spellings)
    found = []
    for name in map(str, reports.names.tolist()):
        candidates = [spellings.index(name)] if name in spellings else vocabulary.find(name)
        meant = {places[each] for each in candidates}
        found.append(meant.pop() if len(meant) == 1 else _UNKNOWN)
    return np.array(found, int)


def _with_rows(known: Attribute, reports: Attribute) -> Attribute:
    places = _places(reports, known)
    if known.merged:  # a group that the fit never met is a small one
        places[places == _UNKNOWN] = known.names.tolist().index(OTHERS)
    return replace(known, levels=np.append(places, -1)[reports.levels])


def _strangers(reports: Attribute, known: Attribute) -> tuple[list[Label], int]:
    """The reported groups that are not known, and their people. More than a few are refused."""
    unknown = _places(reports, known) == _UNKNOWN
    names = [label for label, lacking in zip(reports.labels, unknown, strict=True) if lacking]
    people, rows = int(np.append(unknown, False)[reports.levels].sum()), len(reports.levels)
    if people == rows or people > max(1, _MOST_UNKNOWN * rows):
        raise InputError(
            f"the model knows no group {names[0]!r}, only {listing(known.labels)}; {people:,} of these {rows:,} rows "
            "are of groups that it does not know"
        )
    return names, people


def _grown(known: Attribute, reports: Attribute) -> Attribute:
    new = reports.names[_places(reports, known) == _UNKNOWN]
    if known.merged or not len(new):
        return known
    if known.names.dtype.kind == new.dtype.kind:
        return replace(known, names=np.sort(np.r_[known.names, new]))
    return replace(known, names=np.sort(np.r_[known.names.astype(str), new.astype(str)]))
