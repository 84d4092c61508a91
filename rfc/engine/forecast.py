"""How much work is left, judged from what has been done in this process."""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable

_WARM_UP = 30.0  # seconds. A first step that is shorter may be mostly imports and compiling
_EVIDENCE = 2.0  # seconds


class Forecast:
    """Trials of one kind are taken to be alike. A kind that has not been seen yet counts as no work."""

    def __init__(self) -> None:
        self._left, self._steps = Counter[Hashable](), Counter[Hashable]()
        self._seconds: dict[Hashable, float] = defaultdict(float)
        self._started = self._last = time.monotonic()

    def expect(self, kind: Hashable, steps: int) -> None:
        self._left[kind] += steps

    def spent(self, kind: Hashable, steps: int) -> None:
        seconds, self._last = time.monotonic() - self._last, time.monotonic()
        self._left[kind] -= steps
        if kind in self._seconds or seconds > _WARM_UP:
            self._seconds[kind] += seconds
            self._steps[kind] += steps
        else:
            self._seconds[kind] = 0

    @property
    def seconds_left(self) -> float:
        """A search for a coalition plans only a round ahead, so a run that has been long is expected to go on."""
        known = sum(
            self._left[kind] * seconds / self._steps[kind]
            for kind, seconds in self._seconds.items()
            if seconds > _EVIDENCE and self._steps[kind]
        )
        return max(known, (self._last - self._started) / 4)
