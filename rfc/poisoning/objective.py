"""The objectives of a request: sums of rfc's metrics, and users' own functions."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rfc import plugins
from rfc.errors import InputError
from rfc.metrics.objective import Objective
from rfc.plugins import LazyPickle

__all__ = ["Objective", "own_score", "read_objectives"]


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


def own_score(function: Callable[..., float], labels: np.ndarray, groups: np.ndarray) -> float:
    if "sensitive_features" in inspect.signature(function).parameters:
        return float(function(labels, sensitive_features=groups))
    return float(function(labels, groups))
