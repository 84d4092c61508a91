"""A user's own search: a class with `ask` and `tell`, or a generator function."""

import inspect
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rfc.errors import InputError
from rfc.search.base import Feedback, Problem, Search

Script = Callable[[Problem], Generator[Any, Feedback, Any]]


class Strategy(NamedTuple):
    """How to start a search, and what a plan must know of it beforehand."""

    start: Callable[[Problem, int], Any]
    batch_size: int = 1
    chooses_liars: bool = False


def strategy_of(search: Any) -> Strategy:
    chooses = getattr(search, "chooses_liars", False)
    if inspect.isgeneratorfunction(search):
        return Strategy(partial(Scripted, search), 1, chooses)
    if inspect.isclass(search) and hasattr(search, "ask") and hasattr(search, "tell"):
        return Strategy(search, getattr(search, "default_batch_size", 1), chooses)
    raise InputError(
        f"{search!r} is not a search; give a subclass of rfc.search.Search, "
        "or a generator function that takes the problem and yields candidates"
    )


class Scripted(Search):
    """Runs `feedback = yield candidate` until the budget is spent or the generator returns."""

    def __init__(self, script: Script, problem: Problem, batch_size: int | None = None) -> None:
        super().__init__(problem, 1)
        self._steps = script(problem)
        self._feedback: Any = None

    def ask(self, limit: int) -> list[np.ndarray]:
        try:
            return [self._steps.send(self._feedback)]
        except StopIteration:
            return []

    def tell(self, feedback: Sequence[Feedback]) -> None:
        (self._feedback,) = feedback
