"""From a request to the subject and the trials of a leakage audit. Bad input is found here, before any work."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from rfc import checks, plugins
from rfc.clustering.own import OwnClusterer, adopt, configure, source_of
from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.fingerprint import fingerprint
from rfc.plugins import Parcel
from rfc.reconstruction import adversaries, constraints
from rfc.reconstruction import subject as inputs
from rfc.reconstruction.study import Subject, Trial
from rfc.reconstruction.targets import TARGETS

PREDICTIONS, CLUSTERS = "predictions", "clusters"  # the targets' names where their output is given
_LEAST_ROWS = 12  # of a group, among the rows that are split


def make_plan(
    target: Any, X: Any, *, groups: Any, y: Any, predictions: Any, threshold: float | None, train: Any, positive: Any,
    clusterer: Any, clusters: Any, known: float, metric: Any, tolerance: Any, adversary: Any, classifier: Any,
    grid: Any, seeds: Any, dataset: str | Dataset, labels: Sequence[str] | None = None,
) -> tuple[Subject, list[Trial]]:  # fmt: skip
    """`labels` are the clusterers' names in the results."""
    kinds = {"a target": target, "predictions": predictions, "a clusterer": clusterer, "clusters": clusters}
    if len(stated := [name for name, value in kinds.items() if value is not None]) != 1:
        raise InputError(f"audit one of {', '.join(kinds)}{', not ' + ' and '.join(stated) if stated else ''}")
    if hasattr(target, "fit_predict") and not hasattr(target, "classes_"):
        target, clusterer = None, target
    elif hasattr(target, "shape"):
        target, predictions = None, target
    fitted = hasattr(target, "predict")
    if (threshold is not None or train is not None) and not (fitted or predictions is not None):
        raise InputError("threshold and train describe your own model, so they need it or its predictions")
    if X is None:
        raise InputError("the adversaries need the features X")
    checks.aligned(X=X, sensitive_features=groups, y=y, predictions=predictions, train=train, clusters=clusters)
    features, names = inputs.features_without(X, groups, y, predictions, train, clusters)
    n_rows, seeds = len(features), checks.seeds(seeds)
    subject = Subject(str(dataset), features, checks.groups(groups, n_rows), np.arange(n_rows))
    if isinstance(dataset, Dataset):
        rows = checks.column(dataset.rows, "dataset", n_rows)
        subject = replace(subject, name=dataset.name, rows=rows, ids=dataset.ids, notice=dataset.notice)
        names = dataset.feature_names
    own = _classifiers(classifier, grid)
    adversary_code = own[:1] if classifier is not None else []

    if clusterer is not None or clusters is not None:
        subject = replace(subject, classifiers=Parcel(own))
        subject, params = _with_clustering(subject, X, clusterer, clusters, names, labels)
        known = checks.share(checks.positive(known, "known"), "known")
        _check_sizes(subject, np.ones(n_rows, bool), max(_LEAST_ROWS, 5 / min(known, 1 - known)))
        trials = []
        for name, each in params.items():
            code = fingerprint(source_of(subject.clusterers.get(name)), adversary_code)
            described = plugins.as_json(each | _described(own))
            trials += [
                Trial(subject.name, name, None, None, None, seed, known, described, subject.digest, code)
                for seed in seeds
            ]
        return subject, trials

    own = own or adversaries.variants(adversaries.forest(), grid or adversaries.FOREST_GRID)
    subject = replace(
        subject, labels=None if y is None else inputs.outcomes(y, "y", n_rows, positive), classifiers=Parcel(own)
    )
    if fitted or predictions is not None:
        targets = [plugins.name_of(target) if fitted else PREDICTIONS]
        output = inputs.predict(target, X, groups, threshold) if fitted else predictions
        subject = _with_predictions(subject, output, threshold, positive, train, names)
    else:
        targets = [checks.one_of(name, TARGETS, "target") for name in checks.some(target, "target")]
        if subject.labels is None or subject.labels.min() == subject.labels.max():
            raise InputError("training a target needs true labels of both kinds: y, or --label COL")
    metrics = [checks.one_of(name, constraints.METRICS, "metric") for name in checks.some(metric, "metric")]
    for name, part in product(
        metrics, [np.ones(n_rows, bool)] if subject.train is None else [subject.train, ~subject.train]
    ):
        for stratum in constraints.strata(name, None if subject.labels is None else subject.labels[part]):
            if (size := len(subject.groups.codes[part][stratum])) < _LEAST_ROWS:
                raise InputError(f"{name} has a stratum of only {size} row(s), too few to split for an audit")
    _check_sizes(subject, np.ones(n_rows, bool) if subject.train is None else ~subject.train, _LEAST_ROWS)
    tolerances = [float(constraints.exact(each)) for each in checks.some(tolerance, "tolerance")]
    sights = [checks.one_of(name, adversaries.ADVERSARIES, "adversary") for name in checks.some(adversary, "adversary")]
    described, code = plugins.as_json(_described(own)), fingerprint(adversary_code)
    settings = dict.fromkeys(product(targets, metrics, tolerances, sights, seeds))
    return subject, [
        Trial(subject.name, name, rule, eps, sight, seed, None, described, subject.digest, code)
        for name, rule, eps, sight, seed in settings
    ]


def _described(classifiers: list[Any]) -> dict[str, Any]:
    return {"classifiers": classifiers} if classifiers else {}


def _classifiers(classifier: Any, grid: Any) -> list[Any]:
    if classifier is None and grid is None:
        return []
    classifier = plugins.resolve(classifier) if plugins.is_reference(classifier) else classifier
    classifier = adversaries.forest() if classifier is None else configure(classifier, {})
    if not (hasattr(classifier, "get_params") and is_classifier(classifier)):
        raise InputError(f"the adversary's classifier must be a scikit-learn classifier, not {classifier!r}")
    try:
        return adversaries.variants(classifier, grid)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot use the grid: {error}") from None


def _with_predictions(
    subject: Subject, output: Any, threshold: Any, positive: Any, train: Any, names: tuple[str, ...]
) -> Subject:
    n_rows = len(subject.X)
    if threshold is None:
        predictions = inputs.outcomes(output, "predictions", n_rows, positive)
    else:
        predictions = inputs.thresholded(output, threshold, n_rows)
    warnings = inputs.stand_ins(subject.X, names, predictions, "predictions")
    if predictions.min() == predictions.max():
        warnings.append("every prediction is the same, so the model is fair and can reveal nothing")
    trained = None if train is None else inputs.training_rows(train, n_rows)
    if trained is not None and (trained.all() or not trained.any()):
        raise InputError("train must mark some rows and not all: the adversary learns from the others")
    return replace(subject, predictions=predictions, train=trained, warnings=tuple(warnings))


def _with_clustering(
    subject: Subject, X: Any, clusterer: Any, clusters: Any, names: tuple[str, ...], labels: Sequence[str] | None
) -> tuple[Subject, dict[str, dict[str, Any]]]:
    """The subject, and each target's parameters by its name."""
    if clusters is not None:
        found = checks.categories(clusters, "clusters", len(subject.X))
        if not 1 < len(found.names) <= len(subject.X) // 2:
            raise InputError(
                f"clusters has {len(found.names):,} different value(s), so it is no clustering of these rows"
            )
        warnings = inputs.stand_ins(subject.X, names, found.codes, "clusters")
        return replace(subject, clusters=found.codes, warnings=tuple(warnings)), {CLUSTERS: {}}
    models = [
        adopt(each)
        for each in ([clusterer] if isinstance(clusterer, Pipeline) else checks.some(clusterer, "clusterer"))
    ]
    given = None
    for model in models:
        if isinstance(model, OwnClusterer):
            given = model.check(X)
        else:
            model.check(subject.X)
            checks.integer(model.n_clusters, "n_clusters", 2)
        model.check_groups(subject.groups)
    named = dict(zip(labels or plugins.numbered(model.name for model in models), models, strict=True))
    return replace(subject, clusterers=named, given=given), {
        name: model.recorded_params() for name, model in named.items()
    }


def _check_sizes(subject: Subject, rows: np.ndarray, least: float) -> None:
    sizes = np.bincount(subject.groups.codes[rows], minlength=len(subject.groups.names))
    if sizes.min() < least:
        raise InputError(
            f"the group {subject.groups.names.tolist()[sizes.argmin()]!r} has {sizes.min()} row(s) to learn from, "
            f"but an audit needs {least:.0f}; merge it with another"
        )
