"""Leakage: how much a fair model reveals about who is in which group."""

from numpy.typing import ArrayLike

from rfc.checks import Groups, MatrixLike
from rfc.datasets import Dataset
from rfc.engine import Progress, run_all
from rfc.judging.runs import LeakageRun
from rfc.reconstruction.correctors import Correction, correct
from rfc.reconstruction.correctors.program import correct_general
from rfc.reconstruction.plan import Audited, plan_leakage
from rfc.spec import LeakageSpec, RunSpec, with_keywords
from rfc.spec.names import CONSTRAINTS as METRICS
from rfc.spec.names import TARGETS

__all__ = ["METRICS", "TARGETS", "Correction", "correct", "correct_general", "reconstruct"]


@with_keywords
def reconstruct(
    target: object = None,
    X: MatrixLike = None,
    *,
    sensitive_features: Groups,
    y: ArrayLike | None = None,
    predictions: ArrayLike | None = None,
    train: ArrayLike | None = None,
    clusterer: object = None,
    clusters: ArrayLike | None = None,
    spec: LeakageSpec,
    where: RunSpec,
    dataset: str | Dataset = "data",
    progress: Progress | None = None,
) -> LeakageRun:
    """Audit how much a fair model reveals about who is in which group.

    Give one of `target`, `predictions`, `clusterer` and `clusters`. One trial runs for every combination of the
    targets, metrics, tolerances, adversaries and seeds, each of which may be a list.

    Parameters
    ----------
    target : str or fitted model, optional
        The name of a Fairlearn method to train, or your fitted model, which is only asked to predict X.
        An array here is taken for `predictions`, and a clusterer for `clusterer`.
    X : array-like of shape (n_rows, n_features)
        The features that an adversary would have.
    y : array-like of shape (n_rows,), optional
        The true labels, which are binary. Your own model's statistical parity can do without.
    predictions : array-like of shape (n_rows,), optional
        Your model's predictions, or its scores with `threshold`. Then the scores are tested, and so are the
        decisions alone.
    train : array-like of shape (n_rows,), optional
        Marks the rows that your model was trained on. They are then the ones that are attacked.
    clusterer, clusters : optional
        A clusterer to fit, as in `attack`, or the labels of an existing clustering.
    sensitive_features, dataset
        As in `attack`.
    progress : callable, optional
        Called with the trials that have ended and their total.

    Returns
    -------
    LeakageRun

    Examples
    --------
    >>> reconstruct(clusters=segments, X=X, sensitive_features=g).summary.verdict  # doctest: +SKIP
    """
    work = plan_leakage(
        Audited(target, predictions, train, clusterer, clusters), X, sensitive_features, y, dataset, spec
    )
    return run_all([work], where, progress).seen_as(LeakageRun)
