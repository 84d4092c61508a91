"""A classifier's labels and predictions as 0 and 1, where 1 is the favourable outcome."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import Groups, MatrixLike
from rfc.datasets.table import fold, listing
from rfc.errors import InputError

FAVOURABLE = "taken as favourable"


class Outcomes:
    """The favourable value is `positive`, or else 1, or else the later in sorted order. `taken` says which it was."""

    def __init__(self, positive: Any, n_rows: int) -> None:
        self._positive, self._n_rows, self._met = positive, n_rows, positive is None
        self.taken: dict[str, str] = {}

    def of(self, values: ArrayLike, what: str) -> np.ndarray:
        found = checks.categories(values, what, self._n_rows)
        names, fractional = found.names.tolist(), found.names.dtype.kind == "f" and bool((found.names % 1).any())
        advice = "; scores need a threshold" * (what == "predictions" and fractional)
        if len(names) > 2 or (advice and _spelling(self._positive) not in map(_spelling, names)):
            raise InputError(f"{what} must be binary, but has {len(names):,} values: {listing(names, 4)}{advice}")
        return (found.codes == self._favourable(names, what)).astype(int)

    def thresholded(self, scores: ArrayLike, threshold: float) -> np.ndarray:
        cells = pd.Series(checks.column(scores, "predictions", self._n_rows))
        if (unread := (numbers := pd.to_numeric(cells, errors="coerce")).isna()).any():
            raise InputError(f"with a threshold, predictions must be numbers, but row {unread.argmax()} is not")
        self.taken["predictions"] = f"a score of {threshold:g} or more"
        return (numbers >= threshold).to_numpy(int)

    def predicted(self, model: Any, X: MatrixLike, groups: Groups, threshold: float | None) -> np.ndarray:
        """A fitted model's. It is asked once, with a seed if it takes one."""
        if threshold is None:
            return self.of(_ask(model, "predict", X, groups), "predictions")
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        scores, classes = np.asarray(_ask(model, method, X, groups)), np.asarray(getattr(model, "classes_", [0, 1]))
        at = self._favourable(classes.tolist(), "the model's classes")
        if at is None or (scores.ndim == 2 and scores.shape[1] not in (1, len(classes))):
            raise InputError(
                f"cannot tell which of the model's scores is favourable; its classes are {listing([*classes])}"
            )
        if scores.ndim == 2 and scores.shape[1] > 1:
            return self.thresholded(scores[:, at], threshold)
        # One score is that of the second class.
        return self.thresholded(scores if at else -scores if method == "decision_function" else 1 - scores, threshold)

    def notice(self) -> str:
        if not self._met:
            raise InputError(f"positive is {self._positive!r}, but no label or prediction has that value")
        return f"{FAVOURABLE}: " + "; ".join(f"{value} in {what}" for what, value in self.taken.items())

    def _favourable(self, names: list[Any], what: str) -> int | None:
        """Its place among the names, if it is there. Beside a `positive` word, 0 and 1 still mean no and yes."""
        spellings, wanted = [_spelling(name) for name in names], _spelling(self._positive)
        self._met |= self._positive is not None and wanted in spellings
        if self._positive is None or wanted not in spellings:
            plain = set(spellings) <= {"0", "1"}
            if self._positive is not None and not plain and len(names) > 1:
                raise InputError(f"{what} has no value {self._positive!r}, only {listing(names)}")
            later = self._positive is None and len(names) == 2 and "1" not in spellings
            wanted = max(zip(names, spellings, strict=True))[1] if later else "1"
        at = spellings.index(wanted) if wanted in spellings else None
        self.taken[what] = "no value" if at is None else listing([names[at]])
        return at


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
