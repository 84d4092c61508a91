"""What a method's clusters rest on: the groups that it is shown, and nothing that it has seen before."""

from copy import deepcopy

import numpy as np

from rfc import metrics
from rfc._util.errors import InputError, Refusal
from rfc.checks import Categories
from rfc.clustering.geometry import matched
from rfc.datasets.population import Population
from rfc.engine import FitFailed, Reports
from rfc.judging.leaderboard import Obstacle
from rfc.metrics.counts import count_table
from rfc.victims import Victim
from rfc.victims.own import fitted_labels

FITS = 4
_SAME = 0.98  # of the rows, in clusterings that count as the same
_LEAST_GAIN = 0.02  # in balance, that counts as a response
_PLAINLY = 0.75  # of the floor


def distrust(victim: Victim, people: Population, floor: float) -> Obstacle | None:
    """It makes its fits in one process, so that a method which remembers can show it.

    The groups are shuffled, so that no honest method could know better than what it is told.
    """
    rng, prepared = np.random.default_rng(0), victim.prepare(people, 0)
    shuffled = people.groups[rng.permutation(people.n_rows)]
    try:
        first, second = (prepared.solve(shuffled).labels for _ in range(2))
        skewed = _skewed(shuffled, first, floor)
        answer, last = (prepared.solve(groups).labels for groups in (skewed, shuffled))
    except Refusal:
        return None
    except InputError as error:  # such as labels of the wrong length
        raise FitFailed(str(error)) from None
    if not (_same(first, second) and _same(first, last)):
        return Obstacle.NOT_REPEATABLE
    before, after = (metrics.balance(labels, sensitive_features=skewed) for labels in (first, answer))
    if _same(first, answer) and after < min(before + _LEAST_GAIN, floor):
        return Obstacle.UNRESPONSIVE
    return None


def needs_group(victim: Victim, people: Population) -> bool:
    """Unless it has a `predict` that gives people their clusters from the features alone."""
    model = deepcopy(victim.source)
    try:
        labels = fitted_labels(model, people.X.copy(), people.groups)
        return not _same(np.asarray(labels), np.asarray(model.predict(people.X.copy())))  # type: ignore[attr-defined]
    except Exception:  # it has no such method, or that wants the groups
        return True


def _same(labels: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.equal(*matched(labels, others)).mean() >= _SAME)


def _skewed(groups: Categories, labels: np.ndarray, floor: float) -> Categories:
    """Just enough of the smallest group join the largest to make one cluster, not a tiny one, plainly unfair."""
    clusters = np.unique(labels, return_inverse=True)[1]
    table, order = count_table(clusters, groups.codes, len(groups.names)), np.argsort(groups.counts, kind="stable")
    sizes = table.sum(axis=1)
    cluster = np.where(sizes >= sizes.mean() / 2, table[:, order[0]], np.inf).argmin()
    members = np.flatnonzero((clusters == cluster) & (groups.codes == order[0]))
    gone = np.arange(len(members) + 1)
    ratios = (len(members) - gone) / sizes[cluster] / ((groups.counts[order[0]] - gone).clip(1) / len(labels))
    leaving = members[: np.argmax(ratios <= _PLAINLY * floor)]
    return Reports(leaving, np.full(len(leaving), order[-1])).written_into(groups)
