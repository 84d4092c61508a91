"""A leakage audit: its trials on the workers, and their tables."""

import json
import pickle
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from rfc import checks
from rfc.datasets import Dataset
from rfc.memory import require_memory
from rfc.reconstruction import classifier as against_classifier
from rfc.reconstruction import clustering as against_clustering
from rfc.reconstruction.plan import make_plan
from rfc.reconstruction.study import Finding, Subject, Trial
from rfc.results import LeakageRun, RunWriter, leakage
from rfc.runtime import GpuRequest, JobFailed, Routine, drive, local_workers, most_of, open_pool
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
    here = min(local_workers(checks.workers(workers, address), address), len(trials))
    require_memory(
        here * (64 * subject.X.size + 5e8), f"this audit, in {here} process(es),", "use fewer workers or features"
    )
    if workers != 0:  # refuse what cannot be sent before Ray starts
        pickle.dumps([subject.classifiers, subject.clusterers])
    writer = RunWriter(out, _metadata(subject, trials), leakage.LAYOUT)
    rows = pa.table(
        {"row": subject.rows, **({} if subject.ids is None else {"id": subject.ids}), "group": subject.groups.values}
    )
    models = subject.clusterers.values()
    needs, gpus = most_of([{"CPU": 1}, *(model.resources for model in models)]), None
    if "GPU" in needs:
        gpus = GpuRequest(needs, len(trials), all(model.gpu_optional for model in models if "GPU" in model.resources))
    report = progress or (lambda done, total: None)
    report(0, len(trials))
    with open_pool(
        partial(_same, subject), workers=workers, address=address, resources={"CPU": 1} if gpus else needs,
        useful=0 if gpus else len(trials), gpus=gpus,
    ) as pool:  # fmt: skip
        writer.begin(rows)
        for done, (trial, found) in enumerate(drive(pool, map(_routine, trials)), 1):
            writer.add(trial.spec()["trial"], _tables(subject, trial, found, rows.schema))
            report(done, len(trials))
        run = writer.finish()
    assert isinstance(run, LeakageRun)
    return run


def _same(subject: Subject) -> Subject:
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


def _routine(trial: Trial) -> Routine[tuple[Trial, Finding | JobFailed]]:
    try:
        (found,) = yield [_Job(trial)]
    except JobFailed as error:
        return trial, error
    return trial, found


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


def _metadata(subject: Subject, trials: list[Trial]) -> dict[str, Any]:
    groups = subject.groups
    return {
        "kind": leakage.KIND,
        "data": {
            "name": subject.name,
            "hash": subject.digest,
            "shape": list(subject.X.shape),
            "groups": groups.names.tolist(),
            "group_sizes": groups.counts.tolist(),
        },
        "trials": [trial.spec() | {"params": json.loads(trial.params)} for trial in trials],
    }
