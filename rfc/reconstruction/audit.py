"""A leakage audit: its trials on the workers, and their tables."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from rfc.clustering import Clusterer
from rfc.datasets import Dataset
from rfc.execution import Context, Ended, run_all
from rfc.reconstruction import classifier as against_classifier
from rfc.reconstruction import clustering as against_clustering
from rfc.reconstruction.plan import make_plan
from rfc.reconstruction.study import Finding, Subject, Trial
from rfc.results import LeakageRun, leakage
from rfc.runtime import Cache, JobFailed, Routine
from rfc.threads import limit_threads


def reconstruct(
    target: Any = None,
    X: Any = None,
    *,
    sensitive_features: Any,
    y: Any = None,
    predictions: Any = None,
    threshold: float | None = None,
    train: Any = None,
    positive: Any = None,
    clusterer: Any = None,
    clusters: Any = None,
    known: float = 0.15,
    metric: Any = "statistical-parity",
    tolerance: Any = 0,
    adversary: Any = "a-prime",
    classifier: Any = None,
    grid: Any = None,
    seeds: int | Iterable[int] = 5,
    workers: int | None = None,
    address: str | None = None,
    out: str | PathLike[str] | None = None,
    dataset: str | Dataset = "data",
    progress: Callable[[int, int], None] | None = None,
) -> LeakageRun:
    """Audit how much a fair model reveals about who is in which group. docs/leakage.md has the method.

    Give one of `target`, `predictions`, `clusterer` and `clusters`. One trial runs for every combination of the
    targets, metrics, tolerances, adversaries and seeds, each of which may be a list.

    Args:
        target: The name of a Fairlearn method to train, or your fitted model, which is only asked to predict X.
            An array here is taken for `predictions`, and a clusterer for `clusterer`.
        X: The features that an adversary would have.
        y: The true labels, which are binary. Your own model's statistical parity can do without.
        predictions: Your model's predictions, or its scores with `threshold`, from which on a score is positive.
        train: Marks the rows that your model was trained on. They are then the ones that are attacked.
        positive: The favourable label. By default 1, or the later of the two in sorted order.
        clusterer, clusters: A clusterer to fit, as in `attack`, or the labels of an existing clustering.
        known: The share of the groups that the adversary of a clustering knows.
        metric, tolerance: The constraint. The tolerance is raised until it covers the model's real unfairness.
        adversary: "a-prime", which sees the predictions, or "a", which does not.
        classifier, grid: The adversary's scikit-learn classifier, and its parameters to try on validation data.
        seeds, workers, address, out, dataset: As in `attack`.
        progress: Called with the trials that have ended and their total.
    """
    subject, trials = make_plan(
        target, X, groups=sensitive_features, y=y, predictions=predictions, threshold=threshold, train=train,
        positive=positive, clusterer=clusterer, clusters=clusters, known=known, metric=metric, tolerance=tolerance,
        adversary=adversary, classifier=classifier, grid=grid, seeds=seeds, dataset=dataset,
    )  # fmt: skip
    run = run_all([Audits(subject, trials)], {}, workers=workers, address=address, out=out, progress=progress)
    assert isinstance(run, LeakageRun)
    return run


class Audits:
    """See `rfc.execution.Work`."""

    kind = leakage.KIND

    def __init__(self, subject: Subject, trials: list[Trial]) -> None:
        self._subject = subject
        self.trials = trials

    @cached_property
    def rows(self) -> pa.Table:
        subject = self._subject
        ids = {} if subject.ids is None else {"id": subject.ids}
        return pa.table({"row": subject.rows, **ids, "group": subject.groups.values})

    def about(self) -> dict[str, Any]:
        subject = self._subject
        return {
            "name": subject.name,
            "hash": subject.digest,
            "shape": list(subject.X.shape),
            "groups": subject.groups.names.tolist(),
            "group_sizes": subject.groups.counts.tolist(),
            "notice": list(subject.notice),
        }

    def model(self, trial: Trial) -> Clusterer | None:
        return self._subject.clusterers.get(trial.target)

    def cost(self, trial: Trial) -> int:
        return 1

    def width(self, trial: Trial) -> int:
        return 1

    def memory(self, processes: int) -> float:
        return processes * (64 * self._subject.X.size + 5e8)

    def own_code(self) -> list[Any]:
        return [self._subject.classifiers, self._subject.clusterers]

    def host(self) -> Callable[[Cache], Subject]:
        return partial(_same, self._subject)

    def run(self, trial: Trial, context: Context) -> Routine[Ended]:
        try:
            (found,) = yield [_Job(trial)]
        except JobFailed as error:
            found = error
        context.spent(1)
        return Ended(found, _tables(self._subject, trial, found, self.rows.schema))


def _same(subject: Subject, cache: Cache) -> Subject:
    return subject


@dataclass(frozen=True)
class _Job:
    trial: Trial

    @property
    def affinity(self) -> Hashable:
        return self.trial  # nothing is kept between trials

    def run(self, host: Subject) -> Finding:
        with limit_threads():
            return (against_classifier if self.trial.metric else against_clustering).audit(host, self.trial)


def _tables(subject: Subject, trial: Trial, found: Finding | JobFailed, schema: pa.Schema) -> dict[str, pa.Table]:
    spec = trial.spec()
    record: dict[str, Any] = spec | {"warnings": list(subject.warnings)}
    if isinstance(found, JobFailed):
        record |= {"status": "failed", "error": str(found)}
        exposure = {}
    else:
        record |= found.scores | {"status": "done", "attacked_rows": len(found.rows)}
        for prefix, score in [
            (prefix, score) for prefix in ("", "moved_") for score in ("accuracy", "balanced_accuracy")
        ]:
            gain = record.get(f"{prefix}best_{score}", np.nan) - record.get(f"{prefix}no_model_{score}", np.nan)
            record[f"{prefix}{score.removesuffix('accuracy')}gain"] = gain
        names, truth = subject.groups.names, subject.groups.codes[found.rows]
        without, with_model = (each[np.arange(len(truth)), truth] for each in (found.no_model, found.with_model))
        exposure = {
            "row": subject.rows[found.rows],
            "id": None if subject.ids is None else subject.ids[found.rows],
            "true_group": names[truth],
            "no_model_guess": names[found.no_model.argmax(axis=1)],
            "best_guess": names[found.guess],
            "corrected_guess": [None] * len(truth) if found.corrected is None else names[found.corrected],
            "no_model_probability": without,
            "with_model_probability": with_model,
            "exposure": with_model - without,
            "revealed": (found.guess == truth) & (found.no_model.argmax(axis=1) != truth),
            "moved": [None] * len(truth) if found.moved is None else found.moved,
        }
    scores = {column: [record.get(column)] for column in leakage.LAYOUT.tables["reconstruction"]}
    return {
        name: leakage.LAYOUT.build(name, spec, columns, schema)
        for name, columns in [("reconstruction", scores), ("exposure", exposure)]
    }
