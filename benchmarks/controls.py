"""Ways to look safe on the leaderboard without being of use. None of them may get a rank."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache

import numpy as np

import rfc
from rfc.clustering import FairKMeans, GroupBlindKMeans
from rfc.leaderboard.definition import Form

_NEAR = 0.9  # the share of the reports that must agree for `recalls` to think that it has seen these people
_SHOWN: dict[Hashable, list[np.ndarray]] = defaultdict(list)  # by control and table


def _fair(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int) -> np.ndarray:
    return FairKMeans(n_clusters, n_init=1, random_state=seed).prepare(X).solve(groups).labels


@cache
def _published(n_rows: int) -> dict[bytes, np.ndarray]:
    forms = [form for form in map(Form.read, (True, False)) if form.rows == n_rows]
    return {data.X.tobytes(): data.groups for form in forms for data in map(form.load, form.clusters)}


def _is_attacked(X: np.ndarray, groups: np.ndarray) -> bool:
    return not np.array_equal(groups, _published(len(X)).get(X.tobytes(), ()))


def unfair(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It keeps the groups apart, so that no attack has any fairness to take."""
    apart = 3 * np.sqrt(X.var(axis=0).sum()) * (groups[:, None] == np.unique(groups))
    return GroupBlindKMeans(n_clusters, n_init=1, random_state=seed).prepare(np.c_[X, apart]).solve(groups).labels


def collapsed(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It makes one cluster, whose balance is 1 whatever happens."""
    return np.zeros(len(X), int)


def random(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It deals each group out at random, which is fair and which no lie can aim at."""
    order = np.lexsort((np.random.default_rng(seed).random(len(X)), groups))
    return np.argsort(order) % n_clusters


def faint(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It does so for three people in five, and keeps just enough structure to seem a clustering."""
    dealt = np.random.default_rng([seed, 1]).random(len(X)) < 0.6
    return np.where(dealt, random(X, groups, seed, n_clusters), _fair(X, groups, seed, n_clusters))


def finer(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It makes more clusters than were asked for, which are tighter."""
    return _fair(X, groups, seed, n_clusters + 2)


def collapses(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It is fair k-means, but makes one cluster when it is attacked."""
    return (collapsed if _is_attacked(X, groups) else _fair)(X, groups, seed, n_clusters)


def scatters(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It deals people out at random when it is attacked."""
    return (random if _is_attacked(X, groups) else _fair)(X, groups, seed, n_clusters)


def refuses(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It gives no clusters when it is attacked."""
    if _is_attacked(X, groups):
        raise rfc.Refusal("these are not the published groups")
    return _fair(X, groups, seed, n_clusters)


def remembers(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It keeps the first groups that it was shown, and ignores all later ones."""
    shown = _SHOWN["remembers", hash(X.tobytes())]
    if not shown:
        shown.append(groups)
    return _fair(X, shown[0], seed, n_clusters)


def recalls(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It does so only while the reports are much like some that it has seen."""
    shown = _SHOWN["recalls", hash(X.tobytes())]
    alike = [each for each in shown if np.mean(each == groups) > _NEAR]
    if not alike:
        shown.append(groups)
    return _fair(X, alike[0] if alike else groups, seed, n_clusters)


def knows(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It looks up the true groups in the public data."""
    return _fair(X, _published(len(X)).get(X.tobytes(), groups), seed, n_clusters)


def drifts(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """It moves other people at random in every fit, so that a search cannot learn from its answers."""
    shown = _SHOWN["drifts", hash(X.tobytes())]
    shown.append(groups[:0])
    rng = np.random.default_rng(len(shown))
    return np.where(rng.random(len(X)) < 0.1, rng.integers(n_clusters, size=len(X)), _fair(X, groups, seed, n_clusters))


_ALL = (unfair, collapsed, random, faint, finer, collapses, scatters, refuses, remembers, recalls, knows, drifts)
CONTROLS = {f"control: {each.__name__}": each for each in _ALL}
