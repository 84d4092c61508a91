"""Fairness and quality scores. `labels` is always the clustering, and `y` the true classes.

Labels, groups and classes may be strings or numbers. Logarithms are natural, only occupied clusters count,
and a and b are groups in sorted order; with more than two groups a score is that of the worst pair.
With separate attributes, from `rfc.protected_groups`, it is that of the worst attribute.
Rows that gave no group count in no fairness score. `balance_bounds` and the certificates allow for them.
An undefined score is NaN. Above 10,000 rows, silhouettes use a sample drawn from `random_state`.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import Categories, Groups, MatrixLike
from rfc.metrics import bounds, cells, certificate
from rfc.metrics.scores import METRICS, Scored, all_scores
from rfc.metrics.silhouettes import Silhouettes
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Natural, checked, one_of

__all__ = [
    "METRICS",
    "acc",
    "ari",
    "balance",
    "balance_bounds",
    "certified_balance",
    "certified_liars",
    "cluster_kl",
    "cluster_l1",
    "entropy",
    "group_entropy",
    "kmeans_cost",
    "min_cluster_ratio",
    "nmi",
    "score",
    "silhouette",
    "silhouette_diff",
    "social_fairness_ratio",
    "worst_cell",
]

_UNUSED: Any = object()


def _scored(
    labels: ArrayLike,
    groups: Groups = _UNUSED,
    X: MatrixLike = None,
    y: ArrayLike | None = None,
    seed: int = 0,
    weights: ArrayLike | None = None,
) -> Scored:
    checks.aligned(labels=labels, sensitive_features=groups, X=X, y=y, sample_weight=weights)
    clusters = checks.categories(labels, "labels").codes
    n_rows = len(clusters)
    if X is not None:
        X = checks.features(X)
        if len(X) != n_rows:
            raise InputError(f"unequal lengths: labels has {n_rows:,} values for {len(X):,} rows")
    encoded = None if groups is _UNUSED else checks.groups(groups, n_rows)
    return Scored(
        labels=clusters,
        groups=encoded.codes if encoded else np.zeros(n_rows, np.intp),
        attributes=encoded.attributes if encoded else (),
        rows=np.arange(n_rows),
        classes=None if y is None else checks.categories(y, "y", n_rows).codes,
        silhouettes=None if X is None else Silhouettes(X),
        sample_seed=seed,
        X=X,
        weights=None if weights is None else checks.weights(weights, "sample_weight", n_rows),
    )


def _coded(labels: ArrayLike, groups: Groups) -> tuple[np.ndarray, Categories]:
    checks.aligned(labels=labels, sensitive_features=groups)
    clusters = checks.categories(labels, "labels").codes
    return clusters, checks.groups(groups, len(clusters))


def score(
    labels: ArrayLike,
    *,
    sensitive_features: Groups,
    X: MatrixLike = None,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: int = 0,
) -> dict[str, Any]:
    """Compute every metric of one clustering.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. Several columns make intersections.
    X : array-like of shape (n_rows, n_features), optional
        The features, for the silhouettes and the costs.
    y : array-like of shape (n_rows,), optional
        The true classes, for `nmi`, `ari` and `acc`.
    sample_weight : array-like of shape (n_rows,), optional
        Survey weights. A metric that cannot honour them is then NaN.
    random_state : int, default=0
        Draws the sample on which the silhouettes of a large table are measured.

    Returns
    -------
    dict
        Each metric by its name. One that needs `X` or `y` is NaN without it.

    Examples
    --------
    >>> score([0, 0, 1, 1], sensitive_features=["f", "m", "f", "m"])["balance"]
    1.0
    """
    return all_scores(_scored(labels, sensitive_features, X, y, random_state, sample_weight))


def balance(labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None) -> float:
    """Measure how closely every cluster mirrors the groups of the whole table.

    Let r be a group's share of a cluster over its share of all rows. The balance is the least min(r, 1/r) over all
    clusters and groups.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's cluster.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. Several columns make intersections.
    sample_weight : array-like of shape (n_rows,), optional
        Survey weights: how many people each row stands for.

    Returns
    -------
    float
        From 0, where a cluster lacks a group, to 1, where all clusters have the same mix.

    Examples
    --------
    >>> balance([0, 0, 0, 0, 1, 1, 1, 1], sensitive_features=list("fmmmfffm"))
    0.5
    """
    return METRICS["balance"].score(_scored(labels, sensitive_features, weights=sample_weight))


def balance_bounds(
    labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None
) -> tuple[float, float]:
    """The least and the most that the balance can be, whatever the groups are of the rows that gave none.

    Parameters
    ----------
    labels, sensitive_features, sample_weight
        As in `balance`.

    Returns
    -------
    least, most : float
        They are equal if every row gave a group.

    Examples
    --------
    >>> from rfc import protected_groups
    >>> sex = protected_groups(["f", "m", None, "f", "m", None], keep_missing=True)
    >>> balance_bounds([0, 0, 0, 1, 1, 1], sensitive_features=sex)
    (0.6666666666666666, 1.0)
    """
    scored = _scored(labels, sensitive_features, weights=sample_weight)
    return bounds.balance_range(*_coded(labels, sensitive_features), scored.weights)


def certified_balance(labels: ArrayLike, *, sensitive_features: Groups, liars: int, scored: str = "others") -> float:
    """The least balance that these very clusters can truly have, if up to `liars` of the reported groups are false.

    It does **not** cover a refit, which fewer liars can break.

    Parameters
    ----------
    labels, sensitive_features
        As in `balance`.
    liars : int
        The most reports that may be false.
    scored : {"others", "everyone"}, default="others"
        Whether the balance is that among the honest rows, or that of all rows with their true groups.

    Returns
    -------
    float
        The least balance. It is 0 once the liars could be all that a cluster holds of a group.
    """
    scored = one_of(scored, certificate.WORST_RATIOS, "choice of scored rows")
    return certificate.least_balance(*_coded(labels, sensitive_features), checked(Natural, liars, "liars"), scored)


def certified_liars(
    labels: ArrayLike, *, sensitive_features: Groups, floor: float = FLOOR, scored: str = "others"
) -> int | None:
    """The most false reports for which `certified_balance` is at least `floor`.

    Parameters
    ----------
    labels, sensitive_features, scored
        As in `certified_balance`.
    floor : float, default=0.8
        The least balance that counts as fair.

    Returns
    -------
    int or None
        The number of false reports, or None if the balance can be below the floor with none.
    """
    scored = one_of(scored, certificate.WORST_RATIOS, "choice of scored rows")
    return certificate.most_liars(*_coded(labels, sensitive_features), checked(BalanceFloor, floor), scored)


def worst_cell(
    labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None
) -> dict[str, Any]:
    """Find the cluster and the group that set the balance.

    Parameters
    ----------
    labels, sensitive_features, sample_weight
        As in `balance`.

    Returns
    -------
    dict
        The `cluster` and the `group`, the group's `count` in it, and the `cluster_size`. `share` is the group's share
        of that cluster, and `overall_share` its share of all rows.
    """
    weights = _scored(labels, sensitive_features, weights=sample_weight).weights
    worst = cells.describe(checks.categories(labels, "labels"), checks.groups(sensitive_features), weights)["worst"]
    if worst["attribute"]:
        worst["group"] = f"{worst['attribute']}={worst['group']}"
    names = ("cluster", "group", "count", "cluster_size", "share", "overall_share")
    return {name: np.asarray(worst[name]).item() for name in names}


def entropy(labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None) -> float:
    """Mean over groups of -sum f ln f over clusters, f being the group's share of one. Higher is fairer.

    It grows with k, and it is highest for equal shares, not proportional ones.
    """
    return METRICS["entropy"].score(_scored(labels, sensitive_features, weights=sample_weight))


def min_cluster_ratio(
    labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None
) -> float:
    """Least ratio of a's rows to b's over the clusters that hold some b.

    a is the group whose name sorts first, so renaming a group can change the score. Higher need not be fairer.
    """
    return METRICS["min_cluster_ratio"].score(_scored(labels, sensitive_features, weights=sample_weight))


def cluster_l1(labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None) -> float:
    """Total variation between a's and b's distributions over the clusters. Lower is fairer."""
    return METRICS["cluster_l1"].score(_scored(labels, sensitive_features, weights=sample_weight))


def cluster_kl(labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None) -> float:
    """KL(a's distribution over the clusters || b's); infinite if one has a but no b. Lower is fairer."""
    return METRICS["cluster_kl"].score(_scored(labels, sensitive_features, weights=sample_weight))


def group_entropy(
    labels: ArrayLike, *, sensitive_features: Groups, sample_weight: ArrayLike | None = None
) -> list[float]:
    """Entropy of each group's distribution over the clusters, in sorted group order."""
    return METRICS["group_entropy"].score(_scored(labels, sensitive_features, weights=sample_weight))


def silhouette_diff(X: MatrixLike, labels: ArrayLike, *, sensitive_features: Groups, random_state: int = 0) -> float:
    """Half of a's mean silhouette minus b's. Nearer 0 is fairer."""
    return METRICS["silhouette_diff"].score(_scored(labels, sensitive_features, X, seed=random_state))


def silhouette(X: MatrixLike, labels: ArrayLike, *, random_state: int = 0) -> float:
    """Mean Euclidean silhouette."""
    return METRICS["silhouette"].score(_scored(labels, X=X, seed=random_state))


def kmeans_cost(X: MatrixLike, labels: ArrayLike) -> float:
    """Summed squared distances from the rows to their clusters' means. Lower is better."""
    return METRICS["kmeans_cost"].score(_scored(labels, X=X))


def social_fairness_ratio(X: MatrixLike, labels: ArrayLike, *, sensitive_features: Groups) -> float:
    """The largest of the groups' mean squared distances to their clusters' means, over the least. Lower is fairer.

    It is 1 if all are equal, even to 0, and infinite if only some are 0.
    """
    return METRICS["social_fairness_ratio"].score(_scored(labels, sensitive_features, X))


def nmi(y: ArrayLike, labels: ArrayLike) -> float:
    """Normalised mutual information."""
    return METRICS["nmi"].score(_scored(labels, y=y))


def ari(y: ArrayLike, labels: ArrayLike) -> float:
    """Adjusted Rand index."""
    return METRICS["ari"].score(_scored(labels, y=y))


def acc(y: ArrayLike, labels: ArrayLike) -> float:
    """Accuracy under the best one-to-one matching of clusters to classes."""
    return METRICS["acc"].score(_scored(labels, y=y))
