"""From labels and groups to the parts of a result."""

import math

import numpy as np

from rfc import checks, metrics
from rfc.checks import Categories
from rfc.clustering import BlindKMeans
from rfc.clustering.certified import Guaranteed, promise_of
from rfc.datasets import Dataset
from rfc.deploy.results import Certificate, ClusterSize, Future, Headcount, Promise, WorstCase
from rfc.metrics import cells
from rfc.metrics.certificate import least_balance, most_liars


def headcount(
    labels: np.ndarray,
    groups: Categories,
    everyone: tuple[np.ndarray, Categories] | None = None,
    weights: np.ndarray | None = None,
) -> Headcount:
    """`everyone` has the labels and groups with those of dropped rows, if these are in a cluster too."""
    clusters = checks.categories(labels, "labels")
    sizes = [ClusterSize(cluster=name, rows=rows) for name, rows in zip(clusters.names, clusters.counts, strict=True)]
    all_labels, all_groups = (labels, groups) if everyone is None else everyone
    if max(len(each.names) for each in groups.each) < 2:
        return Headcount(rows=len(labels), sizes=sizes, no_group=all_groups.ungrouped, cells=[])
    described = cells.describe(clusters, groups, weights)
    return Headcount(
        rows=len(labels),
        sizes=sizes,
        balance=described["balance"],
        bounds=metrics.balance_bounds(all_labels, sensitive_features=all_groups, sample_weight=weights),
        no_group=all_groups.ungrouped,
        worst=described["worst"],
        cells=described["cells"],
    )


def all_scores(
    data: Dataset, labels: np.ndarray, with_features: bool, weights: np.ndarray | None = None
) -> dict[str, float | list[float]]:
    X = data.X if with_features else None
    scores = metrics.score(
        labels, sensitive_features=data.sensitive_features, X=X, y=data.labels, sample_weight=weights
    )
    return {name: np.asarray(value).tolist() for name, value in scores.items()}


def promise(model: object, labels: np.ndarray, groups: Categories) -> Promise | None:
    """Only if the model has a proof, and these labels pass its check."""
    kept = promise_of(model, groups)
    if kept is None or not kept.kept_by(labels):
        return None
    names = [label for each in groups.each for label in each.labels]
    if isinstance(model, Guaranteed) and hasattr(model, "moved_"):
        return Promise(
            liars=kept.liars, floor=kept.floor, groups=names, extra_cost=model.extra_cost_, moved=model.moved_
        )
    return Promise(liars=kept.liars, floor=kept.floor, groups=names)


def future(model: object) -> Future | None:
    if not isinstance(model, BlindKMeans):
        return None
    return Future(balance=model.future_balance_, floor=model.floor, rows_needed=model.rows_needed_)


def certificate(
    data: Dataset, labels: np.ndarray, liars: int | None, floor: float, weights: np.ndarray | None = None
) -> Certificate:
    """By default for 1% of the rows."""
    count = math.ceil(len(labels) / 100) if liars is None else liars
    codes, groups = data.with_dropped(labels)

    def among(scored: str) -> WorstCase:
        least = least_balance(codes, groups, count, scored, weights)
        most = most_liars(codes, groups, floor, scored, weights)
        return WorstCase(least_balance=least, most_liars=most)

    return Certificate(liars=count, floor=floor, everyone=among("everyone"), others=among("others"))
