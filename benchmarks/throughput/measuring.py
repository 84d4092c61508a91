"""What the parts of the throughput benchmark share."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import psutil

from rfc.clustering import make
from rfc.datasets import Dataset
from rfc.poisoning.data import AttackData
from rfc.poisoning.plan import plan_attacks
from rfc.poisoning.work import AttackWork
from rfc.spec import AttackSpec
from rfc.victims import as_victims


class Record(NamedTuple):
    """A row of the results."""

    measure: str
    value: float
    clusterer: Any = None
    search: Any = None
    workers: Any = None
    rows: Any = None
    trials: Any = None


def attacks(data: Dataset, clusterers: Sequence[str], **options: Any) -> AttackWork:
    spec = AttackSpec.from_written({"search": "racos", "seeds": 1, "replays": 0} | options)
    victims = as_victims([make(name, n_clusters=10) for name in clusterers])
    return plan_attacks(victims, AttackData.of(victims.values(), data.X, data.groups, data.labels, data, spec), spec)


class Peaks:
    """The most resident GB of this process, and of any one that it started, sampled four times a second."""

    def __init__(self, children: bool = True) -> None:
        self.driver = self.worker = 0.0
        self._children, self._stop = children, threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        me = psutil.Process()
        others = me.children(recursive=True) if self._children else []
        while True:
            self.driver = max(self.driver, me.memory_info().rss / 1e9)
            for process in others:
                with suppress(psutil.Error):
                    self.worker = max(self.worker, process.memory_info().rss / 1e9)
            if self._stop.wait(0.25):
                return
