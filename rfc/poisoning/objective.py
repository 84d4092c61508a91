"""The objectives of a request: sums of rfc's metrics, and users' own functions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any

import numpy as np

from rfc._util import plugins
from rfc._util.errors import InputError
from rfc._util.plugins import LazyPickle
from rfc.metrics.objective import Objective


def read_objectives(requested: Sequence[Any]) -> tuple[list[Objective], dict[str, LazyPickle]]:
    """The distinct objectives, and the user's functions by their names, which all hold a colon."""
    objectives = []
    functions: dict[str, LazyPickle] = {}
    for each in requested:
        if not (callable(each) or plugins.is_reference(each)):
            objectives.append(Objective.parse(each))
            continue
        function = each if callable(each) else plugins.resolve(each)
        if not callable(function):
            raise InputError(f"the objective {each} must be a function (labels, groups) -> fairness")
        name = f"{getattr(each, '__module__', '')}:{plugins.name_of(each)}" if callable(each) else each
        name = plugins.numbered([*(known.partition("#")[0] for known in functions), name])[-1]
        functions[name] = LazyPickle(function)
        objectives.append(Objective.parse(name))
    return list(dict.fromkeys(objectives)), functions


def needs_features(metric: str, functions: Mapping[str, LazyPickle]) -> bool:
    if metric in functions:
        return _asks_for_features(inspect.signature(functions[metric].content).parameters)
    return metric in ("silhouette_diff", "social_fairness_ratio")


def own_score(
    function: Callable[..., float], labels: np.ndarray, groups: np.ndarray, X: np.ndarray | None, rows: np.ndarray
) -> float:
    """`labels` and `groups` are those of the scored `rows`. They fill the places that `X` leaves, in that order."""
    parameters = inspect.signature(function).parameters
    named = {"sensitive_features": groups} if "sensitive_features" in parameters else {}
    ordered = [labels] if named else [labels, groups]
    if X is not None and _asks_for_features(parameters):
        features = X.view() if np.array_equal(rows, np.arange(len(X))) else X[rows]
        features.flags.writeable = False
        places = [name for name, each in parameters.items() if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
        if "X" in places[: len(ordered) + 1]:
            ordered.insert(places.index("X"), features)
        else:
            named["X"] = features
        if all(each.kind != Parameter.VAR_POSITIONAL for each in parameters.values()):
            del ordered[len(places) :]  # it may do without the groups
    return float(function(*ordered, **named))


def _asks_for_features(parameters: Mapping[str, Parameter]) -> bool:
    """An `X` that the user has bound, by a default or with `partial`, keeps its value."""
    return "X" in parameters and (parameters["X"].default is Parameter.empty or parameters["X"].default is None)
