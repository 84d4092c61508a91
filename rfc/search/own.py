"""A user's own search: a class with `ask` and `tell`, or a generator function."""

import inspect
from collections.abc import Callable, Generator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rfc._util.errors import InputError
from rfc.search.base import Feedback, Problem, Search

Script = Callable[[Problem], Generator[Any, Feedback, Any]]


class Strategy(NamedTuple):
    """How to start a search, and what a plan must know of it beforehand. `source` is what the user supplied."""

    source: object
    start: Callable[[Problem, int], Search]
    batch_size: int
    chooses_liars: bool


def strategy_of(search: Any) -> Strategy:
    """What a user's search does not declare is as in `Search`."""
    if inspect.isgeneratorfunction(search):
        start, size = partial(Scripted, search), 1
    elif inspect.isclass(search) and {"ask", "tell"} <= set(dir(search)):
        start, size = partial(_started, search), getattr(search, "default_batch_size", 1)
    else:
        raise InputError(
            f"{search!r} is not a search; give a subclass of rfc.search.Search, "
            "or a generator function that takes the problem and yields candidates"
        )
    return Strategy(search, start, size, getattr(search, "chooses_liars", False))


def _started(kind: Any, problem: Problem, batch_size: int) -> Any:
    search = kind(problem, batch_size)
    return SimpleNamespace(ask=search.ask, tell=search.tell, favourite=getattr(search, "favourite", lambda: None))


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
