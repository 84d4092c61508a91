"""A classifier's labels and predictions as 0 and 1, where 1 is the favourable outcome."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import Groups, MatrixLike
from rfc.datasets.table import fold, listing
from rfc.reconstruction.scores import Scores

FAVOURABLE = "taken as favourable"
_YES_AND_NO = [("1", "0"), ("1", "-1"), ("yes", "no"), ("y", "n"), ("t", "f"), ("positive", "negative")]


class Outcomes:
    """The favourable value is `positive`, or the one that says yes. `taken` says which it was.

    Of other labels, such as approved and denied, either may stand as 1, until an answer would depend on which.
    """

    def __init__(self, positive: Any, n_rows: int) -> None:
        self._positive, self._n_rows, self._met = positive, n_rows, positive is None
        self._unsettled: dict[str, list[Any]] = {}  # the values of each such column
        self.taken: dict[str, str] = {}

    def of(self, values: ArrayLike, what: str) -> np.ndarray:
        found = checks.categories(values, what, self._n_rows)
        names, fractional = found.names.tolist(), found.names.dtype.kind == "f" and bool((found.names % 1).any())
        advice = "; scores need a threshold" if what == "predictions" and fractional else ""
        if len(names) > 2 or (advice and _spelling(self._positive) not in map(_spelling, names)):
            raise InputError(f"{what} must be binary, but has {len(names):,} values: {listing(names, 4)}{advice}")
        return (found.codes == self._favourable(names, what)).astype(int)

    def scored(self, scores: ArrayLike, threshold: float) -> Scores:
        cells = pd.Series(checks.column(scores, "predictions", self._n_rows))
        numbers = pd.to_numeric(cells, errors="coerce")
        unread = numbers.isna()
        if unread.any():
            raise InputError(f"with a threshold, predictions must be numbers, but row {unread.argmax()} is not")
        self.taken["predictions"] = f"a score of {threshold:g} or more"
        return Scores(numbers.to_numpy(float), threshold)

    def predicted(self, model: Any, X: MatrixLike, groups: Groups, threshold: float | None) -> np.ndarray | Scores:
        """A fitted model's. It is asked once, with a seed if it takes one."""
        if threshold is None:
            return self.of(_ask(model, "predict", X, groups), "predictions")
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        scores, classes = np.asarray(_ask(model, method, X, groups)), np.asarray(getattr(model, "classes_", [0, 1]))
        at = self._favourable(classes.tolist(), "the model's classes")
        if threshold != (0.5 if method == "predict_proba" else 0):  # there, either class's score makes the same cut
            self.require_favourable("the model's classes", f"a threshold of {threshold:g}")
        if at is None or (scores.ndim == 2 and scores.shape[1] not in (1, len(classes))):
            raise InputError(
                f"cannot tell which of the model's scores is favourable; its classes are {listing([*classes])}"
            )
        if scores.ndim == 2 and scores.shape[1] > 1:
            return self.scored(scores[:, at], threshold)
        if at == 0:  # one score is that of the second class
            scores = -scores if method == "decision_function" else 1 - scores
        return self.scored(scores, threshold)

    def favourable(self) -> str:
        """In words, once every column has been read."""
        if not self._met:
            raise InputError(f"positive is {self._positive!r}, but no label or prediction has that value")
        return "; ".join(f"{value} in {what}" for what, value in self.taken.items())

    def require_favourable(self, what: str, answer: str) -> None:
        """Ask which of that column's values is favourable, unless it is known, since this answer depends on it."""
        if what in self._unsettled:
            raise InputError(
                f"{answer} depends on which outcome is favourable, and the values of {what} "
                f"({listing(self._unsettled[what])}) do not say; name it with --positive, in Python positive="
            )

    def require_one_meaning(self, answer: str) -> None:
        """This answer compares the labels with the model's output, so 1 must mean the same in both."""
        kinds = [set(map(_spelling, names)) for names in self._unsettled.values()]
        if len(kinds) < 2 or not kinds[1] <= kinds[0]:
            for what in self._unsettled:
                self.require_favourable(what, answer)

    def _favourable(self, names: list[Any], what: str) -> int | None:
        """Its place among the names, if it is there. Beside a `positive` word, 0 and 1 still mean no and yes."""
        spellings, wanted = [_spelling(name) for name in names], _spelling(self._positive)
        if self._positive is None:
            wanted = next((yes for yes, no in _YES_AND_NO if set(spellings) <= {yes, no}), "")
        elif wanted in spellings:
            self._met = True
        elif set(spellings) <= {"0", "1"} or len(names) == 1:
            wanted = "1"
        else:
            raise InputError(f"{what} has no value {self._positive!r}, only {listing(names)}")
        if wanted:
            self.taken[what] = listing([names[spellings.index(wanted)]]) if wanted in spellings else "no value"
        else:
            self._unsettled[what], self.taken[what] = names, "neither value (it does not matter here)"
            of_labels = [_spelling(name) for name in self._unsettled.get("y", [])]
            choices = of_labels if set(spellings) <= set(of_labels) else spellings
            wanted = "1" if "1" in choices else choices[-1]
        return spellings.index(wanted) if wanted in spellings else None


def _spelling(value: object) -> str:
    text = fold(str(value)).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


def _ask(model: Any, method: str, X: MatrixLike, groups: Groups) -> Any:
    try:
        function = getattr(model, method)
        accepted = inspect.signature(function).parameters
        extra = {"sensitive_features": groups, "random_state": 0}
        output = function(X, **{name: value for name, value in extra.items() if name in accepted})
    except Exception as error:  # the user's code
        raise InputError(f"{type(model).__name__}.{method} failed: {type(error).__name__}: {error}") from None
    return checks.in_order(output, checks.aligned(X=X, sensitive_features=groups), "the model's predictions")
