"""The poisoning attack: some rows misreport their group, and fairness is scored with the true ones."""

from numpy.typing import ArrayLike

from rfc.checks import Groups, MatrixLike
from rfc.datasets import Dataset
from rfc.engine import Progress, run_all
from rfc.judging.runs import Run
from rfc.poisoning.coalition import Coalition, smallest_coalition
from rfc.poisoning.data import AttackData
from rfc.poisoning.plan import plan_attacks
from rfc.poisoning.pressing import Pressing, press
from rfc.spec import AttackSpec, RunSpec, with_keywords
from rfc.victims import as_victims

__all__ = ["Coalition", "Pressing", "attack", "press", "smallest_coalition"]


@with_keywords
def attack(
    model: object,
    X: MatrixLike,
    *,
    sensitive_features: Groups,
    y: ArrayLike | None = None,
    spec: AttackSpec,
    where: RunSpec,
    dataset: str | Dataset = "data",
    progress: Progress | None = None,
) -> Run:
    """Run one trial for every combination of model, search, objective, fraction and seed, each of which may be a list.

    Bad input raises `InputError` before any work. A trial that fails is marked in `Run.trials`.

    Parameters
    ----------
    model : clusterer, estimator, function or mapping
        The victim: one of rfc's clusterers, an estimator with `fit_predict(X, sensitive_features=...)`, or a
        function `(X, groups, seed) -> labels`. Its `random_state` is replaced by the trials' victim seeds.
        A mapping from names to several victims names them in the results.
    X : array-like of shape (n_rows, n_features)
        The features, or the graph for a precomputed FSC. Your own clusterer gets a copy of whatever this is.
    sensitive_features : array-like of shape (n_rows,)
        The true groups.
    y : array-like of shape (n_rows,), optional
        True classes, for `nmi`, `ari` and `acc`.
    dataset : str or Dataset, default="data"
        The data's name in the results, or the `Dataset` that X came from, whose notice, row positions and
        identifiers the results then keep.
    progress : callable, optional
        Called with the queries answered so far and their total.

    Returns
    -------
    Run

    Examples
    --------
    >>> run = attack(make("kfc", n_clusters=3), X, sensitive_features=g, fraction=[0.05, 0.1])  # doctest: +SKIP
    >>> run.verdicts  # doctest: +SKIP
    """
    victims = as_victims(model)
    work = plan_attacks(victims, AttackData.of(victims.values(), X, sensitive_features, y, dataset, spec), spec)
    return run_all([work], where, progress, margin=spec.margin).seen_as(Run)
