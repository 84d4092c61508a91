"""What the parts of the throughput benchmark share."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import psutil

from rfc.clustering import make
from rfc.datasets import Dataset
from rfc.poisoning.plan import make_plan
from rfc.poisoning.session import Attacks


class Record(NamedTuple):
    """A row of the results."""

    measure: str
    value: float
    clusterer: Any = None
    search: Any = None
    workers: Any = None
    rows: Any = None
    trials: Any = None


def attacks(data: Dataset, clusterers: Sequence[str], **options: Any) -> Attacks:
    defaults: dict[str, Any] = {"search": "racos", "fraction": 0.15, "budget": 50, "seeds": 1, "replays": 0}
    models = [make(name, n_clusters=10) for name in clusterers]
    fixed: dict[str, Any] = {"dataset": data, "objective": "balance", "pool": None, "batch_size": None}
    return Attacks(make_plan(models, data.X, groups=data.groups, y=data.labels, **fixed, **defaults | options))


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
