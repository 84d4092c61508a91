"""How far a long fit has got. Nothing happens unless somebody listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]  # a stage in a few words, and the share of it that is done
_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: float, total: float) -> None:
    listener = _LISTENER.get()
    if listener:
        listener(stage, done / total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
