"""A time limit on code that may hang."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT = 0.5  # seconds, in case the code swallows the interruption
_GRACE = 15  # seconds on top of a job's time limit, for imports and scoring


class _Interruption(BaseException):
    """Passes through `except Exception`."""


def _interrupt(*_: object) -> None:
    raise _Interruption


def job_limit(seconds: float | None, fits: int) -> float | None:
    """When to end a worker that makes so many fits of `seconds` each. It is for code that cannot be interrupted."""
    if seconds is None:
        return None
    return seconds * (fits + 1) + _GRACE  # one more for `prepare`


@contextmanager
def time_limit(seconds: float | None, what: str) -> Iterator[None]:
    """Raise `TimeoutError` if the block takes longer.

    Only Python code in the main thread can be interrupted. Anything else raises once it returns.
    """
    if seconds is None:
        yield
        return
    start = time.monotonic()
    armed = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if armed:
        handler = signal.signal(signal.SIGALRM, _interrupt)
        delay, interval = signal.setitimer(signal.ITIMER_REAL, seconds, _REPEAT)
    try:
        try:
            yield
        finally:
            if armed:
                left = max(delay - (time.monotonic() - start), 1e-3) if delay else 0  # of a timer that was running
                signal.setitimer(signal.ITIMER_REAL, left, interval)
                signal.signal(signal.SIGALRM, handler)
        if time.monotonic() - start > seconds:
            raise _Interruption
    except _Interruption:
        raise TimeoutError(f"{what} timed out: it passed the time limit of {seconds:g} s") from None
