"""From a request to the subject and the trials of a leakage audit. Bad input is found here, before any work."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from rfc import checks
from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.fingerprint import fingerprint
from rfc._util.plugins import LazyPickle
from rfc.checks import Groups, MatrixLike
from rfc.datasets import Dataset
from rfc.judging.leakage import DECISIONS, SCORES
from rfc.reconstruction import adversaries, constraints, stand_ins
from rfc.reconstruction import subject as inputs
from rfc.reconstruction.outcomes import FAVOURABLE, Outcomes
from rfc.reconstruction.scores import Scores
from rfc.reconstruction.trial import LeakageTrial, Subject
from rfc.reconstruction.work import LeakageWork
from rfc.spec import LeakageSpec
from rfc.spec.names import CONSTRAINTS, TARGETS
from rfc.spec.values import one_of, some
from rfc.victims import as_victims
from rfc.victims.own import configure

PREDICTIONS, CLUSTERS = "predictions", "clusters"  # the targets' names where their output is given
_LEAST_ROWS = 12  # of a group, among the rows that are split


class Audited(NamedTuple):
    """The model, as the arguments of `reconstruct` give it."""

    target: Any = None
    predictions: ArrayLike | None = None
    train: ArrayLike | None = None
    clusterer: object = None
    clusters: ArrayLike | None = None


def plan_leakage(
    model: Audited, X: MatrixLike, groups: Groups, y: ArrayLike | None, dataset: str | Dataset, spec: LeakageSpec
) -> LeakageWork:
    target, predictions, train, clusterer, clusters = model
    kinds = {"a target": target, "predictions": predictions, "a clusterer": clusterer, "clusters": clusters}
    stated = [name for name, value in kinds.items() if value is not None]
    if len(stated) != 1:
        instead = f", not {' and '.join(stated)}" if stated else ""
        raise InputError(f"audit one of {', '.join(kinds)}{instead}")
    if hasattr(target, "fit_predict") and not hasattr(target, "classes_"):
        target, clusterer = None, target
    elif hasattr(target, "shape"):
        target, predictions = None, target
    fitted = hasattr(target, "predict")
    if (spec.threshold is not None or train is not None) and not (fitted or predictions is not None):
        raise InputError("threshold and train describe your own model, so they need it or its predictions")
    if spec.positive is None and isinstance(dataset, Dataset) and y is dataset.labels and dataset.positive:
        classifies = clusterer is None and clusters is None
        spec = spec.model_copy(update={"positive": dataset.positive}) if classifies else spec
    if X is None:
        raise InputError("the adversaries need the features X")
    checks.aligned(X=X, sensitive_features=groups, y=y, predictions=predictions, train=train, clusters=clusters)
    features, names = inputs.features_without(X, groups, y, predictions, train, clusters)
    n_rows, own = len(features), _classifiers(spec.classifier, spec.grid)
    encoded = checks.groups(groups, n_rows).storable()
    if not encoded.plain:
        raise InputError("leakage is audited for one attribute at a time, and every row needs its group")
    subject = Subject(features, encoded, np.arange(n_rows), feature_names=names).known_as(dataset)
    subject = replace(subject, stand_ins=stand_ins.for_groups(subject))
    users_classifier = own[:1] if spec.classifier is not None else []
    trial = partial(LeakageTrial, dataset=subject.name, seed=0)
    if clusterer is not None or clusters is not None:
        subject = _of_a_clustering(replace(subject, classifiers=LazyPickle(own)), X, clusterer, clusters, spec)
        models = {name: (each.model.recorded_params(), each.source) for name, each in subject.victims.items()}
        settings = [
            trial(
                target=name,
                known=spec.known,
                params=plugins.as_json(params | _described(own)),
                data_hash=subject.digest,
                code=fingerprint(source, users_classifier),
            )
            for name, (params, source) in (models or {CLUSTERS: ({}, None)}).items()
        ]
    else:
        own = own or adversaries.variants(adversaries.forest(), spec.grid or adversaries.FOREST_GRID)
        subject = replace(subject, classifiers=LazyPickle(own))
        subject, targets = _of_a_classifier(subject, Audited(target, predictions, train), X, groups, y, spec)
        tolerances = [float(constraints.exact(each)) for each in spec.tolerance]
        params, code = plugins.as_json(_described(own)), fingerprint(users_classifier)
        trial = partial(trial, params=params, data_hash=subject.digest, code=code)
        settings = [
            trial(target=name, metric=metric, tolerance=tolerance, adversary=adversary)
            for name, metric, tolerance, adversary in product(targets, spec.metric, tolerances, spec.adversary)
        ]
    trials = list(dict.fromkeys(replace(each, seed=seed) for seed in spec.seeds for each in settings))
    return LeakageWork(subject, trials, spec.time_limit if users_classifier else None)


def _of_a_clustering(
    subject: Subject, X: MatrixLike, clusterer: object, clusters: ArrayLike | None, spec: LeakageSpec
) -> Subject:
    if clusters is None:
        subject = _with_victims(subject, X, clusterer, spec.time_limit)
    else:
        subject = _with_clusters(subject, clusters)
    _check_sizes(subject, np.ones(subject.n_rows, bool), max(_LEAST_ROWS, 5 / min(spec.known, 1 - spec.known)))
    return subject


def _of_a_classifier(
    subject: Subject, model: Audited, X: MatrixLike, groups: Groups, y: ArrayLike | None, spec: LeakageSpec
) -> tuple[Subject, list[str]]:
    """The subject with its labels and any output of the model, and the targets' names."""
    outcomes, fitted = Outcomes(spec.positive, subject.n_rows), hasattr(model.target, "predict")
    labels = None if y is None else outcomes.of(y, "y")
    subject = replace(subject, labels=labels)
    if fitted or model.predictions is not None:
        if model.predictions is None:
            output = outcomes.predicted(model.target, X, groups, spec.threshold)
        elif spec.threshold is None:
            output = outcomes.of(model.predictions, "predictions")
        else:
            output = outcomes.scored(model.predictions, spec.threshold)
        subject = _with_predictions(subject, output, model.train)
        targets = _forms(subject, plugins.name_of(model.target) if fitted else "")
        if labels is not None and model.train is not None:
            outcomes.require_one_meaning("the model's accuracy")
    else:
        targets = [one_of(name, TARGETS, "target") for name in some(model.target, "target")]
        if labels is None or labels.min() == labels.max():
            raise InputError("training a target needs true labels of both kinds: y, or --label COL")
        if "threshold-optimizer" in targets:
            _check_both_labels(subject, labels)
    for metric in spec.metric:
        if CONSTRAINTS[metric] in [(0,), (1,)]:
            outcomes.require_favourable("y", metric)
    _check_strata(subject, spec.metric)
    favourable = outcomes.favourable()
    return replace(subject, favourable=favourable, notice=(*subject.notice, f"{FAVOURABLE}: {favourable}")), targets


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


def _with_predictions(subject: Subject, output: np.ndarray | Scores, train: ArrayLike | None) -> Subject:
    predictions = output.decisions if isinstance(output, Scores) else output
    if isinstance(output, Scores) and output.say_more:
        subject = replace(subject, scores=output)
    telling = subject.stand_ins + stand_ins.for_output(subject, predictions, "predictions")
    if not np.ptp(predictions) and subject.scores is None:
        subject = replace(
            subject, warnings=("every prediction is the same, so the model is fair and can reveal nothing",)
        )
    trained = None if train is None else inputs.training_rows(train, subject.n_rows)
    if trained is not None and (trained.all() or not trained.any()):
        raise InputError("train must mark some rows and not all: the adversary learns from the others")
    return replace(subject, predictions=predictions, train=trained, stand_ins=telling)


def _forms(subject: Subject, model: str) -> list[str]:
    """The targets' names, one for each form of the model's output. What was handed over comes first."""
    if subject.scores is None:
        return [model or PREDICTIONS]
    return [f"{model} {form}".strip() for form in (SCORES, DECISIONS)]


def _check_both_labels(subject: Subject, labels: np.ndarray) -> None:
    """Fairlearn would refuse too, but it knows the groups only by their codes."""
    for code, name in enumerate(subject.groups.names.tolist()):
        if not np.ptp(labels[subject.groups.codes == code]):
            raise InputError(
                f"everyone in the group {name!r} has the same label, so threshold-optimizer can find no threshold for "
                "it; merge it with another, or choose another target"
            )


def _with_clusters(subject: Subject, clusters: ArrayLike) -> Subject:
    found = checks.categories(clusters, "clusters", subject.n_rows)
    if not 1 < len(found.names) <= subject.n_rows // 2:
        raise InputError(f"clusters has {len(found.names):,} different value(s), so it is no clustering of these rows")
    telling = subject.stand_ins + stand_ins.for_output(subject, found.codes, "clusters")
    return replace(subject, clusters=found.codes, stand_ins=telling)


def _with_victims(subject: Subject, X: MatrixLike, clusterer: object, time_limit: float | None) -> Subject:
    victims = {name: victim.limited(time_limit) for name, victim in as_victims(clusterer).items()}
    given = None
    for victim in victims.values():
        if victim.takes_any_features:
            given = victim.model.check(X)
        else:
            victim.model.check(subject.X)
        if victim.n_clusters == 1:
            raise InputError("n_clusters must be a whole number of at least 2, not 1")
        victim.model.check_groups(subject.groups)
    return replace(subject, victims=victims, given=given)


def _check_strata(subject: Subject, metrics: list[str]) -> None:
    parts = [np.ones(subject.n_rows, bool)] if subject.train is None else [subject.train, ~subject.train]
    for name, part in product(metrics, parts):
        for stratum in constraints.strata(name, None if subject.labels is None else subject.labels[part]):
            size = len(subject.groups.codes[part][stratum])
            if size < _LEAST_ROWS:
                raise InputError(f"{name} has a stratum of only {size} row(s), too few to split for an audit")
    _check_sizes(subject, parts[-1], _LEAST_ROWS)


def _check_sizes(subject: Subject, rows: np.ndarray, least: float) -> None:
    sizes = np.bincount(subject.groups.codes[rows], minlength=len(subject.groups.names))
    if sizes.min() < least:
        raise InputError(
            f"the group {subject.groups.names.tolist()[sizes.argmin()]!r} has {sizes.min()} row(s) to learn from, "
            f"but an audit needs {least:.0f}; merge it with another"
        )
