"""What a runner needs to know of attacks and of leakage audits."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from rfc.clustering import Clusterer
from rfc.execution.journal import Journal
from rfc.runtime import Cache, Routine


def trial_id(spec: Mapping[str, Any]) -> str:
    """A hash of the specification. Keys that were added to the format count only where they are used."""
    hashed = {name: value for name, value in spec.items() if name not in ("selection", "code") or value}
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()[:16]


def described(trial: Any, parse: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """A trial as run.json lists it."""
    return trial.spec() | {"params": parse(trial.params)}


class Context(NamedTuple):
    """What a running trial is given."""

    spent: Callable[[int], None]  # hears of its progress
    has_gpus: bool
    journal: Journal | None
    shared: dict[str, Any]  # for the trials on the same data
    delegate: bool  # whether to let a worker run the whole of it, if it can


class Ended(NamedTuple):
    outcome: Any
    tables: Mapping[str, pa.Table]


class Work(Protocol):
    """Trials of one kind on one data set. A trial has `spec()`, `params`, `data_hash` and `seed`."""

    kind: str

    @property
    def trials(self) -> Sequence[Any]: ...

    @property
    def rows(self) -> pa.Table:
        """A row for each person."""

    def about(self) -> dict[str, Any]:
        """The data set's entry in run.json."""

    def model(self, trial: Any) -> Clusterer | None: ...

    def cost(self, trial: Any) -> int:
        """The steps of progress that it stands for."""

    def width(self, trial: Any) -> int:
        """The most jobs of it that can wait at once."""

    def memory(self, processes: int) -> float:
        """About the most bytes that so many workers and the driver hold."""

    def own_code(self) -> list[Any]:
        """What holds users' objects, which may not pickle."""

    def host(self) -> Callable[[Cache], Any]:
        """Makes what its jobs run on, in each worker. It must pickle."""

    def run(self, trial: Any, context: Context) -> Routine[Ended]: ...
